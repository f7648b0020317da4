package fleet

import (
	"context"
	"errors"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
)

// lostResumeWait is how long to watch for the effect of a resume whose answer was lost.
const lostResumeWait = 5 * time.Second

// Resumed is the result of Resume. If either of its own fields is set, no resume was sent.
type Resumed struct {
	Started
	StillStopping bool
	AlreadyUp     *boxclient.Box // its record then
}

// Resume starts a stopped box, and waits until it is usable.
func (f *Fleet) Resume(ctx context.Context, id string, options boxclient.StartOptions, wait time.Duration) (Resumed, error) {
	var r Resumed
	until := time.Now().Add(wait)
	// Each resume can spend a start, so calls for one box take turns, and each looks before it sends.
	release, err := f.locks.Acquire(ctx, "resume "+id)
	if err != nil {
		return r, err
	}
	defer release()

	stopping := func(b boxclient.Box) bool { return b.State == boxclient.StateArchiving }
	if r.Box, err = f.API.Get(ctx, id); err == nil {
		r.Box, err = f.awaitBox(ctx, r.Box, time.Until(until), stopping)
	}
	var before boxclient.State
	switch {
	case err != nil:
		return r, failure.Mark(failure.NotDone, err)
	case stopping(r.Box):
		r.StillStopping = true
		return r, nil
	case r.Box.State.Running() || r.Box.State.Starting():
		r.AlreadyUp = new(r.Box)
	default:
		before = r.Box.State
		if r.Box, err = f.sendResume(ctx, r.Box, options, &r.Adjustments); err != nil {
			return r, err
		}
	}
	release()
	err = f.awaitUsable(ctx, &r.Started, before, time.Until(until))
	return r, err
}

func (f *Fleet) sendResume(ctx context.Context, stopped boxclient.Box, options boxclient.StartOptions, adjusted *Adjustments) (boxclient.Box, error) {
	if f.Limits.ForceNoEnv && !stopped.NoEnv && !options.NoEnv {
		return stopped, failure.Refuse("this box holds the account's secrets, and the operator has set BOX_MCP_FORCE_NO_ENV").
			WithNext("Resuming it with no_env true removes them for good, so ask the user first.")
	}
	options, err := f.Limits.apply(options, stopped, adjusted)
	if err != nil {
		return stopped, err
	}
	return f.startWithinCap(ctx, stopped.ID, func() (boxclient.Box, error) {
		record, err := f.API.Resume(ctx, stopped.ID, options)
		if apiErr, ok := errors.AsType[*boxclient.Error](err); !ok || (!apiErr.Uncertain && !apiErr.Starting()) {
			return record, err
		}
		// The answer was lost, or someone else is resuming it. The record shows whether it is on its way up.
		unchanged := func(b boxclient.Box) bool { return b.State == stopped.State }
		if record, _ = f.awaitBox(ctx, stopped, lostResumeWait, unchanged); unchanged(record) {
			return record, err
		}
		return record, nil
	})
}
