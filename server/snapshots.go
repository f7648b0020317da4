package server

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
)

func (s *Server) snapshotTools() []tool {
	return []tool{
		newTool(spec{
			name: "box_snapshot_save", title: "Save a snapshot", effect: destroys, invoking: "Saving a snapshot…", invoked: "Saved a snapshot",
			description: "Save a box's disk under a name, for box_create's from_snapshot. It never expires, and bills beyond the plan's allowance. replace overwrites a snapshot of that name.",
		}, s.saveSnapshot),
		newTool(spec{
			name: "box_snapshot_list", title: "List saved snapshots", effect: reads, invoking: "Listing snapshots…", invoked: "Listed snapshots",
			description: "List the account's saved snapshots, newest first.",
		}, s.listSnapshots),
	}
}

const maxListedSnapshots = 200

type snapshot struct {
	Name        string     `json:"name"`
	Status      string     `json:"status"`
	SourceBoxID string     `json:"source_box_id"`
	Size        string     `json:"size,omitempty"`
	SizeBytes   int64      `json:"size_bytes,omitempty"`
	CreatedAt   *time.Time `json:"created_at"`
	Error       string     `json:"error,omitempty"`
}

func (s *Server) showSnapshot(saved boxclient.Snapshot) snapshot {
	return snapshot{
		Name: saved.Name, Status: saved.Status, SourceBoxID: saved.SourceBoxID, Size: saved.Size, SizeBytes: saved.SizeBytes,
		CreatedAt: optionalTime(saved.CreatedAt), Error: s.quote(saved.Error),
	}
}

func (s snapshot) String() string {
	text := fmt.Sprintf("snapshot %q of %s is %s", s.Name, s.SourceBoxID, s.Status)
	if s.CreatedAt != nil {
		text += ", taken at " + s.CreatedAt.Format(time.RFC3339)
	}
	return text
}

type saveSnapshotArgs struct {
	onBox
	Name        string `json:"name" arg:"required" pattern:"^[a-z0-9][a-z0-9-]{0,62}$" like:"1 to 63 lower-case letters, digits and hyphens, such as node-app"`
	Replace     bool   `json:"replace" default:"false"`
	WaitSeconds int    `json:"wait_seconds" default:"30" min:"0"`
}

type saveSnapshotResult struct {
	Snapshot snapshot `json:"snapshot"`
	noted
}

func (r *saveSnapshotResult) summary() string { return r.Snapshot.String() }

func (s *Server) saveSnapshot(ctx context.Context, args saveSnapshotArgs) (*saveSnapshotResult, error) {
	saved, err := s.beginSnapshot(ctx, args)
	if err != nil {
		return nil, err
	}
	begun := saved.CreatedAt
	_ = poll(ctx, seconds(args.WaitSeconds), func(ctx context.Context) (bool, error) {
		// The snapshot that is being replaced may be shown until the new one is ready.
		if fresh, err := s.api.Snapshot(ctx, args.Name); err == nil && !fresh.CreatedAt.Before(begun) {
			saved = fresh
		}
		return saved.Status != "saving", nil
	})

	r := &saveSnapshotResult{Snapshot: s.showSnapshot(saved)}
	switch saved.Status {
	case "ready":
	case "failed":
		return nil, stated("the snapshot was not saved: %s. Call box_snapshot_list to see what is there, then call again", r.Snapshot.Error)
	default:
		r.addNote("It is still being saved. Do not save it again: call box_snapshot_list later to see it become ready.")
	}
	return r, nil
}

// beginSnapshot looks first, because the API replaces a snapshot of the same name without asking.
func (s *Server) beginSnapshot(ctx context.Context, args saveSnapshotArgs) (boxclient.Snapshot, error) {
	release, err := s.locks.acquire(ctx, "snapshot "+args.Name)
	if err != nil {
		return boxclient.Snapshot{}, err
	}
	defer release()

	if !args.Replace {
		existing, err := s.api.Snapshot(ctx, args.Name)
		if err == nil {
			return existing, fmt.Errorf("that name is taken: %s. Choose another name, or set replace to overwrite it", s.showSnapshot(existing))
		}
		if apiStatus(err) != http.StatusNotFound || apiCode(err) == "" {
			return existing, err
		}
	}
	saved, err := s.api.SaveSnapshot(ctx, args.BoxID, args.Name)
	if apiCode(err) == "save_in_progress" {
		return saved, reworded(err, "a snapshot of that name is being saved already", "Call box_snapshot_list later to see it become ready.")
	}
	return saved, ifUncertain(err, "The save may have begun. Call box_snapshot_list before you repeat it.")
}

type listSnapshotsResult struct {
	Snapshots []snapshot `json:"snapshots"`
	noted
}

func (r *listSnapshotsResult) summary() string {
	return plural(len(r.Snapshots), "saved snapshot", "saved snapshots")
}
func (r *listSnapshotsResult) details() string { return lines(r.Snapshots, snapshot.String) }

func (s *Server) listSnapshots(ctx context.Context, _ struct{}) (*listSnapshotsResult, error) {
	all, err := s.api.Snapshots(ctx)
	if err != nil {
		return nil, err
	}
	r := &listSnapshotsResult{Snapshots: []snapshot{}}
	for _, saved := range all[:min(len(all), maxListedSnapshots)] {
		r.Snapshots = append(r.Snapshots, s.showSnapshot(saved))
	}
	if len(all) > maxListedSnapshots {
		r.addNote("Only the newest %d of %d are shown.", maxListedSnapshots, len(all))
	}
	return r, nil
}
