package server

import (
	"context"
	"errors"
	"sync"
)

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
