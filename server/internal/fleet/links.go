package fleet

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/files"
)

const desktopWait = 40 * time.Second

// The failures of a link under RefusePublicURLs.
var (
	ErrPublicRefused = errors.New("the operator has set BOX_MCP_ALLOW_PUBLIC_URLS to false")
	ErrStillPublic   = errors.New("the port was made public earlier and still is")
)

func (l Limits) checkPublic(public bool) error {
	if public && l.RefusePublicURLs {
		return failure.Refuse("%w", ErrPublicRefused).WithNext("Call again without public_access, for a link with a token.")
	}
	return nil
}

// OpenDesktop returns the link to a box's desktop, or "" while that is still being set up.
func (f *Fleet) OpenDesktop(ctx context.Context, boxID string, public bool) (string, error) {
	if err := f.Limits.checkPublic(public); err != nil {
		return "", err
	}
	url, err := f.API.Desktop(ctx, boxID, public)
	pending := func() bool { return (url == "" && err == nil) || failure.APICode(err) == "desktop_not_ready" }
	if pending() {
		err = poll(ctx, desktopWait, func(ctx context.Context) (bool, error) {
			url, err = f.API.Desktop(ctx, boxID, public)
			return !pending(), err
		})
	}
	if pending() {
		return "", nil
	}
	return url, failure.FromAPI(err)
}

// Exposed is a port that is open to the internet.
type Exposed struct {
	URL         string
	Public      bool
	Listening   bool
	Unreachable bool // the server listens on loopback only, which the legacy API cannot reach
}

// ExposePort waits for a listener on a port, and opens the port whether or not one comes.
func (f *Fleet) ExposePort(ctx context.Context, boxID string, port int, public bool, wait time.Duration) (Exposed, error) {
	if err := f.Limits.checkPublic(public); err != nil {
		return Exposed{}, err
	}
	listener, err := awaitPort(ctx, f.Shell(boxID), port, wait)
	if err != nil {
		return Exposed{}, err
	}
	request := boxclient.HostRequest{Port: port, Public: public, Localhost: listener.loopbackOnly}
	hosted, err := f.API.Host(ctx, boxID, request)
	if request.Localhost && f.legacy() && failure.APIStatus(err) == http.StatusBadRequest {
		request.Localhost = false // the legacy API does not document the field
		hosted, err = f.API.Host(ctx, boxID, request)
	}
	if err != nil {
		return Exposed{}, failure.FromAPI(err)
	}
	if hosted.Public && f.Limits.RefusePublicURLs {
		return Exposed{}, failure.Mark(failure.PartlyDone, ErrStillPublic)
	}
	return Exposed{
		URL: hosted.URL, Public: hosted.Public, Listening: listener.listening,
		Unreachable: listener.loopbackOnly && !hosted.Localhost && f.legacy(),
	}, nil
}

// Download is a link to a file.
type Download struct {
	URL       string
	Size      int64
	ExpiresAt time.Time
}

// DownloadLink returns an expiring link to a file.
func (f *Fleet) DownloadLink(ctx context.Context, boxID string, path files.Path) (Download, error) {
	if f.legacy() {
		return Download{}, failure.Mark(failure.NotDone, boxclient.ErrBoatOnly)
	}
	// The API may sign a link to anything, and the user would be the one to find it broken.
	size, err := files.Size(ctx, f.Shell(boxID), path)
	if err != nil {
		return Download{}, err
	}
	signed, err := f.API.DownloadURL(ctx, boxID, string(path))
	return Download{URL: signed.URL, Size: size, ExpiresAt: signed.ExpiresAt}, failure.FromAPI(err)
}
