package files

import (
	"path"
	"regexp"
	"strings"
	"testing"
)

func FuzzParsePath(f *testing.F) {
	for _, seed := range []string{"a/b", "./a//b/", "..", "a/../..", "...", "/home/user/x", "~", "~/../x", "~//etc", "a\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := PathRules{}.Parse(".", text)
		if err != nil {
			return
		}
		if full := path.Join("/home/user", string(parsed)); path.IsAbs(string(parsed)) || !strings.HasPrefix(full+"/", "/home/user/") || strings.ContainsRune(full, 0) {
			t.Errorf("%q leads to %q", text, full)
		}
	})
}

func TestGlobs(t *testing.T) {
	for _, c := range []struct{ glob, matches, misses string }{
		{"*.go", "a/b/c.go", "c.got"},
		{"src/*.go", "repo/src/a.go", "src/b/a.go"},
		{"./src/**/*.{ts,tsx}", "src/a.tsx", "lib/src/a.ts"},
		{"src/**", "src/a/b", "srcs"},
		{"[!a]?.c", "b語.c", "ab.c"},
		{`\[id\].(x)+`, "app/[id].(x)+", "app/i.x"},
		{"*.ts, *.tsx", "a.tsx", "a.js"},
		{"src/", "src/a/b", "srcs/a"},
		{"app/[id]/[[...slug]]/*", "app/[id]/[[...slug]]/a", "app/id/s/a"},
		{"語*", "語é", "é"},
	} {
		expression, err := globToRegex(c.glob)
		if err != nil {
			t.Fatal(err)
		}
		if regex := regexp.MustCompilePOSIX("^(" + expression + ")$"); !regex.MatchString("./"+c.matches) || regex.MatchString("./"+c.misses) {
			t.Errorf("%s became %s", c.glob, expression)
		}
	}
}

func FuzzGlob(f *testing.F) {
	for _, seed := range []string{"**/*.{a,{b,c}}", "[", "[]", "[z-a]", `\`, "{", "}", "!a", "[[:alpha:]]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, glob string) {
		expression, err := globToRegex(glob)
		literal := glob != "" && !strings.ContainsAny(glob, `*?[{\/!,`)
		if err == nil && literal && !regexp.MustCompilePOSIX("^("+expression+")$").MatchString("./dir/"+glob) {
			t.Errorf("%q does not match itself as %q", glob, expression)
		}
	})
}

func TestEndBeforeCR(t *testing.T) {
	for pattern, want := range map[string]string{
		`a$|b$`: `a(?=\r?$)|b(?=\r?$)`, `\$[$][]$][[:alpha:]$]\Q$\E`: `\$[$][]$][[:alpha:]$]\Q$\E`, `\\$`: `\\(?=\r?$)`,
	} {
		if got := endBeforeCR(pattern); got != want {
			t.Errorf("%s became %s, want %s", pattern, got, want)
		}
	}
}
