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

const (
	// watchTime is how long the shell looks for a write that is being sent beside it.
	watchTime = 1500 * time.Millisecond
	// timestampSlack covers the coarse clock with which the kernel stamps files.
	timestampSlack = 20 * time.Millisecond
)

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
// extra round trip. If commands still have the older file, or only the API has the new one, it is redone in the shell.
func Write(ctx context.Context, shell guest.Shell, path Path, content []byte) (Check, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	sent := time.Now()
	watched := make(chan sighting, 1)
	go func() {
		seen := look(ctx, shell, path, content, watchTime)
		if pathErr, ok := errors.AsType[*PathError](seen.err); ok && pathErr.Problem == Special {
			stop() // the API would hang on a FIFO
		}
		watched <- seen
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
	seen := <-watched
	if !seen.visible && seen.err == nil {
		seen = look(ctx, shell, path, content, 0) // a slow upload can outlast the watch
	}
	switch {
	case seen.visible:
		return Seen, nil
	case seen.err != nil:
		return Unchecked, nil // the key may only lack the scope to run commands
	case seen.age < time.Since(sent)+timestampSlack && !apiHas(ctx, shell, path, content):
		// Nothing shows that the write was hidden. Redoing it could undo a formatter, or feed a queue twice.
		return Superseded, nil
	}
	if err := Commit(ctx, shell, []Change{{File: File{Path: path}, New: content, overwrite: true}}); err != nil {
		return Unchecked, &HiddenError{Cause: err}
	}
	return Seen, nil
}

// sighting is how a file looks to commands.
type sighting struct {
	visible bool
	age     time.Duration // since the last change of a file that has other content
	err     error
}

func look(ctx context.Context, shell guest.Shell, path Path, content []byte, wait time.Duration) sighting {
	answer, err := shell.Run(ctx, guest.Script{locateScript, verifyScript},
		guest.Args(path.word(), guest.Int(len(content)), guest.Name(guest.Hash(content)), guest.Millis(guest.Fit(ctx, wait))))
	times := answer.Line("changed_at")
	return sighting{visible: answer.Line("visible") != nil, age: times.Time(1).Sub(times.Time(0)), err: aboutPath(err, path)}
}

func apiHas(ctx context.Context, shell guest.Shell, path Path, content []byte) bool {
	stored, err := shell.API.ReadFile(ctx, shell.BoxID, string(path))
	return err == nil && bytes.Equal(stored, content)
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
