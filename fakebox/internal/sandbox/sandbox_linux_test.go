package sandbox_test

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox/internal/sandbox"
)

type guest struct {
	sandbox.Machine
	t *testing.T
}

// bootLazy starts a machine in namespaces, with its restore under way.
func bootLazy(t *testing.T, diskBytes int64) guest {
	t.Helper()
	host, err := sandbox.Open(t.Context(), sandbox.Config{Kinds: []sandbox.Kind{sandbox.Namespaces}, Parent: t.TempDir(), DiskBytes: diskBytes})
	if errors.Is(err, sandbox.ErrUnavailable) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	must(t, err)
	t.Cleanup(func() { must(t, host.Close()) })
	m, err := host.BootLazy(t.Context(), "box")
	must(t, err)
	t.Cleanup(func() { must(t, m.Halt()) })
	return guest{m, t}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// prints runs a script, in which `await CONDITION` waits for up to a minute.
func (g guest) prints(script, want string) {
	g.t.Helper()
	const prelude = `exec 2>&1; await() { until eval "$1"; do ((SECONDS < 60)) || exit; sleep 0.02; done; }; `
	p, err := g.Start(g.t.Context(), sandbox.Command{Script: prelude + script, Dir: sandbox.APIHome})
	must(g.t, err)
	defer p.Stdout.Close()
	defer p.Stderr.Close()
	output, err := io.ReadAll(p.Stdout)
	must(g.t, err)
	if got := strings.TrimSpace(string(output)); got != want {
		g.t.Errorf("%s\nprinted %q, want %q", script, got, want)
	}
}

func TestTheEndOfARestoreLosesLocksAndKeepsData(t *testing.T) {
	t.Parallel()
	for name, diskBytes := range map[string]int64{"plain": 0, "capped": 1 << 20} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var disk unix.Statfs_t
			must(t, unix.Statfs(os.TempDir(), &disk))
			if diskBytes == 0 && disk.Type == unix.OVERLAYFS_SUPER_MAGIC {
				t.Skip("the temporary directory is on an overlay, which cannot carry another")
			}
			g := bootLazy(t, diskBytes)
			const look = `awk '$1 == "ascii-lazyfs" { print $2 }' /proc/mounts; flock -n lock echo free || echo held`
			g.prints(`mkdir a; mv a b; (flock 9; echo before; await 'test -e go'; readlink /proc/self/cwd; touch done; sleep 600) 9>lock >log 2>&1 &
				await 'test -s log'; test -e go; `+look, "/home/user\nheld")

			must(t, g.FinishRestore(t.Context()))
			must(t, g.FinishRestore(t.Context()))
			g.prints(look, "/var/lib/ascii-lazy/retired/home\nfree")
			g.prints(`touch go; await 'test -e done'; cat log; ls -d b`, "before\n/var/lib/ascii-lazy/retired/home\nb")
			_, err := g.Disk().Stat("done")
			must(t, err)
		})
	}
}

func TestDotFoldersThatRootOwnsShutTheGuestOut(t *testing.T) {
	t.Parallel()
	g := bootLazy(t, 0)
	must(t, g.FinishRestore(t.Context()))
	g.prints("mkdir -p .open/in .shut/in work/.git; chmod 700 .shut", "")
	must(t, g.GiveDotFoldersToRoot())
	g.prints(`for d in .open .open/in .shut work/.git; do test -r $d && printf r; test -w $d && printf w; printf ,; done`, "r,r,,rw,")
	if os.Geteuid() == 0 {
		g.prints("stat -c %U .open/in .bashrc", "root\nuser")
	}
}

func TestARelayListensOnTheSamePortOfTheMachinesOwnAddress(t *testing.T) {
	t.Parallel()
	g := bootLazy(t, 0)
	const listeners = `awk '$2 ~ /:1F40$/ && $4 == "0A" { print $2 }' /proc/net/tcp | sort`
	const app, relay = "0100007F:1F40", "0F02000A:1F40"
	g.prints(`perl -MIO::Socket -e '$s = IO::Socket::INET->new(LocalAddr => "127.0.0.1:8000", Listen => 5);
		while ($c = $s->accept) { print $c "hello\n"; close $c }' >/dev/null 2>&1 &
		echo $! >pid; await 'grep -q `+app+` /proc/net/tcp'`, "")

	for range 2 {
		must(t, g.Relay(t.Context(), 8000, true))
		g.prints(listeners+"; cat </dev/tcp/10.0.2.15/8000", app+"\n"+relay+"\nhello")
	}
	g.prints(`kill $(<pid); await '! test -e /proc/$(<pid)'; `+listeners, relay)
	must(t, g.Relay(t.Context(), 8000, false))
	g.prints(listeners, "")
}
