package e2e

import (
	"fmt"
	"testing"
)

func TestAProjectListsOnlyItsOwnChanges(t *testing.T) {
	s := startGitBox(t, "(init app); init app2")
	own := changeID(s, s.ok("box_edit_files", edits(replace("notes", "", "x"), replace("app/f", "", "x"))))
	for n := range 6 {
		s.write(fmt.Sprint("app2/", n), "x")
	}
	app := s.ok("box_project", args{"path": "app"})
	equal(t, "changes in app", len(fieldsOf[projectReply](t, app).Changes), 1)
	contains(t, app.structured, own, "outside this repository")
	lacks(t, app.structured, "app2", "older")

	for _, path := range []string{"app2", "."} {
		busy := s.ok("box_project", args{"path": path})
		equal(t, "changes in "+path, len(fieldsOf[projectReply](t, busy).Changes), 5)
		contains(t, busy.Note, "leaves out older ones; this box has 7")
	}
}
