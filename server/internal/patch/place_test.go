package patch

import "testing"

func TestAnAnchorMayBeTheStartOfOneLine(t *testing.T) {
	for name, c := range map[string]struct{ text, anchor, want string }{
		"up to a bracket":             {"x\n  def f(a):\nx\n", "def f(", "x\n  def f(a):\n"},
		"its last word is whole":      {"def fg():\nx\ndef f():\nx\n", "def f", "def fg():\nx\ndef f():\n"},
		"a whole line beats a start":  {"a b\nx\na\nx\n", "a", "a b\nx\na\n"},
		"the start of several lines":  {"def f(a):\nx\ndef f(b):\nx\n", "def f", "!hunk 1 " + string(VagueAnchor)},
		"the middle of a line is not": {"y = f(a)\nx\n", "f(", "!hunk 1 " + string(NoAnchor)},
	} {
		if got := outcome(t.Context(), c.text, update("@@ "+c.anchor+"\n-x")); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
