// Package browser opens a page in a box's own Chrome, does steps on it at most once, and reports what it saw.
// browse.sh claims the visit and starts the Python program in driver/, which speaks the DevTools protocol.
package browser

import (
	"archive/zip"
	"bytes"
	"context"
	"embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
)

var (
	//go:embed browse.sh
	browseScript string
	//go:embed driver/*.py driver/*.js
	driverFiles embed.FS
)

const (
	// mostTime and leastTime bound a visit. One that has less than leastTime of its call left goes on after the call.
	mostTime  = time.Minute
	leastTime = 5 * time.Second
)

// The reasons for which a visit gives no report.
var (
	ErrNoChrome     = errors.New("the box has no Chrome or Chromium")
	ErrNoPython     = errors.New("the box has no python3, which drives the browser")
	ErrBusy         = errors.New("the box's browser is in use by another call")
	ErrOtherRequest = errors.New("the key was already used with other arguments")
	ErrRunning      = errors.New("the browser was still at work when the call's time ran out")
	ErrLost         = errors.New("the steps were begun, but the report on them is gone")
)

// Visit is a page to open, and what to do there.
type Visit struct {
	URL        string `json:"url"` // from ParseURL
	Steps      []Step `json:"steps"`
	Width      int    `json:"width"`
	Height     int    `json:"height"`
	FullPage   bool   `json:"full_page"`
	Screenshot bool   `json:"screenshot"`
}

// secret reports whether the visit may hold a password or a token.
func (v Visit) secret() bool {
	return strings.ContainsAny(v.URL, "@?#") || slices.ContainsFunc(v.Steps, func(step Step) bool { return step.Action == Type })
}

type browseArgs struct {
	Visit       string        `sh:"visit"`
	Fingerprint string        `sh:"fingerprint"` // tells a repeat from another request with the same key
	Call        string        `sh:"call"`        // tells a resend of this call from a repeat of its request
	Driver      string        `sh:"driver"`
	Chromes     []string      `sh:"chromes"` // the first of these programs that the box has is used
	Wait        guest.Wait    `sh:"wait"`
	LeastTime   time.Duration `sh:"least_time"`
}

// Browse makes the visit, or returns the report of the one that was made with this key.
func Browse(ctx context.Context, shell guest.Shell, key string, visit Visit) (Report, error) {
	return browseWith(ctx, shell, key, visit, "google-chrome-stable", "google-chrome", "chromium", "chromium-browser", "chrome", "/opt/google/chrome/chrome")
}

func browseWith(ctx context.Context, shell guest.Shell, key string, visit Visit, chromes ...string) (Report, error) {
	visit.Steps = append([]Step{}, visit.Steps...) // a list, never null
	request, err := json.Marshal(visit)
	if err != nil {
		return Report{}, failure.Mark(failure.NotDone, err)
	}
	driver, err := packDriver()
	if err != nil {
		return Report{}, failure.Refuse("packing the driver: %w", err)
	}
	// The vendor keeps the command, so no hash in it may confirm a guess at a password: the fingerprint is too short
	// for that, and the payload is salted.
	args := browseArgs{
		Visit: guest.Hash([]byte(shell.BoxID + "\x00" + key))[:16], Fingerprint: guest.Hash(append([]byte(key), request...))[:4],
		Call: guest.NewToken(), Driver: driver, Chromes: chromes, Wait: guest.WaitFor(ctx, mostTime), LeastTime: leastTime,
	}
	salted := fmt.Appendf(nil, `{"salt":%q,%s`, guest.NewToken(), request[1:])
	program := guest.Program[browseArgs, answer]{Parts: []string{browseScript}}
	reply, err := program.AwaitWith(ctx, shell, args, guest.Payload{Data: salted, Secret: visit.secret()})

	// Every attempt meets these refusals, so none has done anything.
	for reason, known := range map[string]error{"no_chrome": ErrNoChrome, "no_python": ErrNoPython, "other_request": ErrOtherRequest} {
		if guest.Refused(err, reason) {
			return Report{}, failure.Mark(failure.NotDone, known)
		}
	}
	if guest.Refused(err, "browser_busy") {
		err = failure.Mark(failure.OutcomeOf(err), ErrBusy)
	}
	if err != nil {
		return Report{}, err
	}
	return reply.Answer.report(args.Visit)
}

// packDriver returns, in base64, an archive that Python runs as it is.
func packDriver() (string, error) {
	files, err := fs.Sub(driverFiles, "driver")
	if err != nil {
		return "", err
	}
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	err = errors.Join(archive.AddFS(files), archive.Close())
	return base64.StdEncoding.EncodeToString(packed.Bytes()), err
}
