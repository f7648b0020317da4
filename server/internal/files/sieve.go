package files

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// opaqueTokens matches what must be passed over when a PCRE pattern is rewritten: quoted text, escapes and sets.
const opaqueTokens = `\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]`

// sieve is how the first pass of a search rules files out. It keeps every file that has a match, however it is saved.
type sieve struct {
	Rust   string `sh:"rust"` // for ripgrep; empty for a pattern that only PCRE can judge
	Grep   string `sh:"grep"`
	Mode   string `sh:"mode"`
	Locale string `sh:"locale"`
}

func (q Query) sieve() sieve {
	quoted := regexp.QuoteMeta(q.Pattern)
	loose, ok := loosen(quoted)
	if q.Regex && ok {
		var looseRegex string
		if looseRegex, ok = loosen(q.Pattern); looseRegex != loose {
			loose = "(" + looseRegex + ")|" + loose
		}
	}
	if !ok {
		exact := sieve{Mode: "P" + strings.TrimLeft(q.mode(), "FP"), Locale: "C.UTF-8"}
		// A pattern that starts with a verb cannot follow anything, and the empty one keeps all files.
		if q.Regex && !strings.HasPrefix(q.Pattern, "(*") {
			exact.Grep = `\x00|\r|^\x{FEFF}|` + quoted + "|" + q.Pattern
		}
		return exact
	}
	var rust strings.Builder
	for _, b := range []byte(loose) {
		if b < ' ' || b > '~' {
			fmt.Fprintf(&rust, `\x%02x`, b)
		} else {
			rust.WriteByte(b)
		}
	}
	// Ripgrep decodes UTF-16, and grep keeps all of it.
	return sieve{Rust: "(?-u)" + rust.String(), Grep: loose + "\n^\xff\xfe\n^\xfe\xff", Mode: "Ei", Locale: "C"}
}

// loosen turns a PCRE pattern into an expression on bytes that matches at least what the pattern does, in any case.
// It keeps to what POSIX and Rust read alike, and has no anchors, so that marks and line ends make no difference.
func loosen(pattern string) (loose string, ok bool) {
	ok = true
	lookarounds := regexp.MustCompile(opaqueTokens + `|\{,|\(\?<?[=!](?:\\[^Q]|[^()\[\\])*\)`)
	pattern = lookarounds.ReplaceAllStringFunc(pattern, func(token string) string {
		// Go reads these otherwise than PCRE.
		ok = ok && !regexp.MustCompile(`\{,|\\[v0-9]|\[:[<>]`).MatchString(token)
		if token[0] == '(' {
			return "(?:)"
		}
		return token
	})
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil || !ok {
		return "", false
	}
	return loosenTree(tree), true
}

func loosenTree(tree *syntax.Regexp) string {
	parts := make([]string, len(tree.Sub))
	for i, sub := range tree.Sub {
		parts[i] = loosenTree(sub)
	}
	switch tree.Op {
	case syntax.OpLiteral:
		for _, r := range tree.Rune {
			parts = append(parts, loosenRune(r))
		}
	case syntax.OpCharClass:
		return loosenClass(tree.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return ".+"
	case syntax.OpAlternate:
		if all := strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), "|"); all == "" {
			return ""
		} else if slices.Contains(parts, "") {
			return "(" + all + ")?"
		}
		return "(" + strings.Join(parts, "|") + ")"
	case syntax.OpStar, syntax.OpQuest, syntax.OpPlus, syntax.OpRepeat:
		switch {
		case parts[0] == "":
			return ""
		case tree.Op == syntax.OpPlus || tree.Op == syntax.OpRepeat && tree.Min > 0:
			return "(" + parts[0] + ")+"
		}
		return "(" + parts[0] + ")*"
	}
	return strings.Join(parts, "")
}

// loosenRune leaves the case of ASCII to the program's own flag.
func loosenRune(r rune) string {
	switch {
	case r == 0 || r == '\n' || r == '\r':
		return ".?"
	case r < utf8.RuneSelf:
		return regexp.QuoteMeta(string(r))
	}
	cases := []string{string(r)}
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		cases = append(cases, string(other))
	}
	return "(" + strings.Join(cases, "|") + ")"
}

// loosenClass is exact only for a word's characters in ASCII. Whether \w and \d go beyond ASCII depends on grep's version.
func loosenClass(ranges []rune) string {
	var members []byte
	for i := 0; i < len(ranges); i += 2 {
		for r := ranges[i]; r <= min(ranges[i+1], utf8.RuneSelf-1); r++ {
			if r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) {
				return ".+"
			}
			members = append(members, byte(r))
		}
	}
	return "[" + string(members) + "\x80-\xff]+"
}
