package files

import (
	"errors"
	"fmt"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
)

// Problem is why a path cannot be used.
type Problem string

// The problems that programs report, by the names that they use, and then those that are found here.
const (
	Missing       Problem = "missing"
	Outside       Problem = "outside"
	Denied        Problem = "denied"
	Directory     Problem = "directory"
	NotADirectory Problem = "not_a_directory"
	Special       Problem = "special"
	TooLarge      Problem = "too_large"
	Conflict      Problem = "conflict"
	WriteFailed   Problem = "write_failed"
	Damaged       Problem = "damaged"

	Absolute  Problem = "absolute"  // where no absolute path is admitted
	Elsewhere Problem = "elsewhere" // absolute, and under neither the home directory nor /tmp
	NotText   Problem = "not_text"
)

// PathError is a Problem with one path.
type PathError struct {
	Path    Path
	Problem Problem
	Size    int64  // of a file that is not text
	Similar []Path // what a missing path may have been meant for
}

func (e *PathError) Error() string { return e.Path.Quoted() + " " + e.describe() }

func (e *PathError) describe() string {
	switch e.Problem {
	case Missing:
		return "does not exist in the box"
	case Outside:
		return "leads through a symlink out of the home directory and /tmp"
	case Denied:
		return "is not accessible: permission denied"
	case Directory:
		return "is a directory, not a file"
	case NotADirectory:
		return "has a file where a directory should be"
	case Special:
		return "is a pipe, socket or device, not a regular file"
	case TooLarge:
		return fmt.Sprintf("takes this call past %d MiB of files", MaxLoadBytes>>20)
	case Conflict:
		return "changed while it was being edited (conflict)"
	case WriteFailed:
		return "could not be written"
	case Damaged:
		return "was left half written when its write was interrupted"
	case Absolute:
		return "is absolute, and paths are relative to the home directory"
	case Elsewhere:
		return "is outside " + home + " and /tmp"
	case NotText:
		return fmt.Sprintf("is binary, not UTF-8 text (%d bytes)", e.Size)
	}
	return ""
}

// aboutPath turns a program's refusal of one of paths into a PathError with the same outcome.
func aboutPath(err error, paths ...Path) error {
	refusal, ok := errors.AsType[*guest.Refusal](err)
	if !ok || refusal.Index == nil || *refusal.Index >= len(paths) {
		return err
	}
	pathErr := &PathError{Path: paths[*refusal.Index], Problem: Problem(refusal.Reason)}
	if pathErr.describe() == "" {
		return err
	}
	if pathErr.Problem == Missing && refusal.Detail != nil {
		pathErr = NotFound(pathErr.Path, *refusal.Detail)
	}
	return failure.Mark(failure.OutcomeOf(err), pathErr)
}

// Explain turns a refusal from [Locate]'s bash, in a program that was given this path alone, into a [PathError].
func (p Path) Explain(err error) error { return aboutPath(err, p) }
