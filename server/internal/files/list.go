package files

import (
	"context"
	_ "embed"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
)

//go:embed list.sh
var listScript string

const defaultDepth, maxDepth = 2, 100

type listArgs struct {
	Walk  walkArgs
	Depth int `sh:"depth"`
	Limit int `sh:"limit"`
}

type listAnswer struct {
	walkAnswer
	Entries dataLine `sh:"entries"` // an empty record comes before the ignored ones
}

// Entry is one name in a listing.
type Entry struct {
	Path    string
	Type    string // file, directory, symlink or other
	Size    int64  // of a file
	Ignored bool   // by git
}

// Listing is part of a tree, sorted by path, with what git ignores last. When it is cut, that goes first, and then the
// deepest entries.
type Listing struct {
	Entries   []Entry
	Depth     int
	Limited   bool // the depth may have kept a glob from matching
	Truncated bool
	Gaps
}

// List returns up to limit entries, at most depth levels below the scope's path. A depth of 0 leaves it to the glob.
// It writes nothing.
func List(ctx context.Context, shell guest.Shell, scope Scope, depth, limit int) (Listing, error) {
	walk, glob, err := scope.args(ctx)
	if err != nil {
		return Listing{}, err
	}
	if depth == 0 {
		if depth = min(defaultDepth+glob.slashes, maxDepth); glob.anyDepth {
			depth = maxDepth
		}
	}
	program := guest.Program[listArgs, listAnswer]{Parts: []string{locateScript, gitScript, walkScript, listScript}, ReadOnly: true}
	reply, err := program.Run(ctx, shell, listArgs{Walk: walk, Depth: depth, Limit: max(limit+1, 200)})
	if err != nil {
		return Listing{}, scope.explain(err)
	}
	answer := reply.Answer
	listing := Listing{Depth: depth, Limited: glob.include != "" && depth < maxDepth && !answer.Single, Gaps: scope.gaps(answer.walkAnswer, reply.Stderr)}
	room, ignored := maxResultChars, false
	for record := range strings.SplitSeq(string(answer.Entries.Data), "\x00") {
		if record == "" {
			ignored = true
			continue
		}
		// A record is "PATH/TYPE/SIZE".
		typed, size := path.Split(record)
		found, kind := path.Split(strings.TrimSuffix(typed, "/"))
		entry := Entry{Path: scope.name(answer.walkAnswer, found), Type: entryType(kind), Ignored: ignored}
		if kind == "f" {
			if entry.Size, err = strconv.ParseInt(size, 10, 64); err != nil {
				return Listing{}, &guest.BrokenError{Problem: "a file's size is malformed"}
			}
		}
		if room -= len(entry.Path); room < 0 || len(listing.Entries) == limit {
			listing.Truncated = true
			break
		}
		listing.Entries = append(listing.Entries, entry)
	}
	slices.SortFunc(listing.Entries, func(a, b Entry) int {
		switch {
		case a.Ignored == b.Ignored:
			return slices.Compare(strings.Split(a.Path, "/"), strings.Split(b.Path, "/"))
		case a.Ignored:
			return 1
		}
		return -1
	})
	return listing, nil
}

func entryType(letter string) string {
	switch letter {
	case "f":
		return "file"
	case "d":
		return "directory"
	case "l":
		return "symlink"
	}
	return "other"
}
