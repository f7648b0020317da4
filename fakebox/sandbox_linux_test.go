package fakebox_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox"
)

// hostProcesses counts the host's live processes whose command line holds the text.
func hostProcesses(text string) (n int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if line, _ := os.ReadFile(path); bytes.Contains(line, []byte(text)) {
			n++
		}
	}
	return n
}

// openDir returns a directory that any user may enter, so that only the sandbox keeps a guest out.
func openDir(tb testing.TB) string {
	tb.Helper()
	dir := tb.TempDir()
	for _, path := range []string{dir, filepath.Dir(dir)} {
		if err := os.Chmod(path, 0o777); err != nil {
			tb.Fatal(err)
		}
	}
	return dir
}

func TestSandboxKeepsAGuestFromTheHostAndOtherBoxes(t *testing.T) {
	home, dir := openDir(t), openDir(t)
	t.Setenv("HOME", home)
	t.Setenv("HOST_ONLY", "host-only")
	private := filepath.Join(home, "private")
	if err := os.WriteFile(private, []byte("host-only"), 0o644); err != nil {
		t.Fatal(err)
	}
	inEachSandbox(t, fakebox.Options{Dir: dir}, func(c client) {
		b, other := c.create(""), c.create("")
		other.sh("echo host-only > note")
		notes, _ := filepath.Glob(filepath.Join(dir, "*", other.id, "home", "note"))
		if len(notes) != 1 {
			c.t.Fatalf("found the other box's note at %q", notes)
		}
		for _, script := range []string{
			"cat " + private, "cat " + notes[0], "touch " + home + "/new", "printenv HOST_ONLY", "ls " + home,
			fmt.Sprintf("cat /proc/%d/environ", os.Getpid()),
		} {
			b.command(script).want(200, "success=false")
		}
		b.prints("grep -E '^Cap(Prm|Eff|Amb)' /proc/self/status | cut -f2 | sort -u", "0000000000000000")

		b.sh("ln -s " + private + " file; ln -s " + home + " dir; ln -s /etc/passwd system")
		for _, line := range []string{"GET /files?path=file", "GET /artifacts?path=dir/private", "GET /files/list?path=dir", "GET /files/info?path=dir/private"} {
			b.do(line, "").want(400, "code=sandbox_direct_failed")
		}
		b.do("GET /files?path=system", "").want(400, "code=sandbox_direct_failed", "message~outside")
		b.write("dir/new", "") // with namespaces, the target may be a path in the guest's own /tmp
		onHost, _ := os.ReadDir(home)
		equal(c.t, "the files in the host's home", len(onHost), 1)
		b.write("/tmp/t", "tmp").want(200)
		b.prints(`cat "${TMPDIR:-/tmp}/t"`, "tmp")
	})
}

func TestSandboxEndsEveryProcessAtAStopAndLeavesNothingAtClose(t *testing.T) {
	dir := filepath.Join(openDir(t), "with space")
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	inEachSandbox(t, fakebox.Options{Dir: dir}, func(c client) {
		b := c.create("")
		for _, end := range []func(){b.stop, func() { equal(c.t, "Close", c.Close(), nil) }} {
			b.do("POST /resume", "")
			mark := rand.Text()
			b.sh(`mkdir -p shut/in; chmod 500 shut; (trap '' TERM HUP; setsid -f env -i bash -c 'sleep 600; :' ` + mark + `) >/dev/null 2>&1`)
			eventually(c.t, "the child shows", func() bool { return hostProcesses(mark) > 0 })
			end()
			equal(c.t, "the processes left", hostProcesses(mark), 0)
		}
		left, _ := os.ReadDir(dir)
		equal(c.t, "the directories left", len(left), 0)
		mounts, _ := os.ReadFile("/proc/self/mounts")
		equal(c.t, "a mount being left", bytes.Contains(mounts, []byte(filepath.Dir(dir))), false)
	})
}

func TestSandboxGivesAGuestWhatShellsExpect(t *testing.T) {
	t.Parallel()
	inEachSandbox(t, fakebox.Options{}, func(c client) {
		b := c.create("")
		b.prints("grep -E '^Sig(Ign|Blk)' /proc/self/status | cut -f2 | sort -u", "0000000000000000")
		b.prints("echo a | cat /dev/stdin <(echo b) > /dev/stdout; head -qc1 /dev/zero /dev/urandom | wc -c; echo c | awk 1", "a\nb\n2\nc")
		b.prints(`tr '\0' '\n' < /proc/$$/environ | grep ^USER=; test -r /proc/net/tcp`, "USER=user")
		b.sh("orphan=$(sleep 0.01 >/dev/null & echo $!); while test -e /proc/$orphan; do sleep 0.01; done")
		b.sh(`f=$(mktemp); mkdir d; mv "$f" d/f; mv d/f .`)
	})
}

func TestSandboxSnapshotsKeepModesTimesLinksAndHoles(t *testing.T) {
	t.Parallel()
	inEachSandbox(t, fakebox.Options{}, func(c client) {
		b := c.create("")
		const describe = `stat -c '%n %a %Y %s %U' run shut unreadable sparse $'odd\n\xff'; readlink link; tail -c3 sparse`
		before := b.sh(`mkdir shut; echo in > shut/f; echo x > run; touch unreadable $'odd\n\xff'; mkfifo fifo; ln -s /nowhere link
			truncate -s 20G sparse; printf end >> sparse; touch -d 2001-02-03 run shut; chmod 751 run; chmod 0 shut unreadable; ` + describe)
		b.stop()
		b.resume()
		b.prints(describe, before)
		b.prints("chmod 700 shut; cat shut/f; test ! -e fifo && test $(du -k sparse | cut -f1) -lt 1024", "in")
	})
}

func TestSandboxNamespacesGiveEachBootItsOwnIdentityAndNetwork(t *testing.T) {
	t.Parallel()
	b := start(t, fakebox.Options{Sandbox: fakebox.SandboxNamespaces}).create("")
	b.prints("id -un; id -u; pwd; kill 1 2>/dev/null; test ! -w /usr -a ! -w /etc -a ! -e /etc/shadow", "user\n1000\n/home/user")
	const identity = "cat /proc/sys/kernel/random/boot_id /etc/machine-id; uname -n"
	before := strings.Fields(b.sh(identity))
	b.stop()
	b.resume()
	for i, after := range strings.Fields(b.sh(identity)) {
		equal(t, after+" lasting", after == before[i], false)
	}

	onHost := httptest.NewServer(http.NotFoundHandler())
	defer onHost.Close()
	connect := ": < /dev/tcp/" + strings.Replace(onHost.Listener.Addr().String(), ":", "/", 1)
	b.command(connect).want(200, "success=false", "stderr~refused")
	start(t, fakebox.Options{Sandbox: fakebox.SandboxNamespaces, Network: fakebox.NetworkHost}).create("").sh(connect)
}

func TestSandboxDiskReallyFills(t *testing.T) {
	t.Parallel()
	b := start(t, fakebox.Options{DiskBytes: 1 << 20}).create("")
	b.command("echo kept > a; cat /dev/zero > fill").want(200, "stderr~No space left on device")
	b.write("more", "x").want(400, "message~ENOSPC: ")
	b.stop()
	b.resume()
	b.prints("rm fill; echo again >> a; cat a", "kept\nagain")
}

func TestTheSandboxTestsPassForAnOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("this run is already an ordinary user's")
	}
	t.Parallel()
	program, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		t.Fatal(err)
	}
	dir := openDir(t)
	// Held so that no parallel fork inherits the file while it is open for writing, which would make it busy.
	syscall.ForkLock.RLock()
	err = os.WriteFile(dir+"/test", program, 0o755)
	syscall.ForkLock.RUnlock()
	if err != nil {
		t.Fatal(err)
	}
	run := exec.CommandContext(t.Context(), dir+"/test", "-test.run=^TestSandbox")
	run.Dir, run.Env = dir, []string{"CI=" + os.Getenv("CI"), "TMPDIR=" + dir, "GOCOVERDIR=" + dir}
	run.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 12345, Gid: 12345}}
	if output, err := run.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
