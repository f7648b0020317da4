package report

import (
	"strings"
	"testing"
)

func TestClean(t *testing.T) {
	long := strings.Repeat("é", maxLineRunes-3)
	for text, want := range map[string]string{
		"the key box_secret, twice: box_secret":   "the key [redacted], twice: [redacted]",
		`Get "https://a.example/?_token=abc&x=1"`: `Get "https://a.example/?_token=[redacted]&x=1"`,
		"via http://me:pw@proxy.example:3128/a@b": "via http://[redacted]@proxy.example:3128/a@b",
		"two\nlines\x1b[2J\n":                     "two lines [2J",
		long + "box_secret":                       long + "[re…",
	} {
		if got := Clean(text, "box_secret", "", "e"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
