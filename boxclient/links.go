package boxclient

import (
	"context"
	"net/url"
	"time"
)

// Desktop returns a secret link to a box's desktop over VNC, or "" while that is being set up: ask again.
// A public link needs no token. POST /sandboxes/{id}/desktop.
func (c *Client) Desktop(ctx context.Context, id string, public bool) (string, error) {
	body := struct {
		PublicAccess bool `json:"publicAccess,omitempty"`
	}{public}
	r := post(c.boxPath(id, "/desktop"), body, resendRepeatable)
	r.query = url.Values{"vnc": {"1"}}
	var a struct {
		envelope
		DesktopURL string `json:"desktopUrl"`
	}
	err := c.do(ctx, r, &a)
	return a.DesktopURL, err
}

// HostRequest asks for a link to a port.
type HostRequest struct {
	Port      int  `json:"port"`
	Public    bool `json:"public,omitempty"`    // the link needs no token
	Localhost bool `json:"localhost,omitempty"` // the service listens on loopback only; documented for Boat
}

// HostedPort is a link to a port.
type HostedPort struct {
	URL       string // a secret, unless Public
	Public    bool
	Localhost bool // the API confirmed that it forwards to loopback
}

type hostAnswer struct {
	envelope
	URL         string `json:"url"`
	Access      string `json:"access"`
	IsProtected *bool  `json:"isProtected"`
	Localhost   bool   `json:"localhost"`
}

func (a *hostAnswer) complete() bool { return a.OK && a.URL != "" }

// Host opens a box's port to the internet. POST /sandboxes/{id}/host.
func (c *Client) Host(ctx context.Context, id string, host HostRequest) (HostedPort, error) {
	var a hostAnswer
	if err := c.do(ctx, post(c.boxPath(id, "/host"), host, resendRepeatable), &a); err != nil {
		return HostedPort{}, err
	}
	public := host.Public || a.Access == "public" || (a.IsProtected != nil && !*a.IsProtected)
	return HostedPort{URL: a.URL, Public: public, Localhost: a.Localhost}, nil
}

// Download is a signed link to a file. Whoever has it can fetch the file until it expires.
type Download struct {
	URL       string
	ExpiresAt time.Time
}

type downloadAnswer struct {
	envelope
	URL       string    `json:"url"`
	ExpiresAt timestamp `json:"expiresAt"`
}

func (a *downloadAnswer) complete() bool { return a.OK && a.URL != "" }

// DownloadURL signs a link to a file of any size. Boat only. POST /sandboxes/{id}/files/download-url.
func (c *Client) DownloadURL(ctx context.Context, id, path string) (Download, error) {
	if c.config.Dialect == DialectBox {
		return Download{}, ErrBoatOnly
	}
	body := struct {
		Path string `json:"path"`
	}{path}
	var a downloadAnswer
	if err := c.do(ctx, post(c.boxPath(id, "/files/download-url"), body, resendRepeatable), &a); err != nil {
		return Download{}, err
	}
	return Download{URL: a.URL, ExpiresAt: a.ExpiresAt.time()}, nil
}
