package server

import (
	"context"
	"errors"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
)

func (s *Server) updateTools() []tool {
	return []tool{
		newTool(spec{
			name: "box_update", title: "Rename a box or move its auto-stop", effect: destroys, invoking: "Updating the box…", invoked: "Updated the box",
			description: "Rename a box, or set its auto-stop to ttl_seconds from now (null for never). A later stop bills longer; an earlier one can kill jobs.",
		}, s.updateBox),
	}
}

type updateArgs struct {
	onBox
	Name string        `json:"name" max:"120"`
	TTL  boxclient.TTL `json:"ttl_seconds" arg:"nullable" min:"1" max:"2592000"`
}

func (s *Server) updateBox(ctx context.Context, args updateArgs) (*boxResult, error) {
	if args.Name == "" && args.TTL == 0 {
		return nil, errors.New("there is nothing to update. Give name, ttl_seconds or both")
	}
	r := &boxResult{}
	record, err := s.api.Update(ctx, args.BoxID, boxclient.UpdateRequest{Name: args.Name, TTL: s.config.Limits.cutTTL(args.TTL, r)})
	if err != nil {
		return nil, ifUncertain(err, "It may have taken effect. Call box_update again; that is safe.")
	}
	r.Box = s.showBox(record)
	if args.TTL != 0 && record.State.Down() {
		r.addNote("The box is stopped, so the new time applies from its next resume.")
	}
	return r, nil
}
