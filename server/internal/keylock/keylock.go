// Package keylock lets the calls of one process wait for each other, by key.
package keylock

import (
	"context"
	"errors"
	"sync"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
)

// ErrBusy is returned when a call's time runs out before it gets its lock.
var ErrBusy = errors.New("an earlier call of the same kind is still under way")

// Locks is a set of locks. Its zero value is ready.
type Locks struct {
	mu   sync.Mutex
	held map[string]chan struct{}
}

// Acquire waits for the lock on key. Release may be called more than once.
func (l *Locks) Acquire(ctx context.Context, key string) (release func(), err error) {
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
			return nil, failure.Refuse("%w", ErrBusy).WithNext(failure.TryAgain)
		}
	}
}
