import { createRequire } from "node:module";

// Only require reads NODE_PATH, which is where .ci/install puts the package.
const js = createRequire(import.meta.url)("@eslint/js");

export default [
  js.configs.recommended,
  // tsc knows the browser's globals, and reports a name that is not defined.
  { files: ["**/*.js"], languageOptions: { sourceType: "script" }, rules: { "no-undef": "off", eqeqeq: "error", "prefer-const": "error" } },
  { files: ["server/**/*.mjs"], rules: { "no-undef": "off", eqeqeq: "error", "prefer-const": "error" } },
];
