package fakebox_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox"
)

func benchmarkEachSandbox(b *testing.B, run func(*testing.B, client)) {
	b.Helper()
	for _, sandbox := range []fakebox.Sandbox{fakebox.SandboxNamespaces, fakebox.SandboxLandlock} {
		b.Run(string(sandbox), func(b *testing.B) {
			dir := openDir(b)
			c := start(b, fakebox.Options{Sandbox: sandbox, Dir: dir})
			run(b, c)
			equal(b, "Close", c.Close(), nil)
			left, _ := os.ReadDir(dir)
			equal(b, "the directories left", len(left), 0)
			equal(b, "the processes left", len(children()), 0)
		})
	}
}

func BenchmarkCreateToFirstResult(b *testing.B) {
	benchmarkEachSandbox(b, func(b *testing.B, c client) {
		b.Helper()
		for b.Loop() {
			fresh := box{c, c.do("POST /¶", "").want(202).at("§.id")}
			fresh.sh("true")
			b.StopTimer()
			fresh.do("DELETE", "", "X-Ascii-Confirm-Delete", fresh.id).want(202)
			b.StartTimer()
		}
	})
}

func BenchmarkTrivialCommand(b *testing.B) {
	benchmarkEachSandbox(b, func(b *testing.B, c client) {
		b.Helper()
		running := c.create("")
		for b.Loop() {
			running.sh("true")
		}
	})
}

// BenchmarkHundredBoxes reports the memory of fakebox and its agents: with
// shared pages divided among them (PSS), and counted in full for each (RSS).
func BenchmarkHundredBoxes(b *testing.B) {
	benchmarkEachSandbox(b, func(b *testing.B, c client) {
		b.Helper()
		for b.Loop() {
			equal(b, "Reset", c.Reset(), nil)
			for range 100 {
				c.create("").sh("true")
			}
		}
		for _, measure := range []string{"Pss", "Rss"} {
			kilobytes := 0
			for _, process := range append(children(), "/proc/self") {
				kilobytes += procField(process+"/smaps_rollup", measure)
			}
			b.ReportMetric(float64(kilobytes)/1024, measure+"-MiB")
		}
	})
}

// children returns the /proc directories of this process's children.
func children() (dirs []string) {
	all, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range all {
		if procField(dir+"/status", "PPid") == os.Getpid() {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func procField(path, name string) (n int) {
	text, _ := os.ReadFile(path)
	_, rest, _ := strings.Cut(string(text), "\n"+name+":")
	_, _ = fmt.Sscan(rest, &n) // 0 for a process that has gone
	return n
}
