package edit

import (
	"errors"
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestLineEndings(t *testing.T) {
	for _, c := range []struct{ content, old, replacement, want string }{
		{"a\r\nb\r\n", "a\nb", "a\nc", "a\r\nc\r\n"},
		{"a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		{"a\r\nb\r\n", "\nb", "", "a\r\n"},
		{"a\r\nb\r\n", "a", "x\r\ny", "x\r\ny\r\nb\r\n"},
		{"a\nb\r\nc\n", "a\nb\nc", "a\nB\nc", "a\nB\r\nc\n"},
		{"a\nb\r\nc\nd\r\n", "a\nb\nc\nd", "A\nb\nc\nD", "A\nb\r\nc\nD\r\n"},
		{"a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"},
		{"a\rb\nc\n", "a", "x\ny", "x\ny\rb\nc\n"},
		{"a\rb\rc\n", "a\nb", "a\nx\nb", "a\rx\rb\rc\n"},
		{"caf\xe9\xe8 a\r\n", "f\uFFFD\uFFFD a\n", "f\uFFFD\uFFFD b\n", "caf\xe9\xe8 b\r\n"},
	} {
		d := NewDraft([]byte(c.content))
		if _, err := d.Apply(Edit{Old: c.old, New: c.replacement}); d.Text != c.want {
			t.Errorf("%+q gave %q, %v", c, d.Text, err)
		}
	}
}

// The model is strings.ReplaceAll on LF text. A CRLF or CR file must give the same, with every line ending as before.
func TestAgainstAPlainModel(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "3000")); err != nil {
			t.Fatal(err)
		}
	}
	text := func(low, high int) *rapid.Generator[string] {
		return rapid.StringOfN(rapid.RuneFrom([]rune("ab\n語")), low, high, -1)
	}
	rapid.Check(t, func(t *rapid.T) {
		model, ending := text(0, 30).Draw(t, "content"), rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "ending")
		original := strings.ReplaceAll(model, "\n", ending)
		d := NewDraft([]byte(original))
		for _, e := range rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Edit {
			return Edit{Old: text(1, 4).Draw(t, "old"), New: text(0, 5).Draw(t, "new"), All: rapid.Bool().Draw(t, "all")}
		}), 1, 4).Draw(t, "edits") {
			if !strings.Contains(model, "\n") {
				ending = "\n" // nothing says otherwise
			}
			replacements, err := d.Apply(e)
			got := d.Text
			first := strings.Index(model, e.Old)
			if first < 0 || (!e.All && first != strings.LastIndex(model, e.Old)) {
				if err == nil || errors.Is(err, ErrNoMatch) != (first < 0) {
					t.Fatalf("%+v in %q gave error %v", e, model, err)
				}
				continue
			}
			want := strings.ReplaceAll(model, e.Old, e.New)
			if got != strings.ReplaceAll(want, "\n", ending) || replacements != strings.Count(model, e.Old) {
				t.Fatalf("%+v in %q gave %q, %d, %v", e, model, got, replacements, err)
			}
			model = want
		}
	})
}

func TestNearest(t *testing.T) {
	const content = "package a\n\nfunc one() {\n\treturn 1\n}\n\nfunc two() {\n\tx := 2\n\treturn x\n}\n"
	for old, want := range map[string]int{"func too() {": 7, "func two() {\n\tx := 2\n\treturn y\n}": 8, "    return 1": 4, "qqq": 0} {
		if line, text := Nearest(content, old); line != want || !strings.Contains(content, text) {
			t.Errorf("%q is nearest to line %d, %q; want line %d", old, line, text, want)
		}
	}
}
