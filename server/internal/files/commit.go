package files

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
)

var (
	//go:embed load.sh
	loadScript string
	//go:embed commit.sh
	commitScript string
)

// maxLoadBytes keeps the files of one edit, in base64, under the API's cap of 8 MiB on a command's output.
const maxLoadBytes = 5 << 20

// File is a file as it was read for an edit.
type File struct {
	Path    Path
	Exists  bool
	Content []byte
}

// Load reads whole files in one request. Paths that lead to the same file get the same *File.
func Load(ctx context.Context, shell guest.Shell, paths []Path) ([]*File, error) {
	var list strings.Builder
	for _, path := range paths {
		list.WriteString(string(path) + "\x00")
	}
	if !guest.Fits([]byte(list.String())) {
		return nil, errors.New("the paths are too long for one call. Send fewer edits at once")
	}
	answer, err := shell.Run(ctx, guest.Script{locateScript, loadScript}, guest.Args(guest.Int(maxLoadBytes), guest.Text(list.String())))
	if err != nil {
		return nil, aboutPath(guest.Harmless(err), paths...)
	}
	lines := answer.Lines("file")
	if len(lines) != len(paths) {
		return nil, &guest.BrokenError{Stderr: answer.Stderr}
	}
	loaded, byIdentity := make([]*File, len(paths)), map[string]*File{}
	for i, line := range lines {
		identity := line.String(1)
		if byIdentity[identity] == nil {
			byIdentity[identity] = &File{Path: paths[i], Exists: line.String(0) == "present", Content: line.Bytes(2)}
		}
		loaded[i] = byIdentity[identity]
	}
	return loaded, nil
}

// Change is new content for a file that was loaded.
type Change struct {
	File
	New       []byte
	overwrite bool // whatever the file holds
}

// PartialError is a commit that stopped after it had changed some files.
type PartialError struct {
	Changed []Path
	Cause   error
}

func (e *PartialError) Error() string { return e.Cause.Error() }
func (e *PartialError) Unwrap() error { return e.Cause }

// Commit writes all changes or, if any file differs from what was loaded, none.
// It takes one round trip, and one more if the changed parts are too long for a command.
func Commit(ctx context.Context, shell guest.Shell, changes []Change) error {
	var data, manifest []byte
	paths := make([]Path, len(changes))
	for i, change := range changes {
		old := guest.Hash(change.Content)
		if change.overwrite {
			old = "any"
		} else if !change.Exists {
			old = "absent"
		}
		head, tail := commonEnds(change.Content, change.New)
		inserted := change.New[head : len(change.New)-tail]
		manifest = fmt.Appendf(manifest, "%s\x00%s\x00%s\x00%d\x00%d\x00%d\x00%d\x00",
			change.Path, old, guest.Hash(change.New), head, tail, len(data), len(inserted))
		data, paths[i] = append(data, inserted...), change.Path
	}

	token := guest.NewToken()
	dataLength := guest.Int(len(data))
	payload, err := shell.Payload(ctx, token, append(data, manifest...))
	if err != nil {
		return err
	}
	answer, err := shell.Run(ctx, guest.Script{locateScript, commitScript}, guest.Args(guest.Name(token), dataLength, payload))
	if answer.Resent && (guest.Refused(err, "busy") || guest.Refused(err, "cannot_record")) {
		// This attempt got nowhere, but the first may be the one that holds the lock or has filled the disk.
		return &guest.UnsettledError{Cause: err}
	}
	changed := answer.Lines("changed")
	damaged := guest.Refused(err, string(Damaged))
	if err = aboutPath(err, paths...); err == nil || (len(changed) == 0 && !damaged) {
		return err
	}
	partial := &PartialError{Cause: err}
	for _, line := range changed {
		partial.Changed = append(partial.Changed, paths[line.Int(0)%int64(len(paths))])
	}
	return partial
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
