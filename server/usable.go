package server

import (
	"context"
	"net/http"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
)

type startResult struct {
	Box    box  `json:"box"`
	Usable bool `json:"usable"`
	noted
}

func (r *startResult) summary() string {
	if r.Usable {
		return r.Box.String() + "; usable"
	}
	return r.Box.String() + "; not usable yet"
}

// awaitUsable fills r for a box that was just started, once a command has run in it or the wait is over.
// A record that still shows the state from before the start is taken to be behind.
// Trouble with the API is only a note here: an error would hide a box that bills.
func (s *Server) awaitUsable(ctx context.Context, record boxclient.Box, before boxclient.State, wait time.Duration, r *startResult) error {
	if record.State == "" {
		if fresh, err := s.api.Get(ctx, record.ID); err == nil {
			record = fresh
		}
	}
	down := func() bool { return record.State.Down() && record.State != before }
	current := record.State.Running()
	err := poll(ctx, wait, func(ctx context.Context) (bool, error) {
		if !current {
			fresh, err := s.api.Get(ctx, record.ID)
			if err != nil {
				return apiCode(err) == "not_found", err
			}
			record = fresh
		}
		if current = false; !record.State.Running() {
			return down(), nil
		}
		err := s.shell(record.ID).Probe(ctx)
		r.Usable = err == nil
		return r.Usable || apiStatus(err) == http.StatusForbidden, err
	})

	r.Box = s.showBox(record)
	switch {
	case r.Usable:
	case apiCode(err) == "not_found" || record.State == boxclient.StateCancelled:
		return stated("%s was accepted, but the vendor cancelled it before it got a machine, so it does not run. Call again, with a new request_key if you gave one", record.ID)
	case down() && record.State == boxclient.StateError:
		return stated("%s was started, but failed: %s. It does not run. Call box_resume to try it again, or box_create", record.ID, r.Box.Error)
	case down():
		r.addNote("The box has stopped since it was started. Call box_resume to use it.")
	case apiStatus(err) == http.StatusForbidden:
		r.addNote("The box is up and billing, but the API key may not run commands in it: it needs the exec scope.")
	default:
		r.addNote("The box is up or on its way, but this call has not seen it run a command. Do not start another: call box_get with wait_seconds, or send your command, which waits for it.")
	}
	return nil
}
