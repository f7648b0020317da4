package files

import (
	"context"
	_ "embed"
	"errors"
	"slices"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
)

//go:embed commit.sh
var commitScript string

// Change is new content for a file. The commit checks that the file still is as File says, unless Overwrite is set.
type Change struct {
	File
	New       []byte
	Overwrite bool
}

// Committed is what a commit did. After a failure it has what was done before.
type Committed struct {
	Changed []Path
	// ChangedAgain are files that an interrupted attempt wrote, and that something else changed before the next.
	ChangedAgain []Path
}

type commitArgs struct {
	Token string       `sh:"token"`
	Files []stagedFile `sh:"file"`
}

type stagedFile struct {
	Path   Path   `sh:"path"`
	Old    string `sh:"old"`
	New    string `sh:"new"`
	Head   int    `sh:"head"`
	Tail   int    `sh:"tail"`
	Offset int    `sh:"offset"`
	Length int    `sh:"length"`
}

type fileIndex struct {
	Index int `sh:"index"`
}

type commitAnswer struct {
	Changed      []fileIndex `sh:"changed"`
	ChangedAgain []fileIndex `sh:"changed_again"`
	Final        bool        `sh:"final"` // the refusal is in the journal, so every attempt will meet it
}

// Commit is the one way in which files are changed. In one round trip it stages every change, checks that no file has
// moved since it was loaded, and only then puts them in place. Only the bytes that differ are sent.
func Commit(ctx context.Context, shell guest.Shell, changes []Change) (Committed, error) {
	args, paths := commitArgs{Token: guest.NewToken()}, make([]Path, len(changes))
	var payload guest.Payload
	for i, change := range changes {
		head, tail := commonEnds(change.Content, change.New)
		inserted := change.New[head : len(change.New)-tail]
		args.Files = append(args.Files, stagedFile{
			Path: change.Path, Old: change.expected(), New: guest.Hash(change.New), Head: head, Tail: tail, Offset: len(payload.Data), Length: len(inserted),
		})
		payload.Data, paths[i] = append(payload.Data, inserted...), change.Path
		payload.ByFileAPI = payload.ByFileAPI || change.Overwrite
	}

	program := guest.Program[commitArgs, commitAnswer]{Parts: []string{locateScript, commitScript}}
	reply, err := program.RunWith(ctx, shell, args, payload)
	named := func(lines []fileIndex) (found []Path) {
		for i, path := range paths {
			if slices.Contains(lines, fileIndex{i}) {
				found = append(found, path)
			}
		}
		return found
	}
	done := Committed{Changed: named(reply.Answer.Changed), ChangedAgain: named(reply.Answer.ChangedAgain)}
	if _, refused := errors.AsType[*guest.Refusal](err); refused {
		switch {
		case len(done.Changed) > 0 || guest.Refused(err, string(Damaged)):
			err = failure.Mark(failure.PartlyDone, err)
		case reply.Answer.Final:
			err = failure.Mark(failure.NotDone, err)
		}
	}
	return done, aboutPath(err, paths...)
}

// expected is what the file must be for the change to go ahead, as commit.sh spells it.
func (c Change) expected() string {
	switch {
	case c.Overwrite:
		return "any"
	case !c.Exists:
		return "absent"
	}
	return guest.Hash(c.Content)
}

// commonEnds returns how many bytes a and b share at their start, and how many more at their end.
func commonEnds(a, b []byte) (head, tail int) {
	shorter := min(len(a), len(b))
	for head < shorter && a[head] == b[head] {
		head++
	}
	for head+tail < shorter && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return head, tail
}
