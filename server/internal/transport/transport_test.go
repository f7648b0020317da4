package transport_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/redact"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/transport"
)

const token = "token-0123456789abcdef"

func newServer(httpToken string) *transport.Server {
	config := transport.Config{
		CallBudget: time.Minute, MaxCalls: 4, Log: slog.New(slog.DiscardHandler), Redactor: redact.New(token), CancelCalls: func() {},
		HTTPToken: httpToken, AllowedHosts: []string{"mine.example"},
	}
	return transport.New(config, transport.Offer{Version: "1", Instructions: "Be kind.", Register: func(server *mcp.Server) {
		for name, run := range map[string]func() error{
			"greet": func() error { return nil },
			"panic": func() error { panic(token) },
			"leak":  func() error { return errors.New("refused " + token) },
		} {
			tool := &mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}
			server.AddTool(tool, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "hello"}}}, run()
			})
		}
	}})
}

func call(id, tool string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":"tools/call","params":{"name":%q}}`, id, tool)
}

func initialize(id, version string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":"initialize","params":{"protocolVersion":%q}}`, id, version)
}

func TestStdio(t *testing.T) {
	type replies map[string][]string // by id, a part of each reply
	for name, c := range map[string]struct {
		lines []string
		want  replies
	}{
		"no handshake": {[]string{call("1", "greet")}, replies{"1": {"hello"}}},
		"many handshakes": {
			[]string{initialize("1", "2025-03-26"), `{"jsonrpc":"2.0","method":"notifications/initialized"}`, initialize("2", "1999-01-01"), initialize("3", "2025-11-25")},
			replies{"1": {`"protocolVersion":"2025-03-26"`}, "2": {`"protocolVersion":"2025-11-25"`}, "3": {"Be kind."}},
		},
		"ids as they were written": {
			[]string{call(`"a"`, "greet"), call(`"a"`, "greet"), call("9007199254740993", "greet")},
			replies{`"a"`: {"hello", "hello"}, "9007199254740993": {"hello"}},
		},
		"bad lines": {
			[]string{"not JSON", "", `{"jsonrpc":"2.0","id":1}`, `{"id":2,"method":`, call("3", "greet")},
			replies{"1": {"must have a method"}, "2": {"not one valid JSON object"}, "3": {"hello"}},
		},
		"a panic":              {[]string{call("1", "panic"), call("2", "greet")}, replies{"1": {"internal error"}, "2": {"hello"}}},
		"a secret in an error": {[]string{call("1", "leak")}, replies{"1": {"refused"}}},
	} {
		t.Run(name, func(t *testing.T) {
			var out strings.Builder
			if err := newServer("").RunStdio(t.Context(), strings.NewReader(strings.Join(c.lines, "\n")), &out); err != nil {
				t.Fatal(err)
			}
			for line := range strings.Lines(out.String()) {
				var reply struct{ ID json.RawMessage }
				err := json.Unmarshal([]byte(line), &reply)
				due := c.want[string(reply.ID)]
				if err != nil || len(due) == 0 || !strings.Contains(line, due[0]) || strings.Contains(line, token) {
					t.Fatalf("got %s, want %q and no secret", line, due)
				}
				c.want[string(reply.ID)] = due[1:]
			}
			for id, due := range c.want {
				if len(due) > 0 {
					t.Errorf("no reply %q to id %s", due, id)
				}
			}
		})
	}
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

// everyInterface listens on loopback and says that it does not.
type everyInterface struct{ net.Listener }

func (everyInterface) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero} }

func TestHTTPOffLoopbackNeedsAToken(t *testing.T) {
	if err := newServer("").RunHTTP(t.Context(), everyInterface{listen(t)}); !errors.Is(err, transport.ErrTokenRequired) {
		t.Errorf("got %v", err)
	}
}

func TestHTTP(t *testing.T) {
	for name, c := range map[string]struct {
		offLoopback         bool
		path, header, value string
		status              int
		want                string
	}{
		"no handshake":             {path: "/mcp", status: 200, want: "hello"},
		"a wrong token":            {path: "/mcp", header: "Authorization", value: "Bearer other", status: 401, want: "MCP_HTTP_TOKEN"},
		"another scheme":           {path: "/mcp", header: "Authorization", value: "Basic " + token, status: 401, want: `"jsonrpc":"2.0"`},
		"another origin":           {path: "/mcp", header: "Origin", value: "https://other.example", status: 403, want: "another origin"},
		"an allowed host":          {path: "/mcp", header: "Host", value: "Mine.Example:80", status: 200, want: "hello"},
		"a service name":           {path: "/mcp", header: "Host", value: "server", status: 403, want: "MCP_ALLOWED_HOSTS"},
		"the same, off loopback":   {offLoopback: true, path: "/mcp", header: "Host", value: "server", status: 200, want: "hello"},
		"a DNS name, off loopback": {offLoopback: true, path: "/mcp", header: "Host", value: "other.example", status: 403, want: "MCP_ALLOWED_HOSTS"},
		"no OAuth":                 {path: "/.well-known/oauth-protected-resource", header: "Authorization", status: 404},
	} {
		t.Run(name, func(t *testing.T) {
			listener := listen(t)
			url := "http://" + listener.Addr().String() + c.path
			if c.offLoopback {
				listener = everyInterface{listener}
			}
			ended := make(chan error)
			go func() { ended <- newServer(token).RunHTTP(t.Context(), listener) }()
			t.Cleanup(func() {
				if err := <-ended; err != nil {
					t.Errorf("shutting down: %v", err)
				}
			})

			req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(call("1", "greet")))
			if err != nil {
				t.Fatal(err)
			}
			req.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
			if c.header != "" {
				req.Header.Set(c.header, c.value)
			}
			req.Host = req.Header.Get("Host")
			resp, err := http.DefaultClient.Do(req)
			if err != nil {
				t.Fatal(err)
			}
			defer resp.Body.Close()
			if body, err := io.ReadAll(resp.Body); err != nil || resp.StatusCode != c.status || !strings.Contains(string(body), c.want) {
				t.Errorf("got %d %s (%v), want %d with %q", resp.StatusCode, body, err, c.status, c.want)
			}
		})
	}
}
