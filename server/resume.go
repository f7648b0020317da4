package server

import (
	"context"
	"errors"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
)

func (s *Server) resumeTools() []tool {
	return []tool{
		newTool(spec{
			name: "box_resume", title: "Resume a box", effect: writes, invoking: "Resuming the box…", invoked: "Resumed the box",
			description: "Start a stopped box again with its files, and wait until it runs commands. Spends a start, and bills until it stops. Safe to repeat.",
		}, s.resumeBox),
	}
}

// lostResumeWait is how long to watch for the effect of a resume whose answer was lost.
const lostResumeWait = 5 * time.Second

func (s *Server) resumeBox(ctx context.Context, args restartArgs) (*startResult, error) {
	until := time.Now().Add(seconds(args.WaitSeconds))
	// Each resume can spend a start, so calls for one box take turns, and each looks before it sends.
	release, err := s.locks.acquire(ctx, "resume "+args.BoxID)
	if err != nil {
		return nil, err
	}
	defer release()

	record, err := s.api.Get(ctx, args.BoxID)
	if err != nil {
		return nil, err
	}
	stopping := func(b boxclient.Box) bool { return b.State == boxclient.StateArchiving }
	if record, err = s.awaitBox(ctx, record, time.Until(until), stopping); err != nil {
		return nil, err
	}

	r := &startResult{}
	var before boxclient.State
	switch {
	case stopping(record):
		r.Box = s.showBox(record)
		r.addNote("The box is still stopping, so it was not resumed. Call box_resume again.")
		return r, nil
	case record.State.Running() || record.State.Starting():
		r.addNote("The box was already running or starting.")
		if record.StopFailing {
			r.addNote(stopPending)
		}
		if (args.Size != "" && args.Size != record.Size) || (args.NoEnv && !record.NoEnv) {
			r.addNote("size and no_env were NOT applied: they need box_stop first.")
		}
		if args.TTL != 0 {
			r.addNote("ttl_seconds was not applied: call box_update.")
		}
	default:
		before = record.State
		if record, err = s.sendResume(ctx, record, args, r); err != nil {
			return nil, err
		}
	}
	release()
	return r, s.awaitUsable(ctx, record, before, time.Until(until), r)
}

func (s *Server) sendResume(ctx context.Context, stopped boxclient.Box, args restartArgs, r *startResult) (boxclient.Box, error) {
	if s.config.Limits.ForceNoEnv && !stopped.NoEnv && !args.NoEnv {
		return stopped, errors.New("this box holds the account's secrets, and the operator has set BOX_MCP_FORCE_NO_ENV. " +
			"Resuming it with no_env true removes them for good, so ask the user first")
	}
	options, err := s.config.Limits.apply(args.options(), stopped, r)
	if err != nil {
		return stopped, err
	}
	record, err := s.startWithinCap(ctx, stopped.ID, func() (boxclient.Box, error) {
		record, err := s.api.Resume(ctx, stopped.ID, options)
		if apiErr, ok := errors.AsType[*boxclient.Error](err); !ok || (!apiErr.Uncertain && !apiErr.Starting()) {
			return record, err
		}
		// The answer was lost, or someone else is resuming it. The record shows whether it is on its way up.
		unchanged := func(b boxclient.Box) bool { return b.State == stopped.State }
		if record, _ = s.awaitBox(ctx, stopped, lostResumeWait, unchanged); unchanged(record) {
			return record, err
		}
		return record, nil
	})
	if guest.Uncertain(err) {
		err = withEffect(err, "The box still reads as stopped, but the resume may yet arrive. Call box_get with wait_seconds, and box_resume again if it stays stopped.")
	}
	return record, err
}
