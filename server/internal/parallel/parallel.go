// Package parallel starts the goroutines of a call. A panic in one of them becomes an error and is reported to the
// call's handler for panics, so it fails that call and never the process.
package parallel

import (
	"context"
	"errors"
	"runtime/debug"

	"golang.org/x/sync/errgroup"
)

// ErrPanic is the error of a function that panicked. The panic's value is dropped, as it may quote the user's text.
var ErrPanic = errors.New("the server hit a bug of its own, which its log shows")

type handlerKey struct{}

// WithPanicHandler returns a context under which every panic is reported to handle, even one whose result nobody reads.
func WithPanicHandler(ctx context.Context, handle func(stack []byte)) context.Context {
	return context.WithValue(ctx, handlerKey{}, handle)
}

// Result is what a function returned.
type Result[T any] struct {
	Value T
	Err   error
}

// Go runs f in a goroutine, which ends whether or not its result is received.
func Go[T any](ctx context.Context, f func(context.Context) (T, error)) <-chan Result[T] {
	done := make(chan Result[T], 1)
	go func() {
		var r Result[T]
		r.Err = recoverPanics(ctx, func(ctx context.Context) (err error) {
			r.Value, err = f(ctx)
			return err
		})
		done <- r
	}()
	return done
}

// All runs the functions at once and waits for them. The first error cancels the others, and is returned.
func All(ctx context.Context, functions ...func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, f := range functions {
		group.Go(func() error { return recoverPanics(ctx, f) })
	}
	return group.Wait()
}

func recoverPanics(ctx context.Context, f func(context.Context) error) (err error) {
	defer func() {
		if recover() == nil {
			return
		}
		err = ErrPanic
		if handle, ok := ctx.Value(handlerKey{}).(func([]byte)); ok {
			handle(debug.Stack())
		}
	}()
	return f(ctx)
}
