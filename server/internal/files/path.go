// Package files reads, writes, lists and searches the files in a box's home directory.
package files

import (
	_ "embed"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/output"
)

//go:embed locate.sh
var locateScript string

// Path is a clean path, relative to the home directory, that does not leave it by name.
type Path string

// ParsePath checks a path that the model gave. Its errors say what to send instead.
func ParsePath(text string) (Path, error) {
	shown := Path(text).Quoted()
	switch {
	case strings.ContainsRune(text, 0):
		return "", errors.New("a path cannot contain a NUL character")
	case slices.Contains(strings.Split(text, "/"), ".."):
		return "", fmt.Errorf(`%s has a ".." segment. Send the path from the home directory down, such as "repo/src/main.go"`, shown)
	case path.IsAbs(text):
		if inside, ok := strings.CutPrefix(path.Clean(text)+"/", "/home/user/"); ok {
			return "", fmt.Errorf("%s is absolute, and paths are relative to the home directory. Send %s", shown, Path(path.Clean(inside)).Quoted())
		}
		return "", fmt.Errorf("%s is absolute, and paths are relative to the home directory. To reach a file outside it, use box_execute_command", shown)
	}
	return Path(path.Clean(TrimHome(text))), nil
}

// TrimHome reads a leading ~ as the home directory, rather than as a directory of that name.
func TrimHome(text string) string {
	if text == "~" || strings.HasPrefix(text, "~/") {
		return "." + text[1:]
	}
	return text
}

// Quoted returns the path as messages show it.
func (p Path) Quoted() string { return fmt.Sprintf("%q", output.Clip(string(p), 200)) }

func (p Path) word() guest.Word { return guest.Text(string(p)) }

// Problem is why a path cannot be used.
type Problem string

// The problems that scripts report, by the names that they use.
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
)

// PathError is a Problem with one path.
type PathError struct {
	Path    Path
	Problem Problem
}

func (e *PathError) Error() string { return e.Path.Quoted() + " " + e.Problem.advice() }

func (p Problem) advice() string {
	switch p {
	case Missing:
		return "does not exist in the box. Paths are relative to the home directory; call box_list_files to see what is there"
	case Outside:
		return "leads through a symlink out of the home directory and /tmp. To reach it, use box_execute_command"
	case Denied:
		return "is not accessible: permission denied. Check its owner and mode with box_execute_command"
	case Directory:
		return "is a directory, not a file. Call box_list_files to see what is in it"
	case NotADirectory:
		return "has a file where a directory should be. Call box_list_files to check the path"
	case Special:
		return "is a pipe, socket or device, not a regular file. Use box_execute_command for it"
	case TooLarge:
		return fmt.Sprintf("takes this call past %d MiB of files. Edit fewer files at once, or use box_execute_command", maxLoadBytes>>20)
	case Conflict:
		return "changed while it was being edited (conflict). Read it again, then repeat the edit"
	case WriteFailed:
		return "could not be written. Check free space and permissions with box_execute_command"
	case Damaged:
		return "was left half written when the disk failed. Read it, and restore it from git or a snapshot"
	}
	return ""
}

// aboutPath turns a script's refusal of one of paths into a PathError.
func aboutPath(err error, paths ...Path) error {
	refusal, ok := errors.AsType[*guest.Refusal](err)
	if !ok || Problem(refusal.Reason).advice() == "" || refusal.Fields.Int(0) >= int64(len(paths)) {
		return err
	}
	return &PathError{Path: paths[refusal.Fields.Int(0)], Problem: Problem(refusal.Reason)}
}
