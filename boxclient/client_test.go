package boxclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// scripted answers each request with the next of its answers, "STATUS BODY" or "drop", and repeats the last.
// These tests are for answers that fakebox never gives; e2e covers the rest.
type scripted struct {
	answers  []string
	mu       sync.Mutex
	requests []string
	keys     map[string]bool
}

func (s *scripted) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	answer := s.answers[min(len(s.requests), len(s.answers)-1)]
	org := r.Header.Get("X-Boat-Org") + "|" + r.Header.Get("X-Box-Org")
	s.requests = append(s.requests, strings.TrimSpace(fmt.Sprint(r.Method, " ", r.URL, " ", org, " ", string(body))))
	s.keys[r.Header.Get("Idempotency-Key")] = true

	var status int
	if _, err := fmt.Sscan(answer, &status); err != nil {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Location", "/elsewhere")
	w.WriteHeader(status)
	fmt.Fprint(w, answer[3:])
}

func serve(t *testing.T, base string, answers ...string) (*Client, *scripted) {
	t.Helper()
	script := &scripted{answers: answers, keys: map[string]bool{}}
	server := httptest.NewServer(script)
	t.Cleanup(server.Close)
	client, err := New(Config{APIKey: "key", BaseURL: server.URL + base, Org: "team_1"})
	if err != nil {
		t.Fatal(err)
	}
	return client, script
}

const okBox = `200 {"ok":true,"sandbox":{"id":"bx_1","state":"idle"}}`

func TestNew(t *testing.T) {
	for config, want := range map[Config]Dialect{
		{}: DialectBoat,
		{BaseURL: "https://example.com/api/box/v1/"}:                      DialectBox,
		{BaseURL: "https://example.com/api/box/v1", Dialect: DialectBoat}: DialectBoat,
		{BaseURL: "http://[::1]:8080/api/v1"}:                             DialectBoat,
		{BaseURL: "http://fakebox/api/v1", AllowHTTP: true}:               DialectBoat,
		{BaseURL: "http://127.0.0.1.example.com"}:                         "",
		{BaseURL: "https://user:password@example.com"}:                    "",
		{BaseURL: "example.com"}:                                          "",
		{Dialect: "raft"}:                                                 "",
	} {
		client, err := New(config)
		if (err != nil) != (want == "") || (err == nil && client.Dialect() != want) || strings.Contains(fmt.Sprint(err), "password") {
			t.Errorf("New(%+v) gave error %v, want dialect %q", config, err, want)
		}
	}
}

func TestRequestsInEachDialect(t *testing.T) {
	for base, want := range map[string][]string{
		"/api/v1": {
			`POST /api/v1/sandboxes team_1| {"ttlSeconds":null,"name":"n"}`,
			`POST /api/v1/sandboxes/a%2Fb/resume team_1| {}`,
		},
		"/api/box/v1": {
			`POST /api/box/v1/boxes |team_1 {"ttlSeconds":null}`,
			`POST /api/box/v1/boxes/a%2Fb/resume |team_1 {}`,
		},
	} {
		client, script := serve(t, base, okBox)
		_, createErr := client.Create(t.Context(), CreateRequest{Name: "n", StartOptions: StartOptions{TTL: NoAutoStop}})
		_, resumeErr := client.Resume(t.Context(), "a/b", StartOptions{})
		if diff := cmp.Diff(want, script.requests); diff != "" || createErr != nil || resumeErr != nil {
			t.Errorf("%v, %v\n%s", createErr, resumeErr, diff)
		}
	}
}

func TestToleratesWhatTheServiceMayChange(t *testing.T) {
	client, _ := serve(t, "", `200 {"ok":true,"new":1,"box":{"id":"bx_1","state":"hibernating","vcpu":"two","createdAt":"soon","ttlSeconds":"infinite","error":null}}`)
	got, err := client.Get(t.Context(), "bx_1")
	if diff := cmp.Diff(Box{ID: "bx_1", State: "hibernating", ObservedAt: got.ObservedAt}, got); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestForkTakesTheNewID(t *testing.T) {
	for _, box := range []string{"null", `{"id":"bx_source"}`} {
		client, _ := serve(t, "", `202 {"ok":true,"id":"bx_new","sandbox":`+box+`}`)
		if got, err := client.Fork(t.Context(), "bx_source", ForkRequest{}); got.ID != "bx_new" {
			t.Errorf("got %q, %v", got.ID, err)
		}
	}
}

func TestResending(t *testing.T) {
	operations := map[string]func(context.Context, *Client) error{
		"get":    func(ctx context.Context, c *Client) error { _, err := c.Get(ctx, "a"); return err },
		"run":    func(ctx context.Context, c *Client) error { _, err := c.Run(ctx, "a", Command{}); return err },
		"stop":   func(ctx context.Context, c *Client) error { _, err := c.Stop(ctx, "a", false); return err },
		"create": func(ctx context.Context, c *Client) error { _, err := c.Create(ctx, CreateRequest{}); return err },
		"resume": func(ctx context.Context, c *Client) error { _, err := c.Resume(ctx, "a", StartOptions{}); return err },
	}
	const restoring = `409 {"code":"box_restoring"}`
	for _, c := range []struct {
		operation string
		answers   []string
		sent      int
		outcome   string
	}{
		{"get", []string{"drop", "500 ", okBox}, 3, "ok"},
		{"get", []string{"500 "}, 4, "refused"},
		{"get", []string{"302 "}, 1, "refused"},
		{"get", []string{`429 {"retryAfter":3600}`}, 1, "refused"},
		{"get", []string{`200 {"ok":true}`, "200 <html>", okBox}, 3, "ok"},
		{"run", []string{restoring, restoring, restoring, restoring, okBox}, 5, "ok"},
		{"run", []string{`502 {"code":"boat_direct_failed","error":{"details":{"retryable":true}}}`, okBox}, 2, "ok"},
		{"run", []string{`502 {"code":"boat_direct_failed"}`}, 1, "uncertain"},
		{"run", []string{"drop"}, 1, "uncertain"},
		{"run", []string{`200 {"ok":tr`}, 1, "uncertain"},
		{"run", []string{"200 " + strings.Repeat(" ", maxBodyBytes) + "{}"}, 1, "uncertain"},
		{"stop", []string{"drop", `400 {"code":"stop_failed"}`}, 2, "uncertain"},
		{"create", []string{"drop", "500 ", okBox}, 3, "ok"},
		{"create", []string{`429 {"code":"rate_limited"}`}, 1, "refused"},
		{"create", []string{`503 {"code":"out_of_capacity","retryAfterSeconds":120}`}, 1, "refused"},
		{"resume", []string{`409 {"code":"sandbox_resuming"}`}, 1, "refused"},
		{"resume", []string{"500 "}, 1, "uncertain"},
	} {
		t.Run(fmt.Sprintf("%s %.60s", c.operation, c.answers), func(t *testing.T) {
			t.Parallel()
			client, script := serve(t, "", c.answers...)
			outcome := "ok"
			if err, failed := errors.AsType[*Error](operations[c.operation](t.Context(), client)); failed {
				outcome = map[bool]string{true: "uncertain", false: "refused"}[err.Uncertain]
			}
			script.mu.Lock()
			defer script.mu.Unlock()
			if len(script.requests) != c.sent || outcome != c.outcome || len(script.keys) != 1 || script.keys[""] == (c.operation == "create") {
				t.Errorf("sent %d with keys %v, and ended %s; want %d, %s", len(script.requests), script.keys, outcome, c.sent, c.outcome)
			}
		})
	}
}

func TestUnreachableAPIIsNotUncertain(t *testing.T) {
	client, err := New(Config{APIKey: "key", BaseURL: "http://127.0.0.1:1"})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	_, err = client.Run(ctx, "a", Command{})
	if apiErr, ok := errors.AsType[*Error](err); !ok || apiErr.Uncertain {
		t.Errorf("got %#v", err)
	}
}
