package repo

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	_ "embed"
	"io"
	"path"
	"strings"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/files"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
)

//go:embed diff.sh
var diffScript string

// The limits of one diff. Files beyond them are still listed, up to MaxUntrackedNames of the untracked ones.
const (
	MaxFileBytes      = 1 << 20
	MaxDiffBytes      = 4 << 20
	MaxUntracked      = 200
	MaxUntrackedNames = 2000
)

// Status is what happened to a file.
type Status string

// An Untracked file is one that git neither tracks nor ignores.
const (
	Added     Status = "added"
	Modified  Status = "modified"
	Deleted   Status = "deleted"
	Renamed   Status = "renamed"
	Untracked Status = "untracked"
)

// FileDiff sums up one file's part of a diff. Its paths start from the home directory.
type FileDiff struct {
	Path, MovedFrom string
	Status          Status
	Added, Removed  int
	Binary          bool
	Shortened       bool // the text lacks some or all of its lines
}

// Diff is a set of changes. Nothing in it is masked yet, and it is cut only between lines.
type Diff struct {
	Root       string // the folder that the paths in Text start from
	Files      []FileDiff
	Text       string
	Incomplete bool     // time or room ran out, so Files may lack some
	Submodules bool     // the repository has some, and edits inside them are not seen
	Unfiltered []string // compared without their filter, so they may only seem changed
}

type diffArgs struct {
	Path         files.Path `sh:"path"`
	Base         string     `sh:"base"`
	TimeLimit    guest.Wait `sh:"time_limit"`
	MaxFileBytes int        `sh:"max_file_bytes"`
	MaxBytes     int        `sh:"max_bytes"`
	MaxUntracked int        `sh:"max_untracked"`
	MaxNames     int        `sh:"max_names"`
}

type diffAnswer struct {
	openAnswer
	Diff struct {
		Root      []byte `sh:"root"`
		Untracked []byte `sh:"untracked"`
		Patch     []byte `sh:"patch"`
	} `sh:"diff"`
	Cut bool `sh:"cut"`
}

// WorkSince compares what is under a path, staged or not, with base: HEAD if empty, and for "main..." the commit at
// which HEAD left main. A path outside any repository stands for the only one below it.
func WorkSince(ctx context.Context, shell guest.Shell, at files.Path, base string) (Diff, error) {
	if strings.ContainsRune(base, 0) {
		return Diff{}, ErrBadBase
	}
	base = strings.Replace(cmp.Or(strings.TrimSpace(base), "HEAD"), "...HEAD", "...", 1)
	reply, err := guest.Program[diffArgs, diffAnswer]{Parts: parts(diffScript), ReadOnly: true}.Run(ctx, shell, diffArgs{
		Path: at, Base: base, TimeLimit: guest.WaitFor(ctx, maxGitTime),
		MaxFileBytes: MaxFileBytes, MaxBytes: MaxDiffBytes, MaxUntracked: MaxUntracked, MaxNames: MaxUntrackedNames,
	})
	answer := reply.Answer
	if err != nil {
		return Diff{}, typed(err, at, answer.openAnswer)
	}
	text, err := unpack(answer.Diff.Patch)
	if err != nil {
		return Diff{}, &guest.BrokenError{Problem: "its diff is damaged"}
	}
	// Half a line could end in half a secret.
	text = text[:bytes.LastIndexByte(text, '\n')+1]

	untracked := records(answer.Diff.Untracked)
	diff := Diff{
		Root: path.Clean(string(answer.Diff.Root)), Text: string(text), Submodules: answer.Submodules,
		Incomplete: answer.TimedOut || answer.Cut || len(untracked) == MaxUntrackedNames || strings.Contains(reply.Stderr, "could not open directory"),
	}
	diff.Unfiltered = answer.filtered(diff.Root)
	diff.Files = withUntracked(summarize(diff.Text), untracked)
	for i := range diff.Files {
		file := &diff.Files[i]
		file.Path = path.Join(diff.Root, file.Path)
		if file.MovedFrom != "" {
			file.MovedFrom = path.Join(diff.Root, file.MovedFrom)
		}
	}
	return diff, nil
}

func unpack(packed []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(reader, MaxDiffBytes+MaxFileBytes))
}

// withUntracked marks the new files that git does not track, and adds those that the text leaves out.
func withUntracked(shown []FileDiff, untracked []string) []FileDiff {
	added := map[string]int{}
	for i, file := range shown {
		if file.Status == Added {
			added[file.Path] = i
		}
	}
	for _, name := range untracked {
		if i, ok := added[name]; ok {
			shown[i].Status = Untracked
		} else {
			shown = append(shown, FileDiff{Path: name, Status: Untracked, Shortened: true})
		}
	}
	return shown
}
