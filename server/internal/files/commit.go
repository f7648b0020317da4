package files

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
)

var (
	//go:embed journal.sh
	journalScript string
	//go:embed stage.sh
	stageScript string
	//go:embed keep.sh
	keepScript string
	//go:embed commit.sh
	commitScript string
)

// MaxChangedFiles keeps a commit's arguments within one command.
const MaxChangedFiles = 200

// Change is what is to become of a file. The commit checks that the file still is as File says, unless Overwrite is set.
type Change struct {
	File
	New       []byte
	Overwrite bool
	Delete    bool
	NewMode   *int // otherwise a file keeps its mode, and a new one gets the usual
	NewLink   bool // New is where a symlink is to point

	checkMode bool // another mode than File's is a conflict too
	folders   int  // how many of the folders above a deleted file to remove, if that leaves them empty
}

// NotKept is why a change is not in the history.
type NotKept string

// The reasons, by the names that keep.sh uses.
const (
	TooLargeToKeep NotKept = "too_large"
	Unreadable     NotKept = "unreadable"
	NoRoom         NotKept = "no_room"
)

// Committed is what a commit did. After a failure it has what was done before.
type Committed struct {
	ID       string // in the history, unless NotKept says why not
	NotKept  NotKept
	Changed  []Path
	Replaced bool // some file was there before
	// ChangedAgain are files that an interrupted attempt wrote, and that something else changed before the next.
	ChangedAgain []Path
}

type commitArgs struct {
	ID     string       `sh:"id"`
	Files  []stagedFile `sh:"file"`
	Limits keepLimits   `sh:"max"`
}

type keepLimits struct {
	Changes     int           `sh:"changes"`
	Age         time.Duration `sh:"age"`
	Bytes       int           `sh:"bytes"`
	ChangeBytes int           `sh:"change_bytes"`
}

type stagedFile struct {
	Path    Path   `sh:"path"`
	Old     string `sh:"old"`
	New     string `sh:"new"`
	OldMode string `sh:"old_mode"`
	NewMode string `sh:"new_mode"`
	Head    int    `sh:"head"`
	Tail    int    `sh:"tail"`
	Offset  int    `sh:"offset"`
	Length  int    `sh:"length"`
	Folders int    `sh:"folders"`
}

type fileIndex struct {
	Index int `sh:"index"`
}

type commitAnswer struct {
	Changed      []fileIndex `sh:"changed"`
	ChangedAgain []fileIndex `sh:"changed_again"`
	Replaced     bool        `sh:"replaced"`
	Kept         bool        `sh:"kept"`
	NotKept      *struct {
		Reason NotKept `sh:"reason"`
	} `sh:"not_kept"`
	Final bool `sh:"final"` // the refusal is in the journal, so every attempt will meet it
}

// Commit is the one way in which files are changed. In one round trip it stages every change, checks that no file has
// moved since it was loaded, keeps a copy in the history, and only then puts them in place. Only the bytes that differ
// are sent.
func Commit(ctx context.Context, shell guest.Shell, changes []Change) (Committed, error) {
	args := commitArgs{ID: "chg_" + guest.NewToken()[:12], Limits: keepLimits{
		Changes: MaxKeptChanges, Age: MaxKeptDays * 24 * time.Hour, Bytes: MaxKeptBytes, ChangeBytes: MaxKeptChangeBytes,
	}}
	paths, added := make([]Path, len(changes)), make([][]byte, len(changes))
	payload, offset := guest.Payload{Leased: true}, 0
	for i, change := range changes {
		file := change.staged()
		file.Offset, offset = offset, offset+file.Length
		args.Files, paths[i], added[i] = append(args.Files, file), change.Path, change.New[file.Head:][:file.Length]
		payload.ByFileAPI = payload.ByFileAPI || change.Overwrite
	}
	payload.Data = bytes.Join(added, nil)

	program := guest.Program[commitArgs, commitAnswer]{
		Parts: []string{locateScript, historyScript, journalScript, stageScript, keepScript, commitScript},
	}
	reply, err := program.RunWith(ctx, shell, args, payload)
	answer := reply.Answer
	named := func(lines []fileIndex) (found []Path) {
		for i, path := range paths {
			if slices.Contains(lines, fileIndex{i}) {
				found = append(found, path)
			}
		}
		return found
	}
	done := Committed{Changed: named(answer.Changed), ChangedAgain: named(answer.ChangedAgain), Replaced: answer.Replaced}
	if answer.Kept {
		done.ID = args.ID
	} else if answer.NotKept != nil {
		done.NotKept = answer.NotKept.Reason
	}
	if err == nil && len(done.Changed) < len(changes) {
		return done, failure.New(failure.Unknown, "part of the commit's journal was removed before a resend could read it")
	}
	if _, refused := errors.AsType[*guest.Refusal](err); refused {
		switch {
		case len(done.Changed) > 0 || guest.Refused(err, string(Damaged)):
			err = failure.Mark(failure.PartlyDone, err)
		case answer.Final:
			err = failure.Mark(failure.NotDone, err)
		}
	}
	return done, aboutPath(err, paths...)
}

// staged spells a change as the scripts take it.
func (c Change) staged() stagedFile {
	file := stagedFile{Path: c.Path, Old: stateOf(c.Exists, c.Link, c.Content), New: stateOf(!c.Delete, c.NewLink, c.New), Folders: c.folders}
	switch {
	case c.Overwrite:
		file.Old = "any"
	case !c.Link:
		file.Head, file.Tail = commonEnds(c.Content, c.New)
	}
	file.Length = len(c.New) - file.Head - file.Tail
	if c.checkMode && c.Exists {
		file.OldMode = strconv.FormatInt(int64(c.Mode), 8)
	}
	if c.NewMode != nil && !c.NewLink {
		file.NewMode = strconv.FormatInt(int64(*c.NewMode), 8)
	}
	return file
}

func stateOf(exists, link bool, content []byte) string {
	switch {
	case !exists:
		return absent
	case link:
		return "link:" + guest.Hash(content)
	}
	return "file:" + guest.Hash(content)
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
