package server

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/output"
)

func (s *Server) eventTools() []tool {
	return []tool{
		newTool(spec{
			name: "box_list_events", title: "List a box's events", effect: reads, invoking: "Reading events…", invoked: "Read events",
			description: "Show when a box was created, snapshotted and stopped, and events of the vendor's own agent (usually none). For commands, use box_job_list.",
		}, s.listEvents),
	}
}

// maxEventChars is shared by the texts of one page.
const maxEventChars = 20_000

type listEventsArgs struct {
	onBox
	paging
	Type string `json:"type" doc:"Comma-separated, such as prompt,response"`
}

type event struct {
	ID     string     `json:"id,omitempty"`
	Type   string     `json:"type"`
	Time   *time.Time `json:"time"`
	Status string     `json:"status,omitempty"`
	Text   string     `json:"text,omitempty"`
}

func (e event) String() string {
	text := e.Type
	if e.Time != nil {
		text = e.Time.Format(time.RFC3339) + " " + text
	}
	if e.Status != "" {
		text += " (" + e.Status + ")"
	}
	if e.Text != "" {
		text += ": " + e.Text
	}
	return text
}

type listEventsResult struct {
	Events     []event `json:"events"`
	NextCursor *string `json:"next_cursor"`
	Lifecycle  []event `json:"lifecycle,omitempty"`
	noted
}

func (r *listEventsResult) summary() string {
	return fmt.Sprintf("%s, %s", plural(len(r.Events), "agent event", "agent events"), plural(len(r.Lifecycle), "lifecycle time", "lifecycle times"))
}

func (r *listEventsResult) details() string {
	return lines(slices.Concat(r.Lifecycle, r.Events), event.String) + cursorLine(r.NextCursor)
}

func (s *Server) listEvents(ctx context.Context, args listEventsArgs) (*listEventsResult, error) {
	r := &listEventsResult{Events: []event{}}
	var list boxclient.EventList
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		list, err = s.api.Events(ctx, args.BoxID, args.Type, args.page())
		return err
	})
	if args.Cursor == "" {
		group.Go(func() error {
			record, err := s.api.Get(ctx, args.BoxID)
			r.Lifecycle = lifecycle(record)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	r.NextCursor = args.next(list.NextCursor)
	if s.redactor.Value(&list) {
		r.addNote(redactedNote)
	}
	for _, e := range list.Events {
		text := output.Clip(e.Text, maxEventChars/len(list.Events))
		r.Events = append(r.Events, event{ID: e.ID, Type: e.Type, Time: optionalTime(e.Time), Status: e.Status, Text: text})
	}
	return r, nil
}

// lifecycle is read off the record, because starts and stops make no events.
func lifecycle(b boxclient.Box) []event {
	var events []event
	add := func(kind string, at time.Time) {
		if !at.IsZero() {
			events = append(events, event{Type: kind, Time: optionalTime(at)})
		}
	}
	add("created", b.CreatedAt)
	add("last_snapshot", b.SnapshotAt)
	add("stopped", b.StoppedAt)
	if b.State == boxclient.StateArchived && b.StoppedAt.IsZero() {
		events = append(events, event{Type: "stopped"}) // the legacy API does not say when
	}
	add("disk_expired", b.DataExpiredAt)
	add("auto_stop", b.StopsAt)
	return events
}
