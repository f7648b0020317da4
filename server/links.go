package server

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/files"
)

func (s *Server) linkTools() []tool {
	return []tool{
		newTool(spec{
			name: "box_open_desktop", title: "Open the desktop", effect: writes, invoking: "Opening the desktop…", invoked: "Opened the desktop",
			description: "Get a secret link with which the user can see and control a box's desktop in a browser. With public_access it needs no token, so anyone who finds it has control.",
		}, s.openDesktop),
		newTool(spec{
			name: "box_expose_port", title: "Expose a port", effect: writes, invoking: "Exposing the port…", invoked: "Exposed the port",
			description: "Wait for a web server to listen on a box's port, open it to the internet, and return a secret link for the user. With public_access the link needs no token.",
		}, s.exposePort),
		newTool(spec{
			name: "box_download_file", title: "Get a download link", effect: writes, invoking: "Making a download link…", invoked: "Made a download link",
			description: "Get a secret, expiring link with which the user can download a file of any size. Pack a folder with tar first.",
		}, s.downloadFile),
	}
}

const (
	secretLinkNote = "This link is a secret: give it to the user only, and do not log, store or share it."
	publicLinkNote = "This link needs no token, so anyone who has it can get in: give it to the user only, and do not log, store or share it."
	desktopWait    = 40 * time.Second
	repeatIsSafe   = "The link may have been made. Call again; that is safe."
)

// link is embedded in the results that hold a secret link.
type link struct {
	URL string `json:"url" secret:"link"`
	noted
}

func (l *link) details() string { return l.URL }

func (l *link) set(url string, public bool) {
	l.URL = url
	if public {
		l.addNote(publicLinkNote)
	} else {
		l.addNote(secretLinkNote)
	}
}

type desktopArgs struct {
	onBox
	PublicAccess bool `json:"public_access" default:"false"`
}

type desktopResult struct{ link }

func (r *desktopResult) summary() string {
	if r.URL == "" {
		return "the desktop is not ready yet"
	}
	return "the desktop link is ready"
}

func (s *Server) openDesktop(ctx context.Context, args desktopArgs) (*desktopResult, error) {
	if err := s.config.Limits.checkPublic(args.PublicAccess); err != nil {
		return nil, err
	}
	url, err := s.api.Desktop(ctx, args.BoxID, args.PublicAccess)
	pending := func() bool { return (url == "" && err == nil) || apiCode(err) == "desktop_not_ready" }
	if pending() {
		err = poll(ctx, desktopWait, func(ctx context.Context) (bool, error) {
			url, err = s.api.Desktop(ctx, args.BoxID, args.PublicAccess)
			return !pending(), err
		})
	}
	r := &desktopResult{}
	switch {
	case pending():
		r.addNote("The desktop is still being set up, so url is empty. Call box_open_desktop again.")
	case err != nil:
		return nil, ifUncertain(err, repeatIsSafe)
	default:
		r.set(url, args.PublicAccess)
	}
	return r, nil
}

type exposePortArgs struct {
	onBox
	Port         int  `json:"port" arg:"required" min:"1" max:"65535"`
	PublicAccess bool `json:"public_access" default:"false"`
	WaitSeconds  int  `json:"wait_seconds" default:"20" min:"0"`
}

type exposePortResult struct {
	Port      int  `json:"port"`
	Listening bool `json:"listening"`
	link
}

func (r *exposePortResult) summary() string {
	if r.Listening {
		return fmt.Sprintf("port %d is exposed and listening", r.Port)
	}
	return fmt.Sprintf("port %d is exposed, but nothing listens on it yet", r.Port)
}

func (s *Server) exposePort(ctx context.Context, args exposePortArgs) (*exposePortResult, error) {
	if err := s.config.Limits.checkPublic(args.PublicAccess); err != nil {
		return nil, err
	}
	listener, err := s.shell(args.BoxID).AwaitPort(ctx, args.Port, seconds(args.WaitSeconds))
	if err != nil {
		return nil, err
	}
	request := boxclient.HostRequest{Port: args.Port, Public: args.PublicAccess, Localhost: listener.LoopbackOnly}
	hosted, err := s.api.Host(ctx, args.BoxID, request)
	if request.Localhost && s.api.Dialect() == boxclient.DialectBox && apiStatus(err) == http.StatusBadRequest {
		request.Localhost = false // the legacy API does not document the field
		hosted, err = s.api.Host(ctx, args.BoxID, request)
	}
	if err != nil {
		return nil, ifUncertain(err, repeatIsSafe)
	}
	if hosted.Public && s.config.Limits.RefusePublicURLs {
		return nil, stated("port %d was made public earlier and still is, and the operator has set BOX_MCP_ALLOW_PUBLIC_URLS to false. "+
			"Run `host hide %[1]d` in the box, or serve on another port", args.Port)
	}

	r := &exposePortResult{Port: args.Port, Listening: listener.Listening}
	r.set(hosted.URL, hosted.Public)
	switch {
	case !listener.Listening:
		r.addNote("Nothing listens on the port yet. Check the server's job with box_job_status, then call box_expose_port again.")
	case listener.LoopbackOnly && !hosted.Localhost && s.api.Dialect() == boxclient.DialectBox:
		r.addNote("The server listens on loopback only, which the legacy API cannot reach, so the link does not work yet. Restart the server on 0.0.0.0; the link stays the same.")
	}
	return r, nil
}

type downloadResult struct {
	Path      string     `json:"path"`
	Size      int64      `json:"size"`
	ExpiresAt *time.Time `json:"expires_at"`
	link
}

func (r *downloadResult) summary() string {
	text := fmt.Sprintf("a download link for %s (%d bytes)", r.Path, r.Size)
	if r.ExpiresAt != nil {
		text += ", until " + r.ExpiresAt.Format(time.RFC3339)
	}
	return text
}

func (s *Server) downloadFile(ctx context.Context, args onFile) (*downloadResult, error) {
	path, err := files.ParsePath(args.Path)
	if err != nil {
		return nil, err
	}
	if s.api.Dialect() == boxclient.DialectBox {
		return nil, boxclient.ErrBoatOnly
	}
	// The API may sign a link to anything, and the user would be the one to find it broken.
	size, err := files.Size(ctx, s.shell(args.BoxID), path)
	if err != nil {
		return nil, err
	}
	download, err := s.api.DownloadURL(ctx, args.BoxID, string(path))
	if err != nil {
		return nil, ifUncertain(err, repeatIsSafe)
	}
	r := &downloadResult{Path: string(path), Size: size, ExpiresAt: optionalTime(download.ExpiresAt)}
	r.set(download.URL, false)
	return r, nil
}
