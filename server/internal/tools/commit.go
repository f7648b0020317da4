package tools

import (
	"cmp"
	"strings"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/files"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/output"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/toolkit"
)

// noteCommit and aboutCommit word the outcome of files.Commit, for every tool that changes files.
func noteCommit(r toolkit.Result, done files.Committed) {
	if len(done.ChangedAgain) > 0 {
		r.AddNote("The change was made, but something else has changed these since: %s. Read them before you go on.", namePaths(done.ChangedAgain))
	}
}

func aboutCommit(err error, done files.Committed, changes []files.Change) error {
	if failure.OutcomeOf(err) == failure.PartlyDone {
		return failure.From(err).WithEffect("The commit was interrupted there, after %d of %d files were changed: %s. The rest were not touched.",
			len(done.Changed), len(changes), cmp.Or(namePaths(done.Changed), "none"))
	}
	paths := make([]files.Path, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	return failure.IfUnknown(err, "Any of these may have been changed: %s. Read them before you repeat the edit.", namePaths(paths))
}

func namePaths(paths []files.Path) string {
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = string(path)
	}
	return output.Clip(strings.Join(names, ", "), 500)
}
