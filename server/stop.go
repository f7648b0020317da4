package server

import (
	"context"
	"errors"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
)

func (s *Server) stopTools() []tool {
	return []tool{
		newTool(spec{
			name: "box_stop", title: "Stop a box", effect: destroys, invoking: "Stopping the box…", invoked: "Stopped the box",
			description: "Stop a box and its billing. Kills its jobs and loses /tmp; other files are kept, on Boat for 14 days. " +
				"force stops without a final snapshot and loses recent writes: use it only if the user asks.",
		}, s.stopBox),
	}
}

type stopArgs struct {
	onBox
	Force       bool `json:"force" default:"false"`
	WaitSeconds int  `json:"wait_seconds" default:"20" min:"0"`
}

const (
	stopPending = "The vendor keeps retrying a stop whose snapshot failed, so the box can stop at any moment and kill its jobs."
	stillRuns   = "The box STILL RUNS. A full disk can make its final snapshot fail: check with df, and call box_stop again. Use force only if the user accepts losing recent writes."
)

func (s *Server) stopBox(ctx context.Context, args stopArgs) (*boxResult, error) {
	until := time.Now().Add(seconds(args.WaitSeconds))
	record, err := s.sendStop(ctx, args, until)
	if err != nil {
		return nil, err
	}

	// A box that reads as running has either not begun to stop, or has given up.
	var begun bool
	refused := func(b boxclient.Box) bool {
		begun = begun || b.State == boxclient.StateArchiving
		// A forced stop needs no snapshot, so signs that one failed are left from an earlier try.
		failing := !args.Force && (b.StopFailing || b.LastSnapshotStatus == "failed")
		return b.State.Running() && (begun || failing)
	}
	record, err = s.awaitBox(ctx, record, time.Until(until), func(b boxclient.Box) bool { return !b.State.Down() && !refused(b) })
	if err != nil {
		return nil, err
	}
	r := &boxResult{Box: s.showBox(record)}
	switch {
	case record.State.Down():
	case refused(record):
		effect := stillRuns
		if record.StopFailing {
			effect += " " + stopPending
		}
		return nil, withEffect(errors.New("the stop was accepted, but "+args.BoxID+" did not stop. "+r.Box.Error), "%s", effect)
	default:
		r.addNote("The stop was accepted, but has not finished, and can still fail. Call box_get with wait_seconds to confirm it.")
	}
	return r, nil
}

// sendStop returns the box's record once the API has accepted a stop, or the box is down anyway.
func (s *Server) sendStop(ctx context.Context, args stopArgs, until time.Time) (boxclient.Box, error) {
	record, err := s.api.Stop(ctx, args.BoxID, args.Force)
	// The legacy API refuses until a new box's first snapshot has landed.
	const tooNew = "recent_snapshot_required"
	if apiCode(err) == tooNew {
		_ = poll(ctx, time.Until(until), func(context.Context) (bool, error) {
			record, err = s.api.Stop(ctx, args.BoxID, args.Force)
			return apiCode(err) != tooNew, nil
		})
	}
	if (err == nil && record.State != "") || apiCode(err) == "not_found" || errors.Is(err, boxclient.ErrNoAPIKey) {
		return record, err
	}

	// One code stands for both "already stopped" and "cannot stop", so the state decides.
	fresh, getErr := s.api.Get(ctx, args.BoxID)
	switch {
	case getErr == nil && (err == nil || fresh.State.Down() || fresh.State == boxclient.StateArchiving):
		return fresh, nil
	case err == nil:
		return record, nil
	case apiCode(err) == tooNew:
		return record, withEffect(reworded(err, "the box has no snapshot yet", "Call box_stop again in a minute."), "The box STILL RUNS.")
	case getErr == nil && (apiCode(err) == "stop_failed" || apiCode(err) == "snapshot_required"):
		return record, withEffect(reworded(err, "the vendor refused to stop "+args.BoxID, ""), stillRuns)
	}
	return record, withEffect(err, "The box may still run and bill. Call box_stop again; that is safe.")
}
