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

var loopbackHosts = []string{"::1", "127.0.0.1"}

func (a *agent) dial(port int, loopback bool) (*os.File, error) {
	hosts := []string{ownIPv4}
	if !a.spec.ownNetwork() {
		// The port may be the host's or another box's, which a link must not publish.
		if !guestListens(port) {
			return nil, &Error{Errno: "ECONNREFUSED", Message: "nothing in the box listens on that port"}
		}
		// This stands for the machine's own address: a listener on every
		// interface answers there, and one bound to localhost does not.
		hosts = []string{"127.0.0.2"}
	}
	if loopback {
		hosts = loopbackHosts
	}
	conn, err := dialFirst(hosts, port)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.File()
}

func dialFirst(hosts []string, port int) (_ *net.TCPConn, err error) {
	for _, host := range hosts {
		var conn net.Conn
		dialer := net.Dialer{Timeout: dialTimeout}
		if conn, err = dialer.Dial("tcp", net.JoinHostPort(host, strconv.Itoa(port))); err == nil {
			return conn.(*net.TCPConn), nil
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
