package files

import (
	"math/rand/v2"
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

// matchesBytes matches as a program in the C locale does, by reading each byte as a character.
func matchesBytes(expression, text string) bool {
	widen := func(text string) string {
		runes := make([]rune, len(text))
		for i := range runes {
			runes[i] = rune(text[i])
		}
		return string(runes)
	}
	return regexp.MustCompile("(?s)" + widen(expression)).MatchString(widen(text))
}

func (g glob) matches(name string) bool {
	whole := func(expression string) bool { return matchesBytes("^("+expression+")$", "./"+name) }
	return (g.include == "" || whole(g.include)) && !whole(g.exclude)
}

func TestGlobs(t *testing.T) {
	for _, c := range []struct{ glob, matches, misses string }{
		{"*.go", "a/b/c.go", "c.got"},
		{"src/*.go", "repo/src/a.go", "src/b/a.go"},
		{"./src/**/*.{ts,tsx}", "src/a.tsx", "lib/src/a.ts"},
		{"src/**", "src/a/b", "srcs"},
		{"[!a]?.c", "b語.c", "ab.c"},
		{"[éa-c][!x]", "é語", "èa"},
		{`\[id\].(x)+`, "app/[id].(x)+", "app/i.x"},
		{"*.ts, *.tsx", "a.tsx", "a.js"},
		{"*.md,./*.go", "a.go", "a/b.go"},
		{"src/", "src/a/b", "srcs/a"},
		{"app/[id]/[[...slug]]/*", "app/[id]/[[...slug]]/a", "app/id/s/a"},
		{"語*", "語é", "é"},
		{"*.c", "caf\xe9/a.c", "caf\xe9/a.h"},
		{"!*_test.go", "a.go", "a/a_test.go"},
		{"*.go !{gen,mock}/", "a/a.go", "a/mock/a.go"},
		{`\!a`, "!a", "a"},
	} {
		g, err := parseGlob(c.glob, ".")
		if err != nil || !g.matches(c.matches) || g.matches(c.misses) {
			t.Errorf("%s became %+v, %v", c.glob, g, err)
		}
	}
}

func FuzzGlob(f *testing.F) {
	for _, seed := range []string{"**/*.{a,{b,c}}", "[", "[]", "[z-a]", `\`, "{", "}", "!a", "[[:alpha:]]", "a.b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		g, err := parseGlob(text, ".")
		literal := text == strings.TrimSpace(text) && !strings.ContainsAny(text, `*?[{\/!,`)
		if err == nil && !g.matches("dir/"+text) && literal {
			t.Errorf("%q does not match itself as %+v", text, g)
		}
	})
}

func TestSieveKeepsWhateverMatches(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from []string, most int) (text string) {
		for range 1 + random.IntN(most) {
			text += from[random.IntN(len(from))]
		}
		return text
	}
	pieces := strings.Fields(`a b B é É 語 \. . \w \W \s \d [ab] [^a] [é-] * + ? {2} {0,2} | ( ) (?: (?i) ^ $ \b \] -`)
	matched := 0
	for range 3000 {
		pattern, line := pick(pieces, 6), pick(strings.Split("aabBéÉ語. 1]-", ""), 6)
		exact, err := regexp.Compile(pattern)
		if err != nil || !exact.MatchString(line) {
			continue
		}
		matched++
		if loose, ok := loosen(pattern); !ok || !matchesBytes("(?i)"+loose, line) {
			t.Errorf("%s matches %q, and %q does not", pattern, line, loose)
		}
	}
	if loose, _ := loosen(`(?<!x)func \w+Handler\b`); matched < 300 || matchesBytes(loose, "func (a) Handler") {
		t.Errorf("%d patterns matched, and a sieve became %q", matched, loose)
	}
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
