package sandbox

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// dialTimeout is short because loopback answers at once unless the listener's queue is full.
const dialTimeout = 2 * time.Second

func (a *agent) dial(port int, loopback bool) (*os.File, error) {
	// On a shared network the port may be the host's or another box's, which a link must not publish.
	if (a.spec.Kind == Landlock || a.spec.HostNetwork) && !guestListens(port) {
		return nil, &Error{Errno: "ECONNREFUSED", Message: "nothing in the box listens on that port"}
	}
	// 127.0.0.2 stands for the machine's outside address: a listener on every
	// interface answers there, and one bound to localhost does not.
	hosts := []string{"127.0.0.2"}
	if loopback {
		hosts = []string{"::1", "127.0.0.1"}
	}
	var err error
	for _, host := range hosts {
		var conn net.Conn
		dialer := net.Dialer{Timeout: dialTimeout}
		if conn, err = dialer.Dial("tcp", net.JoinHostPort(host, strconv.Itoa(port))); err == nil {
			defer conn.Close()
			return conn.(*net.TCPConn).File()
		}
	}
	return nil, err
}

// guestListens reports whether the port has listeners and guest processes hold them all.
func guestListens(port int) bool {
	const localAddress, state, inode, listening = 1, 3, 9, "0A"
	held := map[string]bool{}
	for _, p := range guests() {
		fds, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.pid))
		for _, fd := range fds {
			target, _ := os.Readlink(fd)
			held[target] = true
		}
	}
	found := false
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, _ := os.ReadFile(table)
		for line := range strings.Lines(string(text)) {
			f := strings.Fields(line)
			if len(f) <= inode || f[state] != listening || !strings.HasSuffix(f[localAddress], fmt.Sprintf(":%04X", port)) {
				continue
			}
			if !held["socket:["+f[inode]+"]"] {
				return false
			}
			found = true
		}
	}
	return found
}
