package edit

import (
	"fmt"
	"strings"
	"testing"
)

func diffOf(before, after string) Difference {
	return Diff("f", Side{Exists: true, Content: []byte(before)}, Side{Exists: true, Content: []byte(after)})
}

func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestDiff(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{"a\n", "a\n", ""},
		{"a\rb\r", "a\r", "@@ -1,2 +1 @@\n a\n-b\n"},
		{"", "a", "@@ -0,0 +1 @@\n+a\n\\ No newline at end of file\n"},
		{"\xff\xfea\x00\n\x00b\x00\n\x00", "\xff\xfea\x00\n\x00", "@@ -1,2 +1 @@\n \uFEFFa\n-b\n"},
		{"a\n1\n2\n3\n4\n5\n6\n7\nb\n", "1\n2\n3\n4\n5\n6\n7\n", "@@ -1,4 +1,3 @@\n-a\n 1\n 2\n 3\n@@ -6,4 +5,3 @@\n 5\n 6\n 7\n-b\n"},
		{"a", "a\x00", "Binary files a/f and b/f differ\n"},
	} {
		if got := strings.TrimPrefix(diffOf(c.before, c.after).Text, "--- a/f\n+++ b/f\n"); got != c.want {
			t.Errorf("from %q to %q: %q", c.before, c.after, got)
		}
	}
}

func TestDiffOfManyScatteredChangesShowsOnlyThose(t *testing.T) {
	for _, between := range []string{"same %d\n", strings.Repeat("same\n", 99) + "%d\n", "%d\n\n\n\n"} {
		got := diffOf(numbered(between+"call(old)\n", 300), numbered("inserted %d\n", 500)+numbered(between+"call(new,\n\tmore)\n", 300))
		if got.Removed != 300 || got.Added != 1100 {
			t.Errorf("with %.20q between the changes, %d lines are removed and %d added", between, got.Removed, got.Added)
		}
	}
}

// BenchmarkReplaceAll makes the edit and its diff in files of 5 MiB, and of a tenth of that.
func BenchmarkReplaceAll(b *testing.B) {
	for name, line := range map[string]string{"csv": "%06d,a,\n", "crlf": "%06d,a\r\n", "scattered": "%06d,\n\n\n\n\n", "one line": "%d,,,,,,,,,"} {
		for _, size := range []int{MaxResultBytes / 10, MaxResultBytes} {
			content := []byte(numbered(line, size/10+1)[:size])
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					d := NewDraft(content)
					if _, err := d.Apply(Edit{Old: ",", New: ";", All: true}); err != nil {
						b.Fatal(err)
					}
					Diff("f", Side{Exists: true, Content: content}, Side{Exists: true, Content: d.Bytes()})
				}
			})
		}
	}
}
