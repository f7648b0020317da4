package files

import (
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

// Write replaces a file, and reports whether commands were seen to have the new content.
//
// It goes through the file API, which keeps the content out of the vendor's command history. While a disk is being
// restored such a write can land where commands do not see it, so a script watches for it at the same time, at no
// extra round trip. If it does not show up, it is written again through the shell.
func Write(ctx context.Context, shell guest.Shell, path Path, content []byte) (verified bool, err error) {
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
			return false, &PathError{Path: path, Problem: problem}
		}
		// The script knows why a path is no good better than the API says it.
		if ctx.Err() != nil || isBadRequest(err) {
			if pathErr, ok := errors.AsType[*PathError]((<-watched).err); ok {
				return false, pathErr
			}
		}
		return false, err
	}
	seen := <-watched
	if !seen.visible && seen.err == nil {
		// A slow upload can outlast the watch.
		seen.visible, seen.err = isVisible(ctx, shell, path, content, 0)
	}
	if seen.visible || seen.err != nil {
		// The write itself succeeded; the key may only lack the scope to run commands.
		return seen.visible, nil
	}
	err = Commit(ctx, shell, []Change{{File: File{Path: path}, New: content, overwrite: true}})
	return err == nil, err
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
