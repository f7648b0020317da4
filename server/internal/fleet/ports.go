package fleet

import (
	"context"
	_ "embed"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
)

var (
	//go:embed http.sh
	httpScript string
	//go:embed ports.sh
	portsScript string
	//go:embed hostcheck.sh
	hostCheckScript string
)

// hostCheckWait covers the two requests of hostcheck.sh.
const hostCheckWait = 5 * time.Second

// listener is what listens on a TCP port.
type listener struct {
	app          netip.Addr // where a program in the box reaches the app; zero if there is none
	loopbackOnly bool
	relayOnly    bool // the vendor's relay is there, with no app behind it
}

type boundAddress struct {
	Address netip.Addr `sh:"address"`
	App     bool       `sh:"app"`
}

// awaitPort waits until an app listens on a port, or the wait runs out.
func awaitPort(ctx context.Context, shell guest.Shell, port int, wait time.Duration) (listener, error) {
	type portArgs struct {
		Port int        `sh:"port"`
		Wait guest.Wait `sh:"wait"`
	}
	type portAnswer struct {
		Bound []boundAddress `sh:"listener"`
	}
	program := guest.Program[portArgs, portAnswer]{Parts: []string{httpScript, portsScript}, ReadOnly: true}
	reply, err := program.Await(ctx, shell, portArgs{Port: port, Wait: guest.WaitFor(ctx, wait)})
	return listenerAt(reply.Answer.Bound), err
}

// listenerAt takes a listener on the box's own address, beside one on loopback, for the relay.
func listenerAt(bound []boundAddress) listener {
	var found listener
	for _, b := range bound {
		switch {
		case b.Address == netip.IPv4Unspecified():
			return listener{app: netip.AddrFrom4([4]byte{127, 0, 0, 1})}
		case b.Address == netip.IPv6Unspecified():
			return listener{app: netip.IPv6Loopback()}
		case b.Address.IsLoopback():
			found = listener{app: b.Address, loopbackOnly: true}
		case b.App && !found.loopbackOnly:
			found = listener{app: b.Address}
		}
	}
	found.relayOnly = len(bound) > 0 && !found.app.IsValid()
	return found
}

// ServerKind is a kind of web server, as told by its refusal.
type ServerKind string

// The servers whose refusal of a host name is recognized. Any other is "other".
const (
	Vite    ServerKind = "vite"
	Webpack ServerKind = "webpack"
	Django  ServerKind = "django"
)

// HostRefusal is an app that turns away the host name of its link.
type HostRefusal struct {
	Host   string
	Server ServerKind
}

// linkHost is the host name under which the vendor serves a port of the box with that name.
func linkHost(boxHost string, port int) string {
	subdomain, domain, _ := strings.Cut(boxHost, ".")
	return fmt.Sprintf("%s-%d.%s", subdomain, port, domain)
}

// checkHost asks the app for its front page under a host name. It returns nil unless it saw a refusal.
func checkHost(ctx context.Context, shell guest.Shell, app netip.Addr, port int, host string) *HostRefusal {
	type hostArgs struct {
		Address string `sh:"address"`
		Port    int    `sh:"port"`
		Host    string `sh:"host"`
	}
	type hostAnswer struct {
		Picky *struct {
			Server ServerKind `sh:"server"`
		} `sh:"picky"`
	}
	ctx, cancel := context.WithTimeout(ctx, guest.ClampWait(ctx, hostCheckWait))
	defer cancel()
	program := guest.Program[hostArgs, hostAnswer]{Parts: []string{httpScript, hostCheckScript}, ReadOnly: true}
	reply, err := program.Run(ctx, shell, hostArgs{Address: app.String(), Port: port, Host: host})
	if err != nil || reply.Answer.Picky == nil {
		return nil
	}
	return &HostRefusal{Host: host, Server: reply.Answer.Picky.Server}
}
