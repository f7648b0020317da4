package e2e

import (
	"fmt"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox"
)

// plainly runs a command past the server. A stopped box prints nothing.
func (s *stack) plainly(command string) string {
	result, err := s.api().Run(s.tb.Context(), s.boxID, boxclient.Command{Text: command})
	if err != nil && s.ok("box_get", nil).Box.State == "archived" {
		return ""
	}
	must(s.tb, err)
	return result.Stdout
}

// world is all that a request can change, as the user would see it.
func (s *stack) world() []string {
	facts := []string{
		fmt.Sprint(s.fake.Starts(), " starts"),
		s.plainly(`find . -name .chatgpt-box-mcp -prune -o -type f -printf '%p %s %T@\n' | sort`),
		fmt.Sprint(s.call("box_job_list", args{"limit": 200}).Jobs),
		fmt.Sprint(len(s.ok("box_snapshot_list", nil).Snapshots), " snapshots"),
	}
	for _, b := range s.ok("box_list", args{"limit": 200}).Boxes {
		facts = append(facts, fmt.Sprint(b.ID, b.Name, b.State == "archived"))
	}
	return facts
}

// watchForLateEffects is called before a trial whose file is named path. The function that it returns puts that file
// back as it was, so that a repeat would find its way clear, and then delivers the late requests.
func (s *stack) watchForLateEffects(path string) (check func(cell string)) {
	s.plainly(fmt.Sprintf(`cp -p %s "${TMPDIR:-/tmp}"`, path))
	return func(cell string) {
		s.plainly(fmt.Sprintf(`rm -f %[1]s; cp -p "${TMPDIR:-/tmp}"/%[1]s .`, path))
		before := s.world()
		s.fake.DeliverLateRequests()
		equal(s.tb, cell+": what it changed on arrival", s.world(), before)
	}
}

// beginRestore resumes the session's box with its disk still being copied. The function that it returns ends that.
func (s *stack) beginRestore() (end func()) {
	const copying = 10 * time.Minute
	s.fake.SetConditions(fakebox.Conditions{Restore: copying})
	s.ok("box_stop", nil)
	s.ok("box_resume", args{"ttl_seconds": nil})
	s.fake.SetConditions(fakebox.Conditions{})
	return func() { s.fake.Advance(copying) }
}
