// Package upload has a box download a file from a secret link. The bytes never pass through the server, and the link
// travels only by the file API. The transfer is a job, so it can outlast its call, and it never leaves part of a file.
package upload

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/files"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/jobs"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/output"
)

var (
	//go:embed prepare.sh
	prepareScript string
	//go:embed fetch.sh
	fetchScript string
)

// The reasons for which a transfer is not begun.
var (
	ErrLink   = errors.New("the link is not an http or https address")
	ErrExists = errors.New("the file exists")
	ErrNoCurl = errors.New("the box has no curl, which downloads the file")
)

// Problem is why a transfer failed.
type Problem string

// The problems, by the names that fetch.sh uses.
const (
	Expired    Problem = "expired"
	BadLink    Problem = "bad_link"
	TooLarge   Problem = "too_large"
	Broken     Problem = "broken"
	NotWritten Problem = "not_written"
	Conflict   Problem = "conflict"
)

// Error is a transfer that failed, and left nothing behind.
type Error struct {
	Problem Problem
	Detail  string // as the job's output has it
}

func (e *Error) Error() string { return e.Detail }

// Request is a file to download.
type Request struct {
	Link      string
	Path      files.Path
	Overwrite bool
	MaxBytes  int64
	Wait      time.Duration // for the transfer to end
}

// Transfer is how a download stands. JobID is set, even beside an error, once its job may have started.
type Transfer struct {
	JobID    string
	Running  bool
	Size     int64
	SHA256   string
	Replaced bool
}

type prepareArgs struct {
	Path      files.Path `sh:"path"`
	Overwrite bool       `sh:"overwrite"`
	Token     string     `sh:"token"`
}

type prepareAnswer struct {
	Place struct {
		Real    []byte `sh:"real"`
		Version []byte `sh:"version"` // of the file that is there, if one is
		Scratch []byte `sh:"scratch"`
		Uploads []byte `sh:"uploads"`
	} `sh:"place"`
}

type fetchArgs struct {
	Real     string `sh:"real"`
	Version  string `sh:"version"`
	Scratch  string `sh:"scratch"`
	Uploads  string `sh:"uploads"`
	Token    string `sh:"token"`
	MaxBytes int64  `sh:"max_bytes"`
}

// Start begins a transfer, and waits a while for its end.
func Start(ctx context.Context, shell guest.Shell, request Request) (Transfer, error) {
	config, err := curlConfig(request.Link)
	if err != nil {
		return Transfer{}, failure.Mark(failure.NotDone, err)
	}
	token := guest.NewToken()
	prepare := guest.Program[prepareArgs, prepareAnswer]{Parts: []string{files.Locate(), prepareScript}, ReadOnly: true}
	reply, err := prepare.RunWith(ctx, shell, prepareArgs{request.Path, request.Overwrite, token}, guest.Payload{Data: config, Secret: true})
	switch {
	case guest.Refused(err, "exists"):
		return Transfer{}, failure.Mark(failure.NotDone, ErrExists)
	case guest.Refused(err, "no_curl"):
		return Transfer{}, failure.Mark(failure.NotDone, ErrNoCurl)
	case err != nil:
		return Transfer{}, request.Path.Explain(err)
	}

	place := reply.Answer.Place
	command := guest.Command([]string{fetchScript}, fetchArgs{
		Real: string(place.Real), Version: string(place.Version), Scratch: string(place.Scratch), Uploads: string(place.Uploads),
		Token: token, MaxBytes: request.MaxBytes,
	})
	// A list of jobs shows the start of each script.
	job := jobs.Spec{ID: jobs.IDFor(shell.BoxID, token), Kind: jobs.KindCommand, Script: fmt.Sprintf("# upload to %s\n%s", request.Path.Quoted(), command)}
	window := output.Tail(1000)
	run, err := jobs.Launch(ctx, shell, job, jobs.View{Wait: request.Wait, Stdout: window, Stderr: window})
	transfer := Transfer{JobID: job.ID, Running: run.Status == jobs.Running, Replaced: len(place.Version) > 0}
	if err != nil || transfer.Running {
		return transfer, err
	}
	err = transfer.readEnd(run)
	return transfer, err
}

func (t *Transfer) readEnd(run jobs.Run) error {
	find := func(pattern string, log output.Log) [][]byte {
		var text []byte
		for _, chunk := range log.Chunks {
			text = append(text, chunk.Data...)
		}
		return regexp.MustCompile(pattern).FindSubmatch(text)
	}
	if saved := find(`saved (\d+) bytes, sha256 ([0-9a-f]{64})\n`, run.Stdout); saved != nil {
		t.Size, _ = strconv.ParseInt(string(saved[1]), 10, 64) // it is digits
		t.SHA256 = string(saved[2])
		return nil
	}
	if failed := find(`(expired|bad_link|too_large|broken|not_written|conflict): (.*)\n$`, run.Stderr); failed != nil {
		return failure.Mark(failure.NotDone, &Error{Problem: Problem(failed[1]), Detail: string(failed[2])})
	}
	return fmt.Errorf("the transfer's job ended as %s, and did not say what became of the file", run.Status)
}

// curlConfig gives the link in the form that curl reads from its input, which keeps it out of the list of processes.
func curlConfig(link string) ([]byte, error) {
	link = strings.TrimSpace(link)
	parsed, err := url.Parse(link) // its error would quote the link
	if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Host == "" || strings.ContainsFunc(link, unicode.IsControl) {
		return nil, ErrLink
	}
	return []byte(`url = "` + strings.NewReplacer(`\`, "%5C", `"`, "%22", " ", "%20").Replace(link) + "\"\n"), nil
}
