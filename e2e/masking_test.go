package e2e

import (
	"regexp"
	"strings"
	"testing"
)

func TestTheUsersOwnTokensAreLeftAlone(t *testing.T) {
	t.Parallel()
	s := startBox(t, setup{})
	const source = "get('/logout?_token=test_csrf_value')\nopen('https://app.example/callback#token=Zx81kQ0pLm3Vb7Nc5Rt2')\n"
	s.write("app.js", source)
	r := s.ok("box_read_file", args{"path": "app.js"})
	equal(t, "content and note", []string{r.Content, r.Note}, []string{source, ""})
	equal(t, "output", s.sh("cat app.js"), source)
	contains(t, s.ok("box_edit_files", edits(replace("app.js", r.Content, strings.Replace(r.Content, "logout", "exit", 1)))).Diff, "exit?_token=test_csrf_value")
}

func TestEveryLinkThatIsHandedOutIsMaskedElsewhere(t *testing.T) {
	t.Parallel()
	s := startBox(t, setup{})
	s.write("a", "")
	var links, tokens []string
	for tool, given := range map[string]args{"box_expose_port": {"port": 8000, "wait_seconds": 0}, "box_open_desktop": nil, "box_download_file": {"path": "a"}} {
		link := s.ok(tool, given).URL
		links, tokens = append(links, link), append(tokens, regexp.MustCompile(`token=(\w+)`).FindStringSubmatch(link)[1])
	}
	s.write("links", strings.Join(links, "\n"))
	lacks(t, s.sh("cat links; grep -o 'token=.*' links | cut -c7-"), tokens...)
	s.restart()
	lacks(t, s.read("links"), tokens...)
}
