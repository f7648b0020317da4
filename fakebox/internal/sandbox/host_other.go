//go:build !linux

package sandbox

import (
	"context"
	"fmt"
	"runtime"
)

// Open always fails: every kind of sandbox needs Linux.
func Open(context.Context, Config) (Host, error) {
	return nil, fmt.Errorf("%w: fakebox needs Linux, so on %s run its container (docker build --target fakebox .)",
		ErrUnavailable, runtime.GOOS)
}

// Explain returns err as it is, since there are no guests here.
func Explain(err error, _ string) error { return err }
