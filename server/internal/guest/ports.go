package guest

import (
	"context"
	_ "embed"
	"encoding/hex"
	"net/netip"
	"slices"
	"time"
)

//go:embed ports.sh
var portsScript string

// Listener is what listens on a TCP port.
type Listener struct {
	Listening    bool
	LoopbackOnly bool
}

// AwaitPort waits until something listens on a port, or the wait runs out.
func (s Shell) AwaitPort(ctx context.Context, port int, wait time.Duration) (Listener, error) {
	until := time.Now().Add(Fit(ctx, wait))
	answer, err := s.Await(ctx, Script{portsScript}, func() []Word {
		return []Word{Int(port), Millis(time.Until(until))}
	})
	addresses := answer.Lines("address")
	if err != nil || len(addresses) == 0 {
		return Listener{}, Harmless(err)
	}
	reachable := slices.ContainsFunc(addresses, func(l Line) bool { return !parseProcAddress(l.String(0)).IsLoopback() })
	return Listener{Listening: true, LoopbackOnly: !reachable}, nil
}

// parseProcAddress reads an address from /proc/net/tcp, which prints it as little-endian 32-bit words.
func parseProcAddress(text string) netip.Addr {
	raw, _ := hex.DecodeString(text)
	for word := range slices.Chunk(raw, 4) {
		slices.Reverse(word)
	}
	addr, _ := netip.AddrFromSlice(raw)
	return addr.Unmap()
}
