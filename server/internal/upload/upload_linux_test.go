package upload_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox/fakeboxtest"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/upload"
)

// serveEndlessly answers one request with a body that has no length and no end, and prints its port.
const serveEndlessly = `setsid -f python3 -c '
import socket
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1], flush=True)
client, _ = server.accept()
client.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
while True: client.sendall(bytes(65536))
' >port 2>/dev/null; until [ -s port ]; do sleep 0.01; done; cat port`

func TestAFileOfNoStatedLengthStopsAtTheLimit(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs curl and Python")
	}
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
	sh := func(command string) string {
		result, err := api.Run(t.Context(), box.ID, boxclient.Command{Text: command, TimeoutSeconds: 60})
		if err != nil {
			t.Fatal(err)
		}
		return strings.TrimSpace(result.Stdout)
	}
	request := upload.Request{Link: "http://127.0.0.1:" + sh(serveEndlessly), Path: "big", MaxBytes: 1 << 20, Wait: time.Minute}
	_, err = upload.Start(t.Context(), guest.Shell{API: api, BoxID: box.ID}, request)
	if failed, ok := errors.AsType[*upload.Error](err); !ok || failed.Problem != upload.TooLarge {
		t.Errorf("got %v", err)
	}
	if left := sh("find . -size +500k -o -name big"); left != "" {
		t.Errorf("%s was left", left)
	}
}
