// Package repo reports on the git repositories in a box. It writes nothing there, not even an index, and runs no
// program that a repository or its configuration names.
package repo

import (
	_ "embed"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/files"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
)

//go:embed open.sh
var openScript string

// maxGitTime is short because, over stdio, every conversation waits behind a call.
const maxGitTime = 20 * time.Second

var (
	// ErrNoGit is returned for a box without git.
	ErrNoGit = errors.New("the box has no git")
	// ErrBadBase is returned for a base that the repository does not have.
	ErrBadBase = errors.New("base is not a commit, branch or tag of this repository")
)

// NoRepositoryError is a path that is in no repository, and does not have exactly one below it.
type NoRepositoryError struct {
	Path  files.Path
	Below []string
}

func (e *NoRepositoryError) Error() string { return e.Path.Quoted() + " is not in a git repository" }

// GitError is a repository that git cannot read.
type GitError struct {
	Complaint string // git's own words, not yet masked
}

func (e *GitError) Error() string { return "git cannot read the repository" }

type dataLine struct {
	Data []byte `sh:"data"`
}

// openAnswer is embedded in the answers of the programs that follow open.sh.
type openAnswer struct {
	Below      *dataLine `sh:"below"`
	TimedOut   bool      `sh:"timed_out"`
	Submodules bool      `sh:"submodules"`
	Filtered   *dataLine `sh:"filtered"`
}

// filtered returns the files that were compared without their filter, as paths from the home directory.
func (a openAnswer) filtered(root string) (names []string) {
	if a.Filtered == nil {
		return nil
	}
	for _, name := range records(a.Filtered.Data) {
		names = append(names, path.Join(root, name))
	}
	return slices.Compact(names) // a conflict is listed twice
}

func (a openAnswer) repositories() []string {
	if a.Below == nil {
		return nil
	}
	found := records(a.Below.Data)
	for i := range found {
		found[i] = path.Clean(found[i])
	}
	slices.Sort(found)
	return found
}

func parts(script string) []string { return []string{files.Locate(), files.Git(), openScript, script} }

func records(data []byte) []string {
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == 0 })
}

// typed turns a program's refusal into one of this package's errors, or into a path's.
func typed(err error, at files.Path, answer openAnswer) error {
	refusal, ok := errors.AsType[*guest.Refusal](err)
	if !ok {
		return err
	}
	switch refusal.Reason {
	case "no_repository":
		err = &NoRepositoryError{Path: at, Below: answer.repositories()}
	case "no_git":
		err = ErrNoGit
	case "bad_base":
		err = ErrBadBase
	case "git_failed":
		gitErr := &GitError{}
		if refusal.Detail != nil {
			gitErr.Complaint = string(*refusal.Detail)
		}
		err = gitErr
	default:
		return at.Explain(err)
	}
	return failure.Mark(failure.NotDone, err)
}
