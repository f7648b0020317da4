package fleet

import (
	"context"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/parallel"
)

const (
	// Most commands end sooner than this, and then the box's record is never asked for.
	autoStopLookDelay = 500 * time.Millisecond
	autoStopPatience  = time.Second
)

// LookAtAutoStop reads a box's record beside a call that waits that long on a job, so that it adds no round trip.
// Call timeLeft once at most, if the job turns out to be running. The look ends with ctx.
func (f *Fleet) LookAtAutoStop(ctx context.Context, boxID string, wait time.Duration) (timeLeft func() (left time.Duration, known bool)) {
	deadline := parallel.Go(ctx, func(ctx context.Context) (time.Time, error) {
		select {
		case <-ctx.Done():
			return time.Time{}, ctx.Err()
		case <-time.After(min(wait/2, autoStopLookDelay)):
		}
		record, err := f.API.Get(ctx, boxID)
		if err != nil || record.StopsAt.IsZero() {
			return time.Time{}, err
		}
		return time.Now().Add(record.StopsAt.Sub(record.ObservedAt)), nil // by the API's clock, not ours
	})
	return func() (time.Duration, bool) {
		select {
		case at := <-deadline:
			return max(time.Until(at.Value), 0), !at.Value.IsZero()
		case <-time.After(autoStopPatience):
			return 0, false
		}
	}
}
