package server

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
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/output"
)

// Limits are the operator's rules, which no argument can lift. The zero value limits nothing.
type Limits struct {
	ReadOnly         bool // offer only the read-only tools
	ForceNoEnv       bool // withhold the account's secrets from every box that is started
	MaxTTLSeconds    int
	MaxRunning       int // boxes in the account, starting and stopping ones included
	AllowedSizes     []string
	RefusePublicURLs bool // refuse links that need no token
}

const (
	defaultTTL boxclient.TTL = 3600
	// lateArrival is how long after its answer was lost a request may still be carried out.
	lateArrival = 2 * time.Minute
	// replayWindow is a little under the 24 hours for which the API remembers a key.
	replayWindow = 23 * time.Hour
	// maxListPages bounds a count of running boxes, at 200 boxes a page.
	maxListPages = 50
)

// apply holds a start to the limits. Inherited has the size and TTL that the API would use for what options leaves out.
func (l Limits) apply(options boxclient.StartOptions, inherited boxclient.Box, r result) (boxclient.StartOptions, error) {
	if len(l.AllowedSizes) > 0 {
		// The size that was checked is the one that is sent, whatever happens to the source meanwhile.
		options.Size = cmp.Or(options.Size, inherited.Size)
		if !slices.Contains(l.AllowedSizes, options.Size) {
			return options, fmt.Errorf("the box's size would be %s, and the operator's BOX_MCP_ALLOWED_SIZES allows only %s. Call again with such a size",
				cmp.Or(options.Size, "unknown"), strings.Join(l.AllowedSizes, ", "))
		}
	}
	if l.MaxTTLSeconds > 0 {
		options.TTL = cmp.Or(options.TTL, inherited.TTL, defaultTTL)
	}
	options.TTL = l.cutTTL(options.TTL, r)
	if l.ForceNoEnv && !options.NoEnv {
		options.NoEnv = true
		r.addNote("The box has none of the account's secrets: the operator has set BOX_MCP_FORCE_NO_ENV.")
	}
	return options, nil
}

func (l Limits) cutTTL(ttl boxclient.TTL, r result) boxclient.TTL {
	limit := boxclient.TTL(l.MaxTTLSeconds)
	if limit == 0 && ttl == boxclient.NoAutoStop {
		r.addNote("ttl_seconds is null, so the box never auto-stops, and bills until box_stop.")
	}
	if limit == 0 || (ttl >= 0 && ttl <= limit) {
		return ttl
	}
	r.addNote("ttl_seconds was cut to %d, the operator's BOX_MCP_MAX_TTL_SECONDS.", limit)
	return limit
}

func (l Limits) checkPublic(public bool) error {
	if public && l.RefusePublicURLs {
		return errors.New("the operator has set BOX_MCP_ALLOW_PUBLIC_URLS to false. Call again without public_access, for a link with a token")
	}
	return nil
}

// startWithinCap calls start if that keeps the account within MaxRunning. Key is the start's idempotency key, or the
// id of the box to resume. Starts take turns, so that each counts the one before it.
func (s *Server) startWithinCap(ctx context.Context, key string, start func() (boxclient.Box, error)) (boxclient.Box, error) {
	limit := s.config.Limits.MaxRunning
	if limit == 0 {
		return start()
	}
	release, err := s.locks.acquire(ctx, "starts")
	if err != nil {
		return boxclient.Box{}, err
	}
	defer release()

	running, err := s.runningBoxes(ctx)
	if err != nil {
		return boxclient.Box{}, withEffect(err, "Nothing was started: the running boxes could not be counted for BOX_MCP_MAX_RUNNING.")
	}
	isRunning := func(key string) bool {
		return slices.ContainsFunc(running, func(b boxclient.Box) bool {
			return b.ID == key || (b.Labels[requestLabel] == key && b.ObservedAt.Sub(b.CreatedAt) < replayWindow)
		})
	}
	maps.DeleteFunc(s.unsettled, func(key string, sent time.Time) bool { return time.Since(sent) > lateArrival || isRunning(key) })
	names := make([]string, len(running))
	for i, b := range running {
		names[i] = b.ID
	}
	for other := range s.unsettled {
		if other != key {
			names = append(names, "a start of unknown outcome")
		}
	}
	if len(names) >= limit && !isRunning(key) {
		return boxclient.Box{}, fmt.Errorf("the operator's BOX_MCP_MAX_RUNNING is %d, and these count against it: %s. Use one of them, or stop one with box_stop",
			limit, output.Clip(strings.Join(names, ", "), 300))
	}

	record, err := start()
	if guest.Uncertain(err) {
		s.unsettled[key] = time.Now()
	} else if err == nil {
		delete(s.unsettled, key)
	}
	return record, err
}

// runningBoxes returns every box that is not known to be down, so a state that is new to us counts.
func (s *Server) runningBoxes(ctx context.Context) ([]boxclient.Box, error) {
	var running []boxclient.Box
	seen := map[string]bool{}
	page := boxclient.Page{Limit: 200}
	for range maxListPages {
		list, err := s.api.List(ctx, "", page)
		if err != nil {
			return nil, err
		}
		for _, b := range list.Boxes {
			if !b.State.Down() && !seen[b.ID] {
				running, seen[b.ID] = append(running, b), true
			}
		}
		if list.NextCursor == "" {
			return running, nil
		}
		if list.NextCursor == page.Cursor {
			break
		}
		page.Cursor = list.NextCursor
	}
	return nil, fmt.Errorf("the account's list of boxes did not end within %d pages", maxListPages)
}
