package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
)

const redactedNote = "A secret was redacted from this result. It is unchanged in the box, so do not write the redacted text back."

// handler wraps a tool in the rules that all tools share.
func (s *Server) handler(t tool) mcp.ToolHandler {
	return func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		started := time.Now()
		var r result
		call, err := t.bind(req.Params.Arguments)
		if err == nil {
			r, err = s.runWithinBudget(ctx, call)
		}
		s.logCall(ctx, t.name, call.boxID, time.Since(started), err)
		if err != nil {
			text := s.explain(t.spec, call.boxID, err)
			return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
		}
		if s.redactor.Value(r) {
			r.addNote(redactedNote)
		}
		return &mcp.CallToolResult{StructuredContent: r, Content: render(r, fromChatGPT(req.Params.Meta))}, nil
	}
}

func (s *Server) runWithinBudget(ctx context.Context, call boundCall) (result, error) {
	select {
	case s.calls <- struct{}{}:
	default:
		return nil, fmt.Errorf("the server is busy with %d calls, its limit (BOX_MCP_MAX_CALLS). Call again in a few seconds", cap(s.calls))
	}
	// The handler's deadline comes first, so that it can say what it knows. The timer is for one that does not return.
	margin := min(s.config.CallBudget/10, time.Second)
	ctx, cancel := context.WithTimeout(ctx, s.config.CallBudget-margin)
	defer cancel()
	overdue := time.NewTimer(s.config.CallBudget - margin/2)
	defer overdue.Stop()

	type outcome struct {
		result result
		err    error
	}
	done := make(chan outcome, 1)
	go func() {
		var o outcome
		defer func() {
			if recover() != nil {
				// The panic's value stays out of the log, as it may quote the user's text.
				s.log.ErrorContext(ctx, "panic in a tool", "stack", string(debug.Stack()))
				o.err = stated("the server hit a bug of its own, which its log shows. The call may have taken effect: check before you repeat it")
			}
			<-s.calls
			done <- o
		}()
		o.result, o.err = call.run(ctx)
	}()

	for closing := s.closing; ; closing = nil {
		select {
		case o := <-done:
			return o.result, o.err
		case <-closing:
			cancel()
		case <-overdue.C:
			return nil, stated("the call did not end within %s. It may still take effect: check before you repeat it", s.config.CallBudget)
		}
	}
}

// logCall leaves out everything that the user or the box wrote.
func (s *Server) logCall(ctx context.Context, tool, boxID string, took time.Duration, err error) {
	outcome := "ok"
	if err != nil {
		outcome = "error"
	}
	attrs := []slog.Attr{slog.String("tool", tool)}
	if boxID != "" {
		attrs = append(attrs, slog.String("box", boxID))
	}
	attrs = append(attrs, slog.String("outcome", outcome), slog.Duration("duration", took.Round(100*time.Microsecond)))
	if apiErr, ok := errors.AsType[*boxclient.Error](err); ok {
		attrs = append(attrs, slog.Int("api_status", apiErr.Status),
			slog.String("api_code", s.identifier(apiErr.Code)), slog.String("request_id", s.identifier(apiErr.RequestID)))
	}
	s.log.LogAttrs(ctx, slog.LevelInfo, "call", attrs...)
}

func fromChatGPT(meta mcp.Meta) bool {
	for key := range meta {
		if strings.HasPrefix(key, "openai/") {
			return true
		}
	}
	return false
}

func render(r result, brief bool) []mcp.Content {
	text := strings.NewReplacer("\n", " ", "\r", " ").Replace(r.summary())
	if !brief {
		if details := r.details(); details != "" {
			text += "\n" + details
		}
		if r.note() != "" {
			text = strings.TrimSuffix(text, "\n") + "\nNote: " + r.note()
		}
	}
	content := []mcp.Content{&mcp.TextContent{Text: text}}
	if pictured, ok := r.(interface{ image() *mcp.ImageContent }); ok {
		content = append(content, pictured.image())
	}
	return content
}
