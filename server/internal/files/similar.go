package files

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
)

const maxSimilar = 3

// NotFound returns the error for a missing path. neighbours is what locate.sh's function of that name printed, decoded.
func NotFound(missing Path, neighbours []byte) *PathError {
	type candidate struct {
		path Path
		rank int
	}
	var found []candidate
	add := func(name string, rank int) {
		if Path(name) != missing && !slices.ContainsFunc(found, func(c candidate) bool { return c.path == Path(name) }) {
			found = append(found, candidate{Path(name), rank})
		}
	}
	if meant, ok := plainSpelling(".", string(missing)); ok {
		add(string(meant), 1)
	}
	want := strings.Split(fold(string(missing)), "/")
	// The last record is empty, or was cut.
	names := strings.Split(string(neighbours), "\x00")
	for _, name := range names[:len(names)-1] {
		name = path.Clean(name)
		have := strings.Split(fold(name), "/")
		last := len(have) - 1
		switch {
		case slices.Equal(have, want):
			add(name, 0)
		case len(have) > len(want) && slices.Equal(have[len(have)-len(want):], want):
			add(name, 2)
		case len(have) <= len(want) && slices.Equal(have[:last], want[:last]) && resembles(have[last], want[last]):
			add(name, 3)
		}
	}
	slices.SortFunc(found, func(a, b candidate) int { return cmp.Or(a.rank-b.rank, cmp.Compare(a.path, b.path)) })
	problem := &PathError{Path: missing, Problem: Missing}
	for _, c := range found[:min(len(found), maxSimilar)] {
		if c.rank == found[0].rank {
			problem.Similar = append(problem.Similar, c.path)
		}
	}
	return problem
}

// fold drops what a reader overlooks: case, accents, invisible characters, and the kind of space, quote or dash.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.In(r, unicode.Mn, unicode.Cf, unicode.Cc):
			return -1
		case unicode.In(r, unicode.Pi, unicode.Pf) || r == '"':
			return '\''
		case unicode.Is(unicode.Pd, r) || r == '_' || unicode.IsSpace(r):
			return '-'
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(strings.TrimSpace(name)))
}

// resembles reports whether two names differ only in their extensions, or by one slip of the fingers.
func resembles(a, b string) bool {
	stem := func(name string) string { return cmp.Or(strings.TrimSuffix(name, path.Ext(name)), name) }
	if stem(a) == stem(b) || stem(a) == b || a == stem(b) {
		return true
	}
	x, y := []rune(a), []rune(b)
	if min(len(x), len(y)) < 3 {
		return false
	}
	for len(x) > 0 && len(y) > 0 && x[0] == y[0] {
		x, y = x[1:], y[1:]
	}
	for len(x) > 0 && len(y) > 0 && x[len(x)-1] == y[len(y)-1] {
		x, y = x[:len(x)-1], y[:len(y)-1]
	}
	return max(len(x), len(y)) <= 1 || len(x) == 2 && len(y) == 2 && x[0] == y[1] && x[1] == y[0]
}

// Exact returns the path as a JSON string in which every character that could pass for another is an escape. No JSON
// string can hold a name that is not UTF-8, so that is given as bash spells it.
func (p Path) Exact() string {
	if !utf8.ValidString(string(p)) {
		var text strings.Builder
		for _, b := range []byte(p) {
			if b < ' ' || b > '~' || b == '\'' || b == '\\' {
				fmt.Fprintf(&text, `\x%02x`, b)
			} else {
				text.WriteByte(b)
			}
		}
		return "$'" + text.String() + "' (not UTF-8, so only a command can reach it)"
	}
	var text strings.Builder
	composed := norm.NFC.IsNormalString(string(p))
	for _, r := range string(p) {
		switch {
		case r == '"' || r == '\\':
			text.WriteString(`\` + string(r))
		case r >= ' ' && r <= '~' || composed && unicode.IsLetter(r):
			text.WriteRune(r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&text, `\u%04x`, unit)
			}
		}
	}
	return `"` + text.String() + `"`
}

// Twin returns a file whose name differs from path only in how its accents are composed, or "" if none is seen.
// For a name with no accents it sends nothing.
func Twin(ctx context.Context, shell guest.Shell, path Path) Path {
	for _, form := range []norm.Form{norm.NFD, norm.NFC} {
		if twin := Path(form.String(string(path))); twin != path {
			if _, err := Size(ctx, shell, twin); err == nil {
				return twin
			}
		}
	}
	return ""
}
