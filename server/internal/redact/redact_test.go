package redact

import "testing"

const key = "box_Abcdef0123456789xyz"

func TestMasksKeepTheLength(t *testing.T) {
	for text, want := range map[string]string{
		"k=" + key + ";":    "k=[redacted]*************;",
		"a short one: abc.": "a short one: abc.",
		"https://bx-3000.on.example/?_token=0123456789ab&x": "https://bx-3000.on.example/?_token=[redacted]**&x",
	} {
		if got := New(key, "abc").String(text); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestValueMasksEveryStringButALinkThatWasAskedFor(t *testing.T) {
	const link = "https://bx-3000.on.example/?_token=0123456789ab"
	result := struct {
		URL   string `secret:"link"`
		Items []*struct{ Text string }
	}{link, []*struct{ Text string }{{link}, nil}}
	if !New(key).Value(&result) || result.URL != link || result.Items[0].Text == link {
		t.Errorf("got %q and %q", result.URL, result.Items[0].Text)
	}
}

func TestIdentifier(t *testing.T) {
	for text, want := range map[string]string{"req_12-a": "req_12-a", "two words": "", key: "", "abcdef0123456789xyz": ""} {
		if got := New(key).Identifier(text); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}
