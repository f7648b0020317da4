package files

import (
	"context"
	_ "embed"
	"errors"
	"regexp"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
)

var (
	//go:embed history.sh
	historyScript string
	//go:embed history_list.sh
	historyListScript string
	//go:embed history_load.sh
	historyLoadScript string
)

// The limits of the history in a box. The sizes count what files held before a change, and the bytes that it added.
const (
	MaxKeptChanges     = 200
	MaxKeptDays        = 7
	MaxKeptBytes       = 100 << 20
	MaxKeptChangeBytes = 10 << 20
)

const (
	// recordPageBytes is under the API's cap of 8 MiB on a command's output.
	recordPageBytes = 7 << 20
	// recordHeadBytes holds the paths of about 40 files.
	recordHeadBytes = 12_000
)

// The reasons for which a change cannot be loaded.
var (
	ErrBadChangeID   = errors.New("a change_id looks like chg_3f9c0a71be42")
	ErrNoSuchChange  = errors.New("the box's history has no such change")
	ErrChangeDamaged = errors.New("the box's copy of that change was damaged")
	ErrNewerFormat   = errors.New("that change was kept by a newer version of this server")
)

var changeID = regexp.MustCompile(`^chg_[0-9a-f]{12}$`)

// ChangeSummary is a change in a box's history.
type ChangeSummary struct {
	ID    string
	Time  time.Time
	Paths []Path // the first of them, if there are dozens
	Files int    // how many there are in all, or 0 if the record cannot be read
}

// KeptChange is a change with its files' contents.
type KeptChange struct {
	ID    string
	Time  time.Time
	Files []Revision // a move is a file that was made and one that was deleted
}

// Revision is one file on either side of a change.
type Revision struct {
	Before, After File
	folders       int // how many of the folders above it the change made
}

// RecentChanges returns up to limit changes, newest first, and how many the box has. It only reads, in one request.
func RecentChanges(ctx context.Context, shell guest.Shell, limit int) (recent []ChangeSummary, total int, err error) {
	type args struct {
		Limit int `sh:"limit"`
		Head  int `sh:"head"`
	}
	type answer struct {
		History struct {
			Total int `sh:"total"`
		} `sh:"history"`
		Changes []struct {
			ID   string    `sh:"id"`
			Time time.Time `sh:"time"`
			Head *string   `sh:"head"`
		} `sh:"change"`
	}
	program := guest.Program[args, answer]{Parts: []string{historyScript, historyListScript}, ReadOnly: true}
	reply, err := program.Run(ctx, shell, args{Limit: limit, Head: recordHeadBytes})
	if err != nil {
		return nil, 0, err
	}
	for _, change := range reply.Answer.Changes {
		summary := ChangeSummary{ID: change.ID, Time: change.Time}
		if change.Head != nil {
			summary.Paths, summary.Files = recordPaths(*change.Head)
		}
		recent = append(recent, summary)
	}
	return recent, reply.Answer.History.Total, nil
}

// LoadChange returns a change, checked against its hashes. It only reads, in one request for each 5 MiB that was kept.
func LoadChange(ctx context.Context, shell guest.Shell, id string) (KeptChange, error) {
	type args struct {
		ID     string `sh:"id"`
		Offset int    `sh:"offset"`
		Length int    `sh:"length"`
	}
	type answer struct {
		Page *struct {
			Time time.Time `sh:"time"`
			Size int       `sh:"size"`
			Text *string   `sh:"text"`
		} `sh:"page"`
	}
	if !changeID.MatchString(id) {
		return KeptChange{}, failure.Mark(failure.NotDone, ErrBadChangeID)
	}
	program := guest.Program[args, answer]{Parts: []string{historyScript, historyLoadScript}, ReadOnly: true}
	change := KeptChange{ID: id}
	var encoded string
	for offset, size := 0, 1; offset < size; offset += recordPageBytes {
		reply, err := program.Run(ctx, shell, args{ID: id, Offset: offset, Length: recordPageBytes})
		page := reply.Answer.Page
		switch {
		case err != nil:
			return KeptChange{}, err
		case page == nil:
			return KeptChange{}, failure.Mark(failure.NotDone, ErrNoSuchChange)
		case page.Text == nil || page.Size > 2*MaxKeptChangeBytes:
			return KeptChange{}, failure.Mark(failure.NotDone, ErrChangeDamaged)
		}
		change.Time, size, encoded = page.Time, page.Size, encoded+*page.Text
	}
	var err error
	change.Files, err = parseRecord(encoded)
	return change, failure.Mark(failure.NotDone, err)
}
