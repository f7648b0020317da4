package fleet

import (
	"context"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/parallel"
)

const (
	// Most commands end sooner than this, and then the box's record is never asked for.
	autoStopLookDelay = 500 * time.Millisecond
	autoStopPatience  = time.Second
)

// Outlook is what a box's record means for a job that runs in it. It is zero if the record could not be read.
type Outlook struct {
	Box     boxclient.Box
	StopsAt time.Time // by our clock; zero if it has no auto-stop
}

// LookAtAutoStop reads a box's record beside a call that waits that long on a job, so that it adds no round trip.
// Call outlook once at most, if the job turns out to be running. The look ends with ctx.
func (f *Fleet) LookAtAutoStop(ctx context.Context, boxID string, wait time.Duration) (outlook func() Outlook) {
	looked := parallel.Go(ctx, func(ctx context.Context) (Outlook, error) {
		select {
		case <-ctx.Done():
			return Outlook{}, ctx.Err()
		case <-time.After(min(wait/2, autoStopLookDelay)):
		}
		record, err := f.API.Get(ctx, boxID)
		if err != nil {
			return Outlook{}, err
		}
		f.NoteOwner(record)
		o := Outlook{Box: record}
		if !record.StopsAt.IsZero() {
			o.StopsAt = time.Now().Add(record.StopsAt.Sub(record.ObservedAt)) // the two clocks may differ
		}
		return o, nil
	})
	return func() Outlook {
		select {
		case o := <-looked:
			return o.Value
		case <-time.After(autoStopPatience):
			return Outlook{}
		}
	}
}
