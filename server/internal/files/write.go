package files

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
)

//go:embed verify.sh
var verifyScript string

// watchTime is how long the shell looks for a write that is being sent beside it.
const watchTime = 1500 * time.Millisecond

// Check is what a look from the shell found after a write.
type Check int

// A file is Superseded if something moved or changed it before it was seen.
const (
	Seen Check = iota
	Unchecked
	Superseded
)

// HiddenError is a write that the API accepted but that commands do not see, and that the shell failed to redo.
type HiddenError struct{ Cause error }

func (e *HiddenError) Error() string { return e.Cause.Error() }
func (e *HiddenError) Unwrap() error { return e.Cause }

// Write replaces a file.
//
// It goes through the file API, which keeps the content out of the vendor's command history. While a disk is being
// restored such a write can land where commands do not see it, so a script watches for it at the same time, at no
// extra round trip.
func Write(ctx context.Context, shell guest.Shell, path Path, content []byte) (Check, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	type sighting struct {
		visible bool
		err     error
	}
	watched := make(chan sighting, 1)
	go func() {
		visible, err := isVisible(ctx, shell, path, content, watchTime)
		if guest.Refused(err, string(Special)) {
			stop() // the API would hang on a FIFO
		}
		watched <- sighting{visible, aboutPath(err, path)}
	}()

	if err := shell.API.WriteFile(ctx, shell.BoxID, string(path), content); err != nil {
		if problem := errnoProblem(err); problem != "" {
			return Unchecked, &PathError{Path: path, Problem: problem}
		}
		// The script knows why a path is no good better than the API says it.
		if ctx.Err() != nil || isBadRequest(err) {
			if pathErr, ok := errors.AsType[*PathError]((<-watched).err); ok {
				return Unchecked, pathErr
			}
		}
		return Unchecked, err
	}
	switch seen := <-watched; {
	case seen.visible:
		return Seen, nil
	case seen.err != nil:
		return Unchecked, nil // the key may only lack the scope to run commands
	}
	return redoIfHidden(ctx, shell, path, content)
}

// redoIfHidden writes again, through the shell, only if the API has the content while commands do not.
// Otherwise it would hand a file twice to a job that consumes it, or undo a formatter's work.
func redoIfHidden(ctx context.Context, shell guest.Shell, path Path, content []byte) (Check, error) {
	stored, err := shell.API.ReadFile(ctx, shell.BoxID, string(path))
	if isBadRequest(err) || (err == nil && !bytes.Equal(stored, content)) {
		return Superseded, nil
	}
	visible := false
	if err == nil {
		visible, err = isVisible(ctx, shell, path, content, 0) // a slow upload can outlast the watch
	}
	if err != nil {
		return Unchecked, nil //nolint:nilerr // the write itself succeeded
	}
	if !visible {
		if err := Commit(ctx, shell, []Change{{File: File{Path: path}, New: content, overwrite: true}}); err != nil {
			return Unchecked, &HiddenError{Cause: err}
		}
	}
	return Seen, nil
}

func isVisible(ctx context.Context, shell guest.Shell, path Path, content []byte, wait time.Duration) (bool, error) {
	answer, err := shell.Run(ctx, guest.Script{locateScript, verifyScript},
		guest.Args(path.word(), guest.Int(len(content)), guest.Name(guest.Hash(content)), guest.Millis(guest.Fit(ctx, wait))))
	return answer.Line("visible") != nil, err
}

func isBadRequest(err error) bool {
	apiErr, ok := errors.AsType[*boxclient.Error](err)
	return ok && apiErr.Status == http.StatusBadRequest && !apiErr.Uncertain
}

// errnoProblem reads the errno that the file API puts at the start of its message.
func errnoProblem(err error) Problem {
	apiErr, _ := errors.AsType[*boxclient.Error](err)
	if !isBadRequest(err) {
		return ""
	}
	errno, _, _ := strings.Cut(apiErr.Message, ":")
	return map[string]Problem{
		"EISDIR": Directory, "ENOTDIR": NotADirectory, "EEXIST": NotADirectory, "EACCES": Denied, "EPERM": Denied, "ENOSPC": WriteFailed,
	}[errno]
}
