package tools

import (
	"fmt"
	"strings"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/files"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/output"
)

// parsePath checks the path of a file or folder that is only read. An empty one is the home directory.
func (d *Deps) parsePath(text string) (files.Path, error) { return d.Paths.Parse(".", text) }

// parseFilePath checks the path of a file that will be written.
func (d *Deps) parseFilePath(text string) (files.Path, error) { return d.Paths.ParseFile(".", text) }

const replacedNote = "Bytes that are not UTF-8 are shown as \uFFFD. They are unchanged in the box, so do not write that back."

// someOf names the first few of some paths, and counts the rest.
func (d *Deps) someOf(paths []string) string {
	const maxNamed, maxChars = 5, 100
	var named []string
	for _, path := range paths[:min(len(paths), maxNamed)] {
		named = append(named, output.Clip(d.Redactor.String(path), maxChars))
	}
	text := strings.Join(named, ", ")
	if len(paths) > maxNamed {
		text += fmt.Sprintf(" and %d more", len(paths)-maxNamed)
	}
	return text
}

// adviseOnSimilar names what a missing path may have been meant for.
func adviseOnSimilar(similar []files.Path) string {
	const maxChars = 500
	var names []string
	for _, path := range similar {
		if name := path.Exact(); len(strings.Join(names, " or ")+name) <= maxChars {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "Did you mean " + strings.Join(names, " or ") + "?"
}
