package files

import (
	"context"
	_ "embed"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
)

var (
	//go:embed walk.sh
	walkScript string
	//go:embed list.sh
	listScript string
)

const (
	// maxWalkTime is short because, over stdio, every conversation waits behind a search.
	maxWalkTime = 20 * time.Second
	// maxResultChars bounds the paths and text of one listing or search, whatever its limit.
	maxResultChars = 20_000
	// timedOut is the exit code of timeout(1).
	timedOut = "124"
)

// Scope is where a listing or search looks.
type Scope struct {
	Path Path
	Glob string
}

// walk runs a script that follows walk.sh. The function that it returns names what the script found, from the home directory.
func (s Scope) walk(ctx context.Context, shell guest.Shell, script string, args ...guest.Word) (guest.Answer, func(string) string, error) {
	// Results name files from the home directory, so a glob that was copied from one starts with the path.
	regex, err := globToRegex(strings.TrimPrefix(strings.TrimPrefix(s.Glob, "/home/user/"), string(s.Path)+"/"))
	if err != nil {
		return guest.Answer{}, nil, err
	}
	answer, err := shell.Run(ctx, guest.Script{locateScript, walkScript, script}, func() []guest.Word {
		limit := max(guest.Fit(ctx, maxWalkTime), 100*time.Millisecond) // to timeout, zero means never
		return append([]guest.Word{s.Path.word(), guest.Text(regex), guest.Seconds(limit)}, args...)
	})
	single := answer.Line("single") != nil
	return answer, func(found string) string {
		if single {
			return string(s.Path)
		}
		return path.Join(string(s.Path), found)
	}, aboutPath(err, s.Path)
}

// Entry is one name in a listing.
type Entry struct {
	Path string
	Type string // file, directory, symlink or other
	Size int64  // of a file
}

// Listing is part of a tree, sorted by path. When it is cut, the deepest entries go first.
type Listing struct {
	Entries   []Entry
	Binary    []string // files that were left out; a glob or a path that names them brings them in
	Truncated bool
	TimedOut  bool
}

// List returns up to limit entries, at most depth levels below the scope's path. It writes nothing.
func List(ctx context.Context, shell guest.Shell, scope Scope, depth, limit int) (Listing, error) {
	// Twice the limit, so that binary files seldom leave the listing short.
	fetched := 2*limit + 1
	answer, name, err := scope.walk(ctx, shell, listScript, guest.Int(depth), guest.Int(fetched))
	if err != nil {
		return Listing{}, err
	}
	records := strings.FieldsFunc(string(answer.Line("entries").Bytes(0)), func(r rune) bool { return r == 0 })
	listing := Listing{TimedOut: answer.Line("walked").String(0) == timedOut, Truncated: len(records) == fetched}
	var binary []string
	if scope.Glob == "" && answer.Line("single") == nil {
		binary = strings.Split(string(answer.Line("binary").Bytes(0)), "\x00")
	}
	room := maxResultChars
	for _, record := range records {
		// A record is "DEPTH PATH/TYPE/SIZE".
		_, record, _ = strings.Cut(record, " ")
		typed, size := path.Split(record)
		found, kind := path.Split(strings.TrimSuffix(typed, "/"))
		found = strings.TrimSuffix(found, "/")
		if slices.Contains(binary, found) {
			listing.Binary = append(listing.Binary, name(found))
			continue
		}
		entry := Entry{Path: name(found), Type: entryType(kind)}
		if kind == "f" {
			entry.Size = guest.Line{size}.Int(0)
		}
		if room -= len(entry.Path); room < 0 || len(listing.Entries) == limit {
			listing.Truncated = true
			break
		}
		listing.Entries = append(listing.Entries, entry)
	}
	slices.SortFunc(listing.Entries, func(a, b Entry) int {
		return slices.Compare(strings.Split(a.Path, "/"), strings.Split(b.Path, "/"))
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
