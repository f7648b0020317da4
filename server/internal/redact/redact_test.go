package redact

import (
	"strings"
	"testing"
)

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

func TestOnlyALinkToABoxLosesItsToken(t *testing.T) {
	const token = "4f9aC01b77e2d3aa90b1"
	r := New().WithLinksAt("http://127.0.0.1:8787/api/v1")
	for text, secret := range map[string]bool{
		"https://a-b-3000.on.boat.dev/?_token=T.":                    true,
		"curl a-b.on.ascii.dev/x?a=1&_token=T":                       true,
		`"https:\/\/a-80.on.boat.dev\/?a=1\u0026_token=T"`:           true,
		"<a href='https://a-80.on.boat.dev/?a=1&amp;_token=T'>":      true,
		"https://example.com/?next=https://a.on.boat.dev/?_token=T":  true,
		"first line\r\nhttp://a-3000.localhost:8787/?_token=T":       true,
		"https://203.0.113.7/stream.html#token=T":                    true,
		"https://203.0.113.7:6080/vnc.html?_token=T":                 true,
		"http://127.0.0.1:8787/download/a?path=b&_token=T":           true,
		`get("/logout?_token=T")`:                                    false,
		"https://example.com/logout?a=1&_token=T":                    false,
		"http://localhost:3000/callback#token=T":                     false,
		"http://127.0.0.1:8000/?_token=T":                            false,
		`["https://a.on.boat.dev/","/logout?_token=T"]`:              false,
		"https://a.on.boat.dev/reset?token=T":                        false,
		"https://a.on.boat.dev/?_token=YOUR_TOKEN ?_token=T":         false,
		"https://a.on.boat.dev/?_token=xxxxxxxxxx\n/logout?_token=T": false,
	} {
		text = strings.ReplaceAll(text, "=T", "="+token)
		want := text
		if secret {
			want = strings.ReplaceAll(text, token, "[redacted]**********")
		}
		if got := r.String(text); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestATokenThatWasHandedOutIsMaskedAnywhere(t *testing.T) {
	const token = "4f9aC01b77e2d3aa90b1"
	for _, link := range []string{"https://files.example/f?path=a-long-name-of-a-file&X-Signature=" + token, "https://desk.example/?a=1#token=" + token} {
		r, result := New(), struct {
			URL string `secret:"link"`
		}{link}
		if first, again := r.Value(&result), r.Value(&result); first || again {
			t.Errorf("the link became %q", result.URL)
		}
		if got := r.String("a-long-name-of-a-file T=" + token); got != "a-long-name-of-a-file T=[redacted]**********" {
			t.Errorf("after %s: %q", link, got)
		}
	}
}
