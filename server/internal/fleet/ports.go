package fleet

import (
	"context"
	_ "embed"
	"encoding/hex"
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
)

//go:embed ports.sh
var portsScript string

// listener is what listens on a TCP port.
type listener struct{ listening, loopbackOnly bool }

// awaitPort waits until something listens on a port, or the wait runs out.
func awaitPort(ctx context.Context, shell guest.Shell, port int, wait time.Duration) (listener, error) {
	type portArgs struct {
		Port int        `sh:"port"`
		Wait guest.Wait `sh:"wait"`
	}
	type portAnswer struct {
		Listeners []struct {
			Address procAddress `sh:"address"`
		} `sh:"listener"`
	}
	program := guest.Program[portArgs, portAnswer]{Parts: []string{portsScript}, ReadOnly: true}
	reply, err := program.Await(ctx, shell, portArgs{Port: port, Wait: guest.WaitFor(ctx, wait)})
	var found listener
	for _, l := range reply.Answer.Listeners {
		found = listener{listening: true, loopbackOnly: l.Address.ip.IsLoopback() && (found.loopbackOnly || !found.listening)}
	}
	return found, err
}

// procAddress is an address from /proc/net/tcp, which prints it as little-endian 32-bit words.
type procAddress struct{ ip netip.Addr }

func (a *procAddress) UnmarshalText(text []byte) error {
	raw, err := hex.AppendDecode(nil, text)
	for word := range slices.Chunk(raw, 4) {
		slices.Reverse(word)
	}
	ip, ok := netip.AddrFromSlice(raw)
	if a.ip = ip.Unmap(); err != nil || !ok {
		return errors.New("not an address")
	}
	return nil
}
