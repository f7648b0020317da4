package fakebox_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"log"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox/fakeboxtest"
)

const day = 24 * time.Hour

func TestMain(m *testing.M) {
	// An example cannot skip itself, as tests do where there is no sandbox.
	s, err := fakebox.Start(context.Background(), fakebox.Options{})
	if err == nil {
		err = s.Close()
	} else if errors.Is(err, fakebox.ErrNoSandbox) {
		err = flag.Set("test.skip", "^Example")
	}
	if err != nil {
		log.Fatal(err)
	}
	goleak.VerifyTestMain(m)
}

// client speaks raw HTTP, so that it shares no types with what it tests. In
// paths, bodies and expectations, § stands for the dialect's noun and ¶ for its plural.
type client struct {
	*fakebox.Server
	t       testing.TB
	http    *http.Client
	legacy  bool
	observe func(*http.Request, *http.Response)
}

func start(tb testing.TB, o fakebox.Options) client {
	tb.Helper()
	c := client{Server: fakeboxtest.Start(tb, o), t: tb, http: &http.Client{Transport: &http.Transport{}}}
	tb.Cleanup(c.http.CloseIdleConnections)
	return c
}

func (c client) asLegacy() client {
	c.legacy = true
	return c
}

func inBothDialects(t *testing.T, o fakebox.Options, test func(client)) {
	t.Helper()
	t.Run("boat", func(t *testing.T) { test(start(t, o)) })
	t.Run("box", func(t *testing.T) { test(start(t, o).asLegacy()) })
}

func inEachSandbox(t *testing.T, o fakebox.Options, test func(client)) {
	t.Helper()
	for _, o.Sandbox = range []fakebox.Sandbox{fakebox.SandboxNamespaces, fakebox.SandboxLandlock} {
		t.Run(string(o.Sandbox), func(t *testing.T) { test(start(t, o)) })
	}
}

func pick[T any](c client, boat, legacy T) T {
	if c.legacy {
		return legacy
	}
	return boat
}

func (c client) spell(text string) string {
	return strings.NewReplacer("§", pick(c, "sandbox", "box"), "¶", pick(c, "sandboxes", "boxes")).Replace(text)
}

// try sends a request to a URL as it is. Headers are names and values in turn.
func (c client) try(method, url, body string, headers ...string) (answer, error) {
	request, err := http.NewRequestWithContext(c.t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := c.http.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if c.observe != nil {
		request.Body, response.Body = io.NopCloser(strings.NewReader(body)), io.NopCloser(strings.NewReader(string(text)))
		c.observe(request, response)
	}
	return answer{c, response.StatusCode, response.Header, string(text)}, err
}

// attempt calls the API with a line such as "GET /me". Paths under /_fakebox/ go to the control routes.
func (c client) attempt(line, body string, headers ...string) (answer, error) {
	method, path, _ := strings.Cut(c.spell(line), " ")
	base := pick(c, c.BoatURL(), c.BoxURL())
	if strings.HasPrefix(path, "/_fakebox/") {
		base = c.URL()
	}
	return c.try(method, base+path, c.spell(body), append([]string{"Authorization", "Bearer " + c.APIKey()}, headers...)...)
}

func (c client) do(line, body string, headers ...string) answer {
	c.t.Helper()
	a, err := c.attempt(line, body, headers...)
	if err != nil {
		c.t.Fatalf("%s: %v", line, err)
	}
	return a
}

// visit opens a link with no key.
func (c client) visit(url string, headers ...string) answer {
	c.t.Helper()
	a, err := c.try(http.MethodGet, url, "", headers...)
	if err != nil {
		c.t.Fatalf("visit %s: %v", url, err)
	}
	return a
}

func (c client) inject(f fakebox.Fault) {
	c.t.Helper()
	if err := c.Inject(f); err != nil {
		c.t.Fatal(err)
	}
}

type answer struct {
	c      client
	status int
	header http.Header
	body   string
}

// at reads a dotted path as text. "#" is an array's length, and a missing field reads "absent".
func (a answer) at(path string) string {
	value := json.RawMessage(a.body)
	for name := range strings.SplitSeq(a.c.spell(path), ".") {
		var fields map[string]json.RawMessage
		var items []json.RawMessage
		if json.Unmarshal(value, &fields) != nil && json.Unmarshal(value, &items) == nil {
			fields = map[string]json.RawMessage{"#": json.RawMessage(strconv.Itoa(len(items)))}
			for i, item := range items {
				fields[strconv.Itoa(i)] = item
			}
		}
		if value = fields[name]; value == nil {
			return "absent"
		}
	}
	text := string(value)
	_ = json.Unmarshal(value, &text) // only a string changes
	return text
}

// want checks the status, and fields given as "path=value" or, for a part of one, "path~text".
func (a answer) want(status int, fields ...string) answer {
	a.c.t.Helper()
	if a.status != status {
		a.c.t.Fatalf("status %d, want %d: %.600s", a.status, status, a.body)
	}
	for _, field := range fields {
		cut := strings.IndexAny(field, "=~")
		got, want := a.at(field[:cut]), a.c.spell(field[cut+1:])
		if got != want && (field[cut] == '=' || !strings.Contains(got, want)) {
			a.c.t.Errorf("got %.300q, want %.300s, in %.600s", got, a.c.spell(field), a.body)
		}
	}
	return a
}

type box struct {
	c  client
	id string
}

func (c client) create(body string) box {
	c.t.Helper()
	b := box{c, c.do("POST /¶", body).want(202).at("§.id")}
	b.get()
	return b
}

// do calls a route under the box, with a line such as "POST /stop".
func (b box) do(line, body string, headers ...string) answer {
	b.c.t.Helper()
	return b.c.do(b.line(line), body, headers...)
}

func (b box) line(line string) string {
	method, path, _ := strings.Cut(line, " ")
	return method + " /¶/" + b.id + path
}

func (b box) get(fields ...string) answer {
	b.c.t.Helper()
	return b.do("GET", "").want(200, fields...)
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func (b box) command(script string) answer {
	b.c.t.Helper()
	return b.do("POST /commands", `{"command":`+quote(script)+`}`)
}

// sh runs a script that must succeed, and returns its trimmed output.
func (b box) sh(script string) string {
	b.c.t.Helper()
	return strings.TrimSpace(b.command(script).want(200, "exitCode=0").at("stdout"))
}

func (b box) prints(script, want string) {
	b.c.t.Helper()
	if got := b.sh(script); got != want {
		b.c.t.Errorf("%s\nprinted %q, want %q", script, got, want)
	}
}

func (b box) detach(script string) string {
	b.c.t.Helper()
	return b.do("POST /commands", `{"detached":true,"command":`+quote(script)+`}`).want(200, "type=command.started").at("processId")
}

func (b box) stop() {
	b.c.t.Helper()
	b.do("POST /stop", "").want(202)
	b.get("§.state=archived")
}

func (b box) resume() {
	b.c.t.Helper()
	b.do("POST /resume", "").want(202)
	b.get("§.state=ready")
}

func (b box) fork(body string) box {
	b.c.t.Helper()
	child := box{b.c, b.do("POST /fork", body).want(202).at("id")}
	child.get()
	return child
}

// eventually waits for a guest, which runs in real time. Its limit only keeps a broken test from hanging.
func eventually(tb testing.TB, what string, done func() bool) {
	tb.Helper()
	for end := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}

func equal[T comparable](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if got != want {
		tb.Errorf("%s is %v, want %v", what, got, want)
	}
}
