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
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	type sighting struct {
		visible bool
		err     error
	}
	watched := make(chan sighting, 1)
	go func() {
		visible, err := isVisible(ctx, shell, path, content, watchTime)
		if guest.Refused(err, string(Special)) {
			stop(aboutPath(err, path)) // the API would hang on a FIFO
		}
		watched <- sighting{visible, err}
	}()

	if err := shell.API.WriteFile(ctx, shell.BoxID, string(path), content); err != nil {
		if special, ok := errors.AsType[*PathError](context.Cause(ctx)); ok {
			return false, special
		}
		return false, explainWrite(err, path)
	}
	seen := <-watched
	if !seen.visible && seen.err == nil {
		// A slow upload can outlast the watch.
		seen.visible, seen.err = isVisible(ctx, shell, path, content, 0)
	}
	if seen.visible || seen.err != nil {
		return seen.visible, nil //nolint:nilerr // the write succeeded; the key may lack the scope to run commands
	}
	err = Commit(ctx, shell, []Change{{File: File{Path: path}, New: content, overwrite: true}})
	return err == nil, err
}

func isVisible(ctx context.Context, shell guest.Shell, path Path, content []byte, wait time.Duration) (bool, error) {
	answer, err := shell.Run(ctx, guest.Script{locateScript, verifyScript},
		guest.Args(path.word(), guest.Int(len(content)), guest.Name(guest.Hash(content)), guest.Millis(guest.Fit(ctx, wait))))
	return answer.Line("visible") != nil, err
}

// explainWrite reads the errno that the file API puts at the start of its message.
func explainWrite(err error, path Path) error {
	apiErr, ok := errors.AsType[*boxclient.Error](err)
	if !ok || apiErr.Status != http.StatusBadRequest || apiErr.Uncertain {
		return err
	}
	for prefix, problem := range map[string]Problem{
		"EISDIR": Directory, "ENOTDIR": NotADirectory, "EEXIST": NotADirectory, "EACCES": Denied, "EPERM": Denied, "ENOSPC": WriteFailed,
	} {
		if strings.HasPrefix(apiErr.Message, prefix) {
			return &PathError{Path: path, Problem: problem}
		}
	}
	return err
}
