package fleet

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
)

// poll calls check, at growing intervals, until it reports done or the wait is over. It returns check's last error,
// unless that only says that time ran out. An error does not end the polling unless done comes with it.
func poll(ctx context.Context, wait time.Duration, check func(context.Context) (done bool, err error)) error {
	ctx, cancel := context.WithTimeout(ctx, guest.ClampWait(ctx, wait))
	defer cancel()
	pauses := backoff.ExponentialBackOff{
		InitialInterval: 25 * time.Millisecond, Multiplier: 2, MaxInterval: time.Second, RandomizationFactor: 0.2,
	}
	var last error
	for ctx.Err() == nil {
		done, err := check(ctx)
		if !errors.Is(err, context.DeadlineExceeded) {
			last = err
		}
		if done {
			break
		}
		select {
		case <-ctx.Done():
		case <-time.After(pauses.NextBackOff()):
		}
	}
	return last
}
