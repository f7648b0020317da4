package tools

import (
	"context"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/toolkit"
)

type updateTools struct{ *Deps }

func (t updateTools) list() []toolkit.Tool {
	return []toolkit.Tool{
		toolkit.New(toolkit.Spec{
			Name: "box_update", Title: "Rename a box or move its auto-stop", Access: toolkit.Destructive, Invoking: "Updating the box…", Invoked: "Updated the box",
			Description: "Rename a box, or set its auto-stop to ttl_seconds from now (null for never; keep to leave it). A later stop bills longer; an earlier one can kill jobs.",
		}, t.updateBox),
	}
}

type updateArgs struct {
	boxArg
	Name string        `json:"name" max:"120"`
	TTL  boxclient.TTL `json:"ttl_seconds" arg:"nullable" absent:"keep" min:"1" max:"2592000"`
}

func (a updateArgs) Check() error {
	if a.Name == "" && a.TTL == 0 {
		return failure.Refuse("there is nothing to update").WithNext("Give name, ttl_seconds or both.")
	}
	return nil
}

func (t updateTools) updateBox(ctx context.Context, args updateArgs) (*boxResult, error) {
	record, adjusted, err := t.Fleet.Update(ctx, args.BoxID, boxclient.UpdateRequest{Name: args.Name, TTL: args.TTL})
	if err != nil {
		return nil, failure.IfUnknown(aboutLimits(err), "It may have taken effect. Call box_update again; that is safe.")
	}
	r := &boxResult{Box: t.showBox(record)}
	t.noteAdjustments(r, adjusted)
	t.noteBox(r, record)
	if args.TTL != 0 && record.State.Down() && !record.LosesDisk() && record.DataExpiredAt.IsZero() {
		r.AddNote("The box is stopped, so the new time applies from its next resume.")
	}
	return r, nil
}
