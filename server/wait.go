package server

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
)

// poll calls check, at growing intervals, until it reports done or the wait is over. It returns check's last error,
// unless that only says that time ran out. An error does not end the polling unless done comes with it.
func poll(ctx context.Context, wait time.Duration, check func(context.Context) (done bool, err error)) error {
	ctx, cancel := context.WithTimeout(ctx, guest.Fit(ctx, wait))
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

// locks lets the calls of one process take turns, by key. Its zero value is ready.
type locks struct {
	mu   sync.Mutex
	held map[string]chan struct{}
}

func (l *locks) acquire(ctx context.Context, key string) (release func(), err error) {
	for {
		l.mu.Lock()
		free, taken := l.held[key]
		if !taken {
			if l.held == nil {
				l.held = map[string]chan struct{}{}
			}
			free = make(chan struct{})
			l.held[key] = free
		}
		l.mu.Unlock()

		if !taken {
			return sync.OnceFunc(func() {
				l.mu.Lock()
				defer l.mu.Unlock()
				delete(l.held, key)
				close(free)
			}), nil
		}
		select {
		case <-free:
		case <-ctx.Done():
			return nil, errors.New("an earlier call of the same kind is still under way. Call again in a moment")
		}
	}
}
