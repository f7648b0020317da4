package server

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/output"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/toolkit/schema"
)

// effect gives a tool its hints, which decide whether ChatGPT asks the user first.
type effect int

const (
	reads effect = iota + 1
	writes
	destroys
)

// spec declares a tool. Its schemas come from its handler's types.
type spec struct {
	name, title, description string
	effect                   effect
	invoking, invoked        string // ChatGPT's status lines, of at most 64 characters
}

type tool struct {
	spec
	input, output *schema.Schema
	bind          func(arguments json.RawMessage) (boundCall, error)
}

// boundCall is a handler with its checked arguments.
type boundCall struct {
	boxID string
	run   func(context.Context) (result, error)
}

// result is what a handler returns: a struct that embeds noted.
type result interface {
	// summary is one line. ChatGPT gets only this as text, since it reads the structured result too.
	summary() string
	// details is the rest of the result as text, for other clients.
	details() string
	addNote(format string, args ...any)
	note() string
}

func newTool[Args any, Result result](spec spec, handle func(context.Context, Args) (Result, error)) tool {
	t := tool{spec: spec, input: schema.Arguments[Args](), output: schema.Result[Result]()}
	t.bind = func(arguments json.RawMessage) (boundCall, error) {
		var args Args
		unknown, err := t.input.Decode(arguments, &args)
		if err != nil {
			return boundCall{}, err
		}
		call := boundCall{run: func(ctx context.Context) (result, error) {
			r, err := handle(ctx, args)
			if err != nil {
				return nil, err
			}
			if len(unknown) > 0 {
				r.addNote("This tool has no such arguments, and ignored them: %s.", output.Clip(strings.Join(unknown, ", "), 200))
			}
			return r, nil
		}}
		if onBox, ok := any(args).(interface{ box() string }); ok {
			call.boxID = onBox.box()
		}
		return call, nil
	}
	return t
}

func (t tool) definition() *mcp.Tool {
	return &mcp.Tool{
		Name: t.name, Title: t.title, Description: t.description, InputSchema: t.input, OutputSchema: t.output,
		Annotations: &mcp.ToolAnnotations{
			Title:           t.title,
			ReadOnlyHint:    t.effect == reads,
			IdempotentHint:  t.effect == reads,
			DestructiveHint: new(t.effect == destroys),
			OpenWorldHint:   new(true),
		},
		Meta: mcp.Meta{"openai/toolInvocation/invoking": t.invoking, "openai/toolInvocation/invoked": t.invoked},
	}
}

// noted is embedded in every result.
type noted struct {
	Note string `json:"note,omitempty"`
}

func (n *noted) details() string { return "" }
func (n *noted) note() string    { return n.Note }

func (n *noted) addNote(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !strings.Contains(n.Note, text) {
		n.Note = strings.TrimSpace(n.Note + " " + text)
	}
}

// onBox is embedded in the arguments of every tool that acts on a box.
type onBox struct {
	BoxID string `json:"box_id" arg:"required" pattern:"^bx_[23456789abcdefghjkmnpqrstuvwxyz]{8}$" like:"a box id such as bx_2k7m9qrs, from box_list or box_create"`
}

func (o onBox) box() string { return o.BoxID }

// seconds is safe for any wait that the model asks for; the budget cuts it further.
func seconds(n int) time.Duration { return time.Duration(min(n, 24*60*60)) * time.Second }

// optionalTime is null in a result when t is not known.
func optionalTime(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return new(t.UTC().Truncate(time.Second))
}

func plural(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

// lines renders one line for each item.
func lines[T any](items []T, render func(T) string) string {
	var text strings.Builder
	for _, item := range items {
		text.WriteString(render(item) + "\n")
	}
	return text.String()
}
