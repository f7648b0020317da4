package main

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox/fakeboxtest"
)

const asProgram = "RUN_AS_FAKEBOX=1"

func TestMain(m *testing.M) {
	if slices.Contains(os.Environ(), asProgram) {
		main()
		return
	}
	m.Run()
}

func TestGuestsEndWithTheProgramHoweverItEnds(t *testing.T) {
	for _, sandbox := range []fakebox.Sandbox{fakebox.SandboxNamespaces, fakebox.SandboxLandlock} {
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
			t.Run(string(sandbox)+"/"+signal.String(), func(t *testing.T) {
				dir, mark := t.TempDir(), rand.Text()
				startAndClose := func() {
					if err := fakeboxtest.Start(t, fakebox.Options{Sandbox: sandbox, Dir: dir}).Close(); err != nil {
						t.Fatal(err)
					}
				}
				startAndClose() // skips where this sandbox does not work
				program, url := startProgram(t, "FAKEBOX_SANDBOX="+string(sandbox), "FAKEBOX_DIR="+dir)
				healthcheck := func() error {
					return run(t.Context(), []string{"healthcheck"}, []string{"FAKEBOX_ADDR=" + strings.TrimPrefix(url, "http://")}, io.Discard)
				}
				startAndClose() // must leave a living fakebox's directory alone
				id := post(t, url+"/api/v1/sandboxes", "")
				post(t, url+"/api/v1/sandboxes/"+id+"/commands", `{"command":"setsid -f bash -c 'sleep 600; :' `+mark+` >/dev/null 2>&1"}`)
				awaitProcess(t, mark, true)
				if err := healthcheck(); err != nil {
					t.Errorf("healthcheck: %v", err)
				}

				if err := program.Process.Signal(signal); err != nil {
					t.Fatal(err)
				}
				if err := program.Wait(); signal == syscall.SIGTERM && err != nil {
					t.Errorf("exit: %v", err)
				}
				awaitProcess(t, mark, false)
				if healthcheck() == nil {
					t.Error("healthcheck passed with nothing running")
				}
				if signal == syscall.SIGKILL {
					startAndClose() // removes what the killed one left
				}
				if left, _ := os.ReadDir(dir); len(left) > 0 {
					t.Errorf("left %v", left)
				}
			})
		}
	}
}

func startProgram(t *testing.T, settings ...string) (*exec.Cmd, string) {
	t.Helper()
	program := exec.CommandContext(t.Context(), "/proc/self/exe")
	program.Env, program.Stderr = append([]string{asProgram, "FAKEBOX_ADDR=127.0.0.1:0", "GORACE=atexit_sleep_ms=0"}, settings...), os.Stderr
	out, err := program.StdoutPipe()
	if err == nil {
		err = program.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(out).ReadString('\n')
	url, ok := strings.CutPrefix(strings.TrimSpace(line), "fakebox is listening on ")
	if !ok {
		t.Fatalf("it printed %q", line)
	}
	return program, url
}

// post returns the id of the box in the answer, if there is one.
func post(t *testing.T, url, body string) string {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer box_fake")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var answer struct {
		OK      bool
		Message string
		Sandbox struct{ ID string }
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || !answer.OK {
		t.Fatalf("%s: %v %s", url, err, answer.Message)
	}
	return answer.Sandbox.ID
}

func awaitProcess(t *testing.T, mark string, want bool) {
	t.Helper()
	marked := func(path string) bool {
		line, _ := os.ReadFile(path)
		return bytes.Contains(line, []byte(mark))
	}
	for end := time.Now().Add(time.Minute); time.Now().Before(end); time.Sleep(5 * time.Millisecond) {
		if paths, _ := filepath.Glob("/proc/[0-9]*/cmdline"); slices.ContainsFunc(paths, marked) == want {
			return
		}
	}
	t.Fatalf("the guest's process being alive never became %t", want)
}
