// Package files reads, lists, searches and changes the files in a box's home directory. Every change, from whichever
// tool, is a list of [Change] values that goes through [Commit]. The bash programs beside this file do the work there.
package files

import (
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/output"
)

//go:embed locate.sh
var locateScript string

// Path is a clean path, relative to the home directory, that does not leave it by name.
type Path string

// ParsePath checks a path that the model gave.
func ParsePath(text string) (Path, error) {
	switch {
	case strings.ContainsRune(text, 0):
		return "", failure.Refuse("a path cannot contain a NUL character")
	case slices.Contains(strings.Split(text, "/"), ".."):
		return "", failure.Refuse(`%s has a ".." segment`, Path(text).Quoted()).WithNext(`Send the path from the home directory down, such as "repo/src/main.go".`)
	case path.IsAbs(text):
		refusal := failure.Refuse("%w", &PathError{Path: Path(text), Problem: Absolute})
		if inside, ok := strings.CutPrefix(path.Clean(text)+"/", "/home/user/"); ok {
			refusal = refusal.WithNext("Send %s.", Path(path.Clean(inside)).Quoted())
		}
		return "", refusal
	}
	return Path(path.Clean(TrimHome(text))), nil
}

// ParseFilePath is for a path that will be written, where a slash at the end means that a directory was intended.
func ParseFilePath(text string) (Path, error) {
	parsed, err := ParsePath(text)
	if err == nil && (parsed == "." || strings.HasSuffix(text, "/")) {
		return "", failure.Refuse("%s names a directory", Path(text).Quoted()).WithNext("Add the file's name.")
	}
	return parsed, err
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
