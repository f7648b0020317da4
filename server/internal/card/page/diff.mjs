// Shows a diff file by file, with line numbers, and the part of a line that changed.
import { el } from "./dom.mjs";

/**
 * @typedef {{path: string, status: string, added: number, removed: number, moved_from?: string, binary?: boolean, hunks: string, shortened?: boolean}} DiffFile
 * @typedef {{sign: string, text: string, before?: number, after?: number, partner?: string}} Row
 */

/** Inline, the card is meant to be no taller than a phone's screen. */
const inlineRows = 26;
const inlineFiles = 6;
const inlineLineChars = 160;
/** Expanded, files past this many rows start folded, which keeps a huge diff quick. */
const openRows = 1500;

/**
 * @param {string} hunks
 * @returns {Row[]}
 */
function parseRows(hunks) {
  /** @type {Row[]} */
  const rows = [];
  let [before, after] = [0, 0];
  for (const line of hunks.split("\n").filter(Boolean)) {
    const header = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    const [sign, text] = [line[0], line.slice(1).replace(/\r$/, "")];
    if (header) [before, after] = [Number(header[1]), Number(header[2])];
    if (header || !"+- ".includes(sign)) rows.push({ sign: "@", text: line });
    else rows.push({ sign, text, before: sign === "+" ? undefined : before++, after: sign === "-" ? undefined : after++ });
  }
  pairRows(rows);
  return rows;
}

/**
 * Where some lines were replaced by as many, each is compared with the one in its place.
 * @param {Row[]} rows
 */
function pairRows(rows) {
  for (const run of rows.map((row) => row.sign).join("").matchAll(/(-+)(\+*)/g)) {
    const count = run[1].length;
    for (let i = run.index; count === run[2].length && i < run.index + count; i++) {
      [rows[i].partner, rows[i + count].partner] = [rows[i + count].text, rows[i].text];
    }
  }
}

/**
 * @param {Row} row
 * @returns {(Node | string)[]}
 */
function markChange({ text, partner }) {
  if (partner === undefined) return [text];
  const [words, others] = [text, partner].map((line) => line.match(/\w+|[^]/gu) ?? []);
  const shorter = Math.min(words.length, others.length);
  let [head, tail] = [0, 0];
  while (head < shorter && words[head] === others[head]) head++;
  while (head + tail < shorter && words.at(-1 - tail) === others.at(-1 - tail)) tail++;
  if (head + tail === 0) return [text];
  const end = words.length - tail;
  return [words.slice(0, head).join(""), el("mark", "", words.slice(head, end).join("")), words.slice(end).join("")];
}

/**
 * @param {Row[]} rows
 * @returns {HTMLElement}
 */
function renderRows(rows) {
  const lines = el("div", "lines");
  let highest = 0;
  for (const row of rows) {
    highest = Math.max(highest, row.before ?? 0, row.after ?? 0);
    const number = (/** @type {number | undefined} */ n) => el("span", "number", n?.toString());
    lines.append(
      row.sign === "@"
        ? el("div", "hunk", row.text)
        : el("div", { "+": "added", "-": "removed" }[row.sign] ?? "", number(row.before), number(row.after), el("span", "sign", row.sign), el("span", "", ...markChange(row))),
    );
  }
  lines.style.setProperty("--gutter", `${String(highest).length + 1.5}ch`);
  return lines;
}

/**
 * @param {{added: number, removed: number}} counts
 * @returns {HTMLElement}
 */
export function renderCounts({ added, removed }) {
  return el("span", "", el("span", "good", `+${added}`), " ", el("span", "bad", `−${removed}`));
}

/**
 * @param {DiffFile} file
 * @param {Row[]} rows those to show
 * @param {number} hidden how many more there are
 * @param {boolean} open
 * @returns {HTMLElement}
 */
function renderFile(file, rows, hidden, open) {
  const name = file.moved_from ? `${file.moved_from} → ${file.path}` : file.path;
  const status = file.status !== "modified" && el("span", "quiet", file.status === "untracked" ? "new" : file.status);
  const details = el("details", "", el("summary", "", el("code", "", name), status, !file.binary && renderCounts(file)));
  const remark =
    (file.binary && "A binary file.") ||
    (hidden > 0 && `${hidden} more lines.`) ||
    (file.shortened && "This file's changes are too large to show in full.") ||
    (rows.length === 0 && "No lines changed.");
  const fill = () => details.append(renderRows(rows), remark ? el("p", "quiet", remark) : "");
  if (open) fill();
  else details.addEventListener("toggle", fill, { once: true });
  details.toggleAttribute("open", open);
  return details;
}

/**
 * @param {DiffFile[]} files
 * @param {boolean} expanded
 * @returns {{nodes: HTMLElement[], more: boolean}}
 */
export function renderDiff(files, expanded) {
  const shown = expanded ? files : files.slice(0, inlineFiles);
  let [room, more] = [expanded ? openRows : inlineRows, shown.length < files.length];
  const nodes = shown.map((file) => {
    const [rows, open] = [parseRows(file.hunks), room > 0];
    const kept = expanded ? rows : rows.slice(0, open ? Math.max(room, 6) : inlineRows);
    for (const row of expanded ? [] : kept.filter(({ text }) => text.length > inlineLineChars)) {
      [row.text, row.partner, more] = [`${row.text.slice(0, inlineLineChars)}…`, undefined, true];
    }
    room -= kept.length + 1;
    more ||= !expanded && (!open || kept.length < rows.length);
    return renderFile(file, kept, rows.length - kept.length, open);
  });
  if (shown.length < files.length) nodes.push(el("p", "quiet notice", `And ${files.length - shown.length} more files.`));
  return { nodes, more };
}
