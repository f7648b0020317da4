package edit

import (
	"errors"
	"flag"
	"fmt"
	"slices"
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
	} {
		d := NewDraft(c.content)
		if _, err := d.Apply(Edit{Old: c.old, New: c.replacement}); d.Text() != c.want {
			t.Errorf("%+q gave %q, %v", c, d.Text(), err)
		}
	}
}

// The model is strings.ReplaceAll on LF text. A CRLF file must give the same, with every line ending still CRLF.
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
		model, ending := text(0, 30).Draw(t, "content"), rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "ending")
		original := strings.ReplaceAll(model, "\n", ending)
		d := NewDraft(original)
		for _, e := range rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Edit {
			return Edit{Old: text(1, 4).Draw(t, "old"), New: text(0, 5).Draw(t, "new"), All: rapid.Bool().Draw(t, "all")}
		}), 1, 4).Draw(t, "edits") {
			if !strings.Contains(model, "\n") {
				ending = "\n" // nothing says otherwise
			}
			replacements, err := d.Apply(e)
			got := d.Text()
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
		if diff, err := d.Diff("a", "b"); err != nil || patch(original, diff) != d.Text() {
			t.Fatalf("from %q to %q, the diff is wrong (%v):\n%s", original, d.Text(), err, diff)
		}
	})
}

// patch applies a unified diff, and returns "mismatch" if its old lines are not the original's.
func patch(original, diff string) string {
	old := slices.Collect(strings.Lines(original))
	var result strings.Builder
	at := 0
	for line := range strings.Lines(strings.ReplaceAll(strings.TrimPrefix(diff, "--- a\n+++ b\n"), "\n\\ No newline at end of file\n", "\x00\n")) {
		text := strings.TrimSuffix(line[1:], "\x00\n")
		var start int
		if _, err := fmt.Sscanf(line, "@@ -%d", &start); err == nil {
			for ; at < start-1; at++ {
				result.WriteString(old[at])
			}
			continue
		}
		if line[0] != '+' {
			if at == len(old) || old[at] != text {
				return "mismatch"
			}
			at++
		}
		if line[0] != '-' {
			result.WriteString(text)
		}
	}
	return result.String() + strings.Join(old[at:], "")
}

func TestDiffOfManyScatteredChangesShowsOnlyThose(t *testing.T) {
	d := NewDraft(strings.Repeat(strings.Repeat("same\n", 99)+"call(old)\n", 200))
	if _, err := d.Apply(Edit{Old: "old", New: "new", All: true}); err != nil {
		t.Fatal(err)
	}
	if diff, err := d.Diff("a", "b"); err != nil || strings.Count(diff, "\n-") != 200 || strings.Count(diff, "\n+call(new)") != 200 {
		t.Errorf("%v:\n%.2000s", err, diff)
	}
}

func TestNearest(t *testing.T) {
	const content = "package a\n\nfunc one() {\n\treturn 1\n}\n\nfunc two() {\n\tx := 2\n\treturn x\n}\n"
	for old, want := range map[string]int{"func too() {": 7, "func two() {\n\tx := 2\n\treturn y\n}": 8, "    return 1": 4, "qqq": 0} {
		if line, text := Nearest(content, old); line != want || !strings.Contains(content, text) {
			t.Errorf("%q is nearest to line %d, %q; want line %d", old, line, text, want)
		}
	}
}
