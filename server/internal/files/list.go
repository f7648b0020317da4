package files

import (
	"context"
	_ "embed"
	"path"
	"slices"
	"strconv"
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
)

// Scope is where a listing or search looks.
type Scope struct {
	Path Path
	Glob string
}

// walkArgs and walkAnswer are embedded in those of the programs that follow walk.sh.
type walkArgs struct {
	Path      Path       `sh:"path"`
	Glob      string     `sh:"glob"`
	TimeLimit guest.Wait `sh:"time_limit"`
}

type walkAnswer struct {
	Single   bool `sh:"single"` // the path is a file
	TimedOut bool `sh:"timed_out"`
}

type dataLine struct {
	Data []byte `sh:"data"`
}

func (s Scope) args(ctx context.Context) (walkArgs, error) {
	// Results name files from the home directory, so a glob that was copied from one starts with the path.
	regex, err := globToRegex(strings.TrimPrefix(strings.TrimPrefix(s.Glob, "/home/user/"), string(s.Path)+"/"))
	return walkArgs{Path: s.Path, Glob: regex, TimeLimit: guest.WaitFor(ctx, maxWalkTime)}, err
}

// name gives the path from the home directory of what a walk found.
func (s Scope) name(answer walkAnswer, found string) string {
	if answer.Single {
		return string(s.Path)
	}
	return path.Join(string(s.Path), found)
}

type listArgs struct {
	Walk  walkArgs
	Depth int `sh:"depth"`
	Limit int `sh:"limit"`
}

type listAnswer struct {
	walkAnswer
	Entries dataLine  `sh:"entries"`
	Binary  *dataLine `sh:"binary"`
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
	walk, err := scope.args(ctx)
	if err != nil {
		return Listing{}, err
	}
	program := guest.Program[listArgs, listAnswer]{Parts: []string{locateScript, walkScript, listScript}, ReadOnly: true}
	reply, err := program.Run(ctx, shell, listArgs{Walk: walk, Depth: depth, Limit: fetched})
	if err != nil {
		return Listing{}, aboutPath(err, scope.Path)
	}
	answer := reply.Answer
	name := func(found string) string { return scope.name(answer.walkAnswer, found) }
	records := strings.FieldsFunc(string(answer.Entries.Data), func(r rune) bool { return r == 0 })
	listing := Listing{TimedOut: answer.TimedOut, Truncated: len(records) == fetched}
	var binary []string
	if scope.Glob == "" && !answer.Single && answer.Binary != nil {
		binary = strings.Split(string(answer.Binary.Data), "\x00")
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
