package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/output"
)

// Limits are the operator's rules for boxes. The zero value limits nothing.
type Limits struct {
	ForceNoEnv       bool
	MaxTTLSeconds    int
	MaxRunning       int
	AllowedSizes     []string
	RefusePublicURLs bool
}

// Adjustments are the ways in which a request was changed to fit the limits, or left unbounded.
type Adjustments struct {
	TTLCutTo    int  // seconds, or 0
	NeverStops  bool // no auto-stop was asked for, and allowed
	NoEnvForced bool
}

// ErrUncounted marks a start that was not sent because the running boxes could not be counted.
var ErrUncounted = errors.New("the running boxes could not be counted")

// CapError is a start that would take the account past MaxRunning.
type CapError struct {
	Limit   int
	Counted []string
}

func (e *CapError) Error() string {
	return fmt.Sprintf("the operator's BOX_MCP_MAX_RUNNING is %d, and these count against it: %s", e.Limit, output.Clip(strings.Join(e.Counted, ", "), 300))
}

const (
	defaultTTL boxclient.TTL = 3600
	// lateArrival is how long after its answer was lost a request may still be carried out.
	lateArrival = 2 * time.Minute
	// replayWindow is a little under the 24 hours for which the API remembers a key.
	replayWindow = 23 * time.Hour
)

// apply holds a start to the limits. Inherited has the size and TTL that the API would use for what options leaves out.
func (l Limits) apply(options boxclient.StartOptions, inherited boxclient.Box, adjusted *Adjustments) (boxclient.StartOptions, error) {
	if len(l.AllowedSizes) > 0 {
		// The size that was checked is the one that is sent, whatever happens to the source meanwhile.
		options.Size = cmp.Or(options.Size, inherited.Size)
		if !slices.Contains(l.AllowedSizes, options.Size) {
			return options, failure.Refuse("the box's size would be %s, and the operator's BOX_MCP_ALLOWED_SIZES allows only %s",
				cmp.Or(options.Size, "unknown"), strings.Join(l.AllowedSizes, ", ")).WithNext("Call again with such a size.")
		}
	}
	if l.MaxTTLSeconds > 0 {
		options.TTL = cmp.Or(options.TTL, inherited.TTL, defaultTTL)
	}
	options.TTL = l.cutTTL(options.TTL, adjusted)
	if l.ForceNoEnv && !options.NoEnv {
		options.NoEnv, adjusted.NoEnvForced = true, true
	}
	return options, nil
}

func (l Limits) cutTTL(ttl boxclient.TTL, adjusted *Adjustments) boxclient.TTL {
	limit := boxclient.TTL(l.MaxTTLSeconds)
	adjusted.NeverStops = limit == 0 && ttl == boxclient.NoAutoStop
	if limit == 0 || (ttl >= 0 && ttl <= limit) {
		return ttl
	}
	adjusted.TTLCutTo = l.MaxTTLSeconds
	return limit
}

// startWithinCap calls start if that keeps the account within MaxRunning. Key is the start's idempotency key, or the
// id of the box to resume. Starts take turns, so that each counts the one before it.
func (f *Fleet) startWithinCap(ctx context.Context, key string, start func() (boxclient.Box, error)) (boxclient.Box, error) {
	limit := f.Limits.MaxRunning
	if limit == 0 {
		record, err := start()
		return record, failure.FromAPI(err)
	}
	release, err := f.locks.Acquire(ctx, "starts")
	if err != nil {
		return boxclient.Box{}, err
	}
	defer release()

	running, err := f.runningBoxes(ctx)
	if err != nil {
		return boxclient.Box{}, failure.Refuse("%w: %w", ErrUncounted, err)
	}
	isRunning := func(key string) bool {
		return slices.ContainsFunc(running, func(b boxclient.Box) bool {
			return b.ID == key || (b.Labels[requestLabel] == key && b.ObservedAt.Sub(b.CreatedAt) < replayWindow)
		})
	}
	maps.DeleteFunc(f.unsettled, func(key string, sent time.Time) bool { return time.Since(sent) > lateArrival || isRunning(key) })
	counted := make([]string, len(running))
	for i, b := range running {
		counted[i] = b.ID
	}
	for other := range f.unsettled {
		if other != key {
			counted = append(counted, "a start of unknown outcome")
		}
	}
	if len(counted) >= limit && !isRunning(key) {
		return boxclient.Box{}, failure.Mark(failure.NotDone, &CapError{Limit: limit, Counted: counted})
	}

	record, err := start()
	if err = failure.FromAPI(err); err == nil {
		delete(f.unsettled, key)
	} else if failure.OutcomeOf(err) == failure.Unknown {
		f.unsettled[key] = time.Now()
	}
	return record, err
}
