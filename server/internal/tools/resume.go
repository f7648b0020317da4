package tools

import (
	"context"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/toolkit"
)

type resumeTools struct{ *Deps }

func (t resumeTools) list() []toolkit.Tool {
	return []toolkit.Tool{
		toolkit.New(toolkit.Spec{
			Name: "box_resume", Title: "Resume a box", Access: toolkit.Writes, Invoking: "Resuming the box…", Invoked: "Resumed the box",
			Description: "Start a stopped box again with its files, and wait until it runs commands. Spends a start, and bills until it stops. Safe to repeat.",
		}, t.resumeBox),
	}
}

func (t resumeTools) resumeBox(ctx context.Context, args restartArgs) (*startResult, error) {
	resumed, err := t.Fleet.Resume(ctx, args.BoxID, args.options(), seconds(args.WaitSeconds))
	if err != nil {
		return nil, failure.IfUnknown(t.aboutStart(err),
			"The box still reads as stopped, but the resume may yet arrive. Call box_get with wait_seconds, and box_resume again if it stays stopped.")
	}
	if resumed.StillStopping {
		r := &startResult{Box: t.showBox(resumed.Box)}
		r.AddNote("The box is still stopping, so it was not resumed. Call box_resume again.")
		return r, nil
	}
	r := t.showStart(resumed.Started)
	if up := resumed.AlreadyUp; up != nil {
		r.AddNote("The box was already running or starting.")
		if up.StopFailing {
			r.AddNote(stopPending)
		}
		if (args.Size != "" && args.Size != up.Size) || (args.NoEnv && !up.NoEnv) {
			r.AddNote("size and no_env were NOT applied: they need box_stop first.")
		}
		if args.TTL != 0 {
			r.AddNote("ttl_seconds was not applied: call box_update.")
		}
	}
	return r, nil
}
