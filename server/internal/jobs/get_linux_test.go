package jobs_test

import (
	"testing"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox/fakeboxtest"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/jobs"
)

func TestGetGivesTheStartOfTheScript(t *testing.T) {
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
	shell, spec := guest.Shell{API: api, BoxID: box.ID}, jobs.Spec{ID: jobs.IDFor(box.ID, "k"), Kind: jobs.KindJob, Script: "echo 語 and more", Cwd: "/"}
	if run, err := jobs.Launch(t.Context(), shell, spec, jobs.View{}); err != nil || run.Script != nil {
		t.Fatalf("the launch gave %q, %v", run.Script, err)
	}
	if run, err := jobs.Get(t.Context(), shell, spec.ID, jobs.View{ScriptBytes: 8}); err != nil || string(run.Script) != "echo 語" {
		t.Errorf("got %q, %v", run.Script, err)
	}
}
