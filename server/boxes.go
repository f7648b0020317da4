package server

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
)

func (s *Server) boxTools() []tool {
	return []tool{
		newTool(spec{
			name: "box_list", title: "List boxes", effect: reads, invoking: "Listing boxes…", invoked: "Listed boxes",
			description: "List the account's boxes, newest first. States ready, idle and running are up and billing; archived is stopped.",
		}, s.listBoxes),
		newTool(spec{
			name: "box_get", title: "Get a box", effect: reads, invoking: "Checking the box…", invoked: "Checked the box",
			description: "Get a box's state, size and auto-stop time. wait_seconds waits while it is starting or stopping.",
		}, s.getBox),
	}
}

// box is the part of a box's record that results may show.
type box struct {
	ID                string     `json:"id"`
	Name              string     `json:"name"`
	State             string     `json:"state"`
	Size              string     `json:"size"`
	VCPU              int        `json:"vcpu"`
	MemoryGB          float64    `json:"memory_gb"`
	CreatedAt         *time.Time `json:"created_at"`
	StopsAt           *time.Time `json:"stops_at"`
	SnapshotAvailable bool       `json:"snapshot_available"`
	SnapshotStatus    string     `json:"snapshot_status,omitempty"`
	SnapshotAt        *time.Time `json:"snapshot_at,omitempty"`
	Error             string     `json:"error,omitempty"`
}

func (s *Server) showBox(b boxclient.Box) box {
	return box{
		ID: b.ID, Name: b.Name, State: string(b.State), Size: b.Size, VCPU: b.VCPU, MemoryGB: b.MemoryGB,
		CreatedAt: optionalTime(b.CreatedAt), StopsAt: optionalTime(b.StopsAt), Error: s.quote(b.Error),
		SnapshotAvailable: b.SnapshotAvailable, SnapshotStatus: b.LastSnapshotStatus, SnapshotAt: optionalTime(b.SnapshotAt),
	}
}

func (s *Server) showBoxes(records []boxclient.Box) []box {
	boxes := make([]box, len(records))
	for i, record := range records {
		boxes[i] = s.showBox(record)
	}
	return boxes
}

func (b box) String() string {
	text := fmt.Sprintf("%s %q is %s (%s, %d vCPU, %g GB)", b.ID, b.Name, b.State, b.Size, b.VCPU, b.MemoryGB)
	if b.StopsAt != nil {
		text += ", stops at " + b.StopsAt.Format(time.RFC3339)
	}
	if b.Error != "" {
		text += ", error: " + b.Error
	}
	return text
}

type boxResult struct {
	Box box `json:"box"`
	noted
}

func (r *boxResult) summary() string { return r.Box.String() }

type paging struct {
	Limit  int    `json:"limit" default:"50" min:"1" max:"200"`
	Cursor string `json:"cursor" doc:"next_cursor of the page before"`
	Sort   string `json:"sort" default:"desc" enum:"asc,desc"`
}

func (p paging) page() boxclient.Page {
	return boxclient.Page{Limit: p.Limit, Cursor: p.Cursor, Sort: p.Sort}
}

// next drops a cursor that would lead in a circle: the API answers a cursor that it cannot read with its first page.
func (p paging) next(cursor string) *string {
	if cursor == "" || cursor == p.Cursor {
		return nil
	}
	return &cursor
}

func cursorLine(cursor *string) string {
	if cursor == nil {
		return ""
	}
	return "next_cursor: " + *cursor + "\n"
}

type listBoxesArgs struct {
	paging
	State string `json:"state" doc:"Comma-separated, such as ready,idle,running"`
}

type listBoxesResult struct {
	Boxes      []box   `json:"boxes"`
	NextCursor *string `json:"next_cursor"`
	noted
}

func (r *listBoxesResult) summary() string { return plural(len(r.Boxes), "box", "boxes") }
func (r *listBoxesResult) details() string {
	return lines(r.Boxes, box.String) + cursorLine(r.NextCursor)
}

func (s *Server) listBoxes(ctx context.Context, args listBoxesArgs) (*listBoxesResult, error) {
	// The API has no states by these names, though its command line and people use them.
	states := strings.NewReplacer(" ", "", "stopped", "archived", "stopping", "archiving").Replace(args.State)
	list, err := s.api.List(ctx, states, args.page())
	if err != nil {
		return nil, err
	}
	r := &listBoxesResult{Boxes: s.showBoxes(list.Boxes), NextCursor: args.next(list.NextCursor)}
	if states == "running" {
		r.addNote(`A box that is up is usually "idle" or "ready". To list them all, use state "ready,idle,running".`)
	}
	return r, nil
}

type getBoxArgs struct {
	onBox
	WaitSeconds int `json:"wait_seconds" default:"0" min:"0"`
}

func (s *Server) getBox(ctx context.Context, args getBoxArgs) (*boxResult, error) {
	record, err := s.api.Get(ctx, args.BoxID)
	if err != nil {
		return nil, err
	}
	changing := func(b boxclient.Box) bool { return b.State.Starting() || b.State == boxclient.StateArchiving }
	if record, err = s.awaitBox(ctx, record, seconds(args.WaitSeconds), changing); err != nil {
		return nil, err
	}
	r := &boxResult{Box: s.showBox(record)}
	switch {
	case changing(record):
		r.addNote("It is still starting or stopping. Call box_get with wait_seconds to wait for it.")
	case !record.DataExpiredAt.IsZero():
		r.addNote("Its disk has expired, so it cannot be resumed or forked.")
	case record.StopFailing:
		r.addNote(stopPending)
	}
	return r, nil
}

// awaitBox reads a box's record again for as long as busy holds, within the wait.
// It returns the last record that it saw, and fails only if the box is gone.
func (s *Server) awaitBox(ctx context.Context, record boxclient.Box, wait time.Duration, busy func(boxclient.Box) bool) (boxclient.Box, error) {
	if !busy(record) {
		return record, nil
	}
	err := poll(ctx, wait, func(ctx context.Context) (bool, error) {
		fresh, err := s.api.Get(ctx, record.ID)
		if err != nil {
			return apiCode(err) == "not_found", err
		}
		record = fresh
		return !busy(record), nil
	})
	if apiCode(err) == "not_found" {
		return record, err
	}
	return record, nil
}
