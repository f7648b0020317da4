package jobs

import (
	"testing"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox/fakeboxtest"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
)

func newShell(t *testing.T) guest.Shell {
	t.Helper()
	fake := fakeboxtest.Start(t, fakebox.Options{APIKey: "test-key"})
	api, err := boxclient.New(boxclient.Config{APIKey: "test-key", BaseURL: fake.BoatURL()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(api.Close)
	box, err := api.Create(t.Context(), boxclient.CreateRequest{})
	if err != nil {
		t.Fatal(err)
	}
	return guest.Shell{API: api, BoxID: box.ID}
}

func TestGetGivesTheStartOfTheScript(t *testing.T) {
	shell := newShell(t)
	spec := Spec{ID: IDFor(shell.BoxID, "k"), Kind: KindJob, Script: "echo 語 and more", Cwd: "/"}
	if run, err := Launch(t.Context(), shell, spec, View{}); err != nil || run.Script != nil {
		t.Fatalf("the launch gave %q, %v", run.Script, err)
	}
	if run, err := Get(t.Context(), shell, spec.ID, View{ScriptBytes: 8}); err != nil || string(run.Script) != "echo 語" {
		t.Errorf("got %q, %v", run.Script, err)
	}
}
