package e2e

import (
	"strings"
	"testing"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox"
)

func TestContainerScenariosOverHTTP(t *testing.T) {
	t.Parallel()
	for _, sandbox := range []fakebox.Sandbox{fakebox.SandboxLandlock, fakebox.SandboxNamespaces, fakebox.SandboxContainer} {
		t.Run(string(sandbox), func(t *testing.T) {
			t.Parallel()
			_, s := startContainers(t, sandbox).serve(t)
			for name, scenario := range scenarios() {
				t.Run(name, func(t *testing.T) { scenario(t, s.in(t)) })
			}
			equal(t, "the guest is root", s.newBox().sh("id -u") == "0\n", false)
		})
	}
}

func TestContainerJobOutlivesItsServer(t *testing.T) {
	t.Parallel()
	c := startContainers(t, fakebox.SandboxLandlock)
	first, s := c.serve(t)
	handOverAJob(t, s, func() *session {
		docker(t, "kill", first.GetContainerID())
		equal(t, "the first server's exit code", strings.TrimSpace(docker(t, "wait", first.GetContainerID())), "137")
		_, second := c.serve(t)
		return second
	})
}
