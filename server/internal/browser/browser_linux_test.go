package browser

import (
	"errors"
	"strings"
	"testing"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox/fakeboxtest"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
)

func TestABoxWithoutAWorkingChrome(t *testing.T) {
	fake := fakeboxtest.Start(t, fakebox.Options{APIKey: "test-key"})
	api, err := boxclient.New(boxclient.Config{APIKey: "test-key", BaseURL: fake.BoatURL()})
	if err != nil {
		t.Fatal(err)
	}
	defer api.Close()
	box, err := api.Create(t.Context(), boxclient.CreateRequest{})
	if err != nil {
		t.Fatal(err)
	}
	shell, visit := guest.Shell{API: api, BoxID: box.ID}, Visit{URL: "~/page.html"}
	if _, err = browseWith(t.Context(), shell, "key", visit, "no-such-chrome"); !errors.Is(err, ErrNoChrome) || failure.OutcomeOf(err) != failure.NotDone {
		t.Errorf("with none: %v", err)
	}
	if testing.Short() {
		return // the rest needs Python
	}
	// Each of these refuses Chrome's flags. That the second is tried shows that the first did not use up the key.
	for _, program := range []string{"cat", "sleep"} {
		_, err = browseWith(t.Context(), shell, "key", visit, "no-such-chrome", program)
		if failed, ok := errors.AsType[*StartError](err); !ok || !strings.Contains(failed.Log, program) || failure.OutcomeOf(err) != failure.NotDone {
			t.Errorf("with %s: %#v", program, errors.Unwrap(err))
		}
	}
}
