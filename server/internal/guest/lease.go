package guest

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
)

// Late is the reason for which a program refuses when its lease has ended.
const Late = "late"

const (
	// leaseSlack is how much longer than the wait for its payload a first request stays good.
	leaseSlack = 500 * time.Millisecond
	// maxLeases bounds the renewals, each of which doubles the lease.
	maxLeases = 4
	// leaseBytes is the room that a lease takes in a command.
	leaseBytes = 48
)

// lease is a span of the box's clock, in milliseconds since 1970.
type lease struct {
	From  int64 `sh:"from"`
	Until int64 `sh:"until"`
	Sent  int64 `sh:"sent"` // a renewal has Until here, so that a file that never rests can be written
}

// leased gives each request of run a lease. A request that is slow, or meets a box whose clock differs from ours, is
// refused just as a stray one is. But only it has a sender who hears the refusal, and who renews the lease.
func (p Program[Args, Answer]) leased(run runFunc[Args, Answer], length time.Duration) runFunc[Args, Answer] {
	var ahead time.Duration // of the box's clock
	return func(ctx context.Context, shell Shell, args Args, payload *payloadArgs) (Reply[Answer], error) {
		var resent, unknown bool
		for leases := 1; ; leases++ {
			now := time.Now()
			payload.Lease = lease{From: now.Add(ahead - length).UnixMilli(), Until: now.Add(ahead + length).UnixMilli()}
			if payload.Lease.Sent = now.UnixMilli(); leases > 1 {
				payload.Lease.Sent = payload.Lease.Until
			}
			reply, err := run(ctx, shell, args, payload)
			resent, unknown = resent || reply.Resent, unknown || (err != nil && failure.OutcomeOf(err) == failure.Unknown)
			if boxTime, late := lateAt(err); late && leases < maxLeases {
				ahead, length = time.Until(boxTime), 2*length
				continue
			}
			if _, answered := errors.AsType[*Refusal](err); err != nil && unknown && !answered {
				select {
				case <-time.After(ClampWait(ctx, time.Until(now.Add(length)))):
				case <-ctx.Done():
				}
			}
			reply.Resent = resent
			return reply, p.mark(err, !unknown)
		}
	}
}

func lateAt(err error) (boxTime time.Time, late bool) {
	refusal, ok := errors.AsType[*Refusal](err)
	if !ok || refusal.Reason != Late || refusal.Detail == nil {
		return time.Time{}, false
	}
	milliseconds, err := strconv.ParseInt(string(*refusal.Detail), 10, 64)
	return time.UnixMilli(milliseconds), err == nil
}
