package toolkit_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/parallel"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/redact"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/toolkit"
)

type testArgs struct {
	Do string `json:"do"`
}

func (a testArgs) Check() error {
	if a.Do == "refuse" {
		return errors.New("not that")
	}
	return nil
}

type testResult struct {
	Text string `json:"text"`
	toolkit.WithNote
}

func (r *testResult) Summary() string { return r.Text }
func (*testResult) Meta() mcp.Meta    { return mcp.Meta{"url": "for the widget"} }
func (*testResult) Images() []toolkit.Image {
	return []toolkit.Image{{Data: []byte("png"), MIMEType: "image/png"}}
}

func act(ctx context.Context, args testArgs) (*testResult, error) {
	switch args.Do {
	case "fail":
		return nil, errors.New("it broke")
	case "panic":
		panic("secret words")
	case "panic aside":
		<-parallel.Go(ctx, func(context.Context) (int, error) { panic("secret words") })
	}
	return &testResult{Text: args.Do}, nil
}

func connect(t *testing.T, readOnly bool) (*mcp.ClientSession, *bytes.Buffer) {
	t.Helper()
	var log bytes.Buffer
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	toolkit.NewRunner(toolkit.Config{
		Budget: time.Minute, MaxCalls: 1, ReadOnly: readOnly, Log: slog.New(slog.NewTextHandler(&log, nil)),
		Redactor: redact.New("the-api-key"), Advise: func(err error, _ string) error { return err },
	}).Register(server, []toolkit.Tool{
		toolkit.New(toolkit.Spec{Name: "look", Access: toolkit.ReadOnly, Meta: mcp.Meta{"ui": "card"}}, act),
		toolkit.New(toolkit.Spec{Name: "write", Access: toolkit.Writes}, act),
		toolkit.New(toolkit.Spec{Name: "off", Access: toolkit.ReadOnly, Hidden: true}, act),
	})
	toolkit.Resource{URI: "ui://card", Name: "card", MIMEType: "text/html", Text: "<p>"}.Register(server)
	near, far := mcp.NewInMemoryTransports()
	if _, err := server.Connect(t.Context(), far, nil); err != nil {
		t.Fatal(err)
	}
	client, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), near, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client, &log
}

func call(t *testing.T, client *mcp.ClientSession, do string) (*mcp.CallToolResult, string) {
	t.Helper()
	result, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: "write", Arguments: testArgs{Do: do}})
	if err != nil {
		t.Fatal(err)
	}
	return result, result.Content[0].(*mcp.TextContent).Text
}

func TestWhatIsOffered(t *testing.T) {
	client, _ := connect(t, true)
	listed, err := client.ListTools(t.Context(), nil)
	if err != nil || len(listed.Tools) != 1 || listed.Tools[0].Name != "look" || listed.Tools[0].Meta["ui"] != "card" {
		t.Errorf("a read-only server listed %+v, %v", listed, err)
	}
	read, err := client.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "ui://card"})
	if err != nil || read.Contents[0].Text != "<p>" {
		t.Errorf("the resource read as %+v, %v", read, err)
	}
}

func TestResultIsMaskedAndRendered(t *testing.T) {
	client, _ := connect(t, false)
	result, text := call(t, client, "the-api-key")
	if text != "[redacted]*\nNote: "+toolkit.RedactedNote || result.Meta["url"] != "for the widget" || string(result.Content[1].(*mcp.ImageContent).Data) != "png" {
		t.Errorf("got %q in %+v", text, result)
	}
}

func TestFailuresCostOneCall(t *testing.T) {
	client, log := connect(t, false)
	const bug = "a bug of its own, which its log shows. It may have taken effect"
	for do, want := range map[string]string{
		"refuse": "write failed: not that. Nothing was changed.", "fail": "it broke. It may have taken effect", "panic": bug, "panic aside": bug,
	} {
		if result, text := call(t, client, do); !result.IsError || !strings.Contains(text, want) {
			t.Errorf("%s gave %q", do, text)
		}
	}
	if strings.Count(log.String(), "panic in a tool") != 2 || strings.Contains(log.String(), "secret words") {
		t.Errorf("the log is:\n%s", log)
	}
}
