package tools

import (
	"context"
	"fmt"
	"strings"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/files"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/output"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/toolkit"
)

type searchTools struct{ *Deps }

func (t searchTools) list() []toolkit.Tool {
	return []toolkit.Tool{
		toolkit.New(toolkit.Spec{
			Name: "box_list_files", Title: "List files", Access: toolkit.ReadOnly, Invoking: "Listing files…", Invoked: "Listed files",
			Description: "List the files and folders under path, down to depth. Skips .git and dependency folders unless path points into them, and binary files unless glob is given.",
		}, t.listFiles),
		toolkit.New(toolkit.Spec{
			Name: "box_search_files", Title: "Search files", Access: toolkit.ReadOnly, Invoking: "Searching files…", Invoked: "Searched files",
			Description: "Find the lines that contain pattern (plain text, or PCRE if regex is true) in the files under path. Skips .git, dependency folders and binary files unless path points into them.",
		}, t.searchFiles),
	}
}

type scopeArgs struct {
	boxArg
	Path string `json:"path" default:"." max:"4096"`
	Glob string `json:"glob" max:"1000" doc:"Such as *.go or src/**/*.{ts,tsx}"`
}

func (t searchTools) scope(a scopeArgs) (files.Scope, error) {
	path, err := t.parsePath(a.Path)
	return files.Scope{Path: path, Glob: a.Glob}, err
}

type listFilesArgs struct {
	scopeArgs
	Depth int `json:"depth" default:"2" min:"1" max:"100"`
	Limit int `json:"limit" default:"200" min:"1" max:"1000"`
}

type entry struct {
	Path string `json:"path"`
	Type string `json:"type" enum:"file,directory,symlink,other"`
	Size int64  `json:"size"`
}

func (e entry) String() string {
	switch e.Type {
	case "file":
		return fmt.Sprintf("%s (%d bytes)", e.Path, e.Size)
	case "directory":
		return e.Path + "/"
	}
	return e.Path + " (" + e.Type + ")"
}

type listFilesResult struct {
	Entries   []entry `json:"entries"`
	Truncated bool    `json:"truncated"`
	toolkit.WithNote
}

func (r *listFilesResult) Summary() string { return plural(len(r.Entries), "entry", "entries") }
func (r *listFilesResult) Details() string { return lines(r.Entries, entry.String) }

func (t searchTools) listFiles(ctx context.Context, args listFilesArgs) (*listFilesResult, error) {
	scope, err := t.scope(args.scopeArgs)
	if err != nil {
		return nil, err
	}
	listing, err := files.List(ctx, t.Fleet.Shell(args.BoxID), scope, args.Depth, args.Limit)
	if err != nil {
		return nil, err
	}
	r := &listFilesResult{Entries: []entry{}, Truncated: listing.Truncated || listing.TimedOut}
	for _, e := range listing.Entries {
		r.Entries = append(r.Entries, entry(e))
	}
	switch {
	case listing.TimedOut:
		r.AddNote("Time ran out, so this is only part of the tree. Narrow path or lower depth.")
	case listing.Truncated:
		r.AddNote("There are more entries; the deepest were left out first. Narrow path or glob.")
	case args.Glob != "":
		r.AddNote("Only %d levels were looked at; raise depth to go further.", args.Depth)
	}
	if len(listing.Binary) > 0 {
		r.AddNote(`%s left out (%s); glob "*" lists them.`, plural(len(listing.Binary), "binary file was", "binary files were"),
			output.Clip(t.Redactor.String(strings.Join(listing.Binary, ", ")), 300))
	}
	return r, nil
}

type searchFilesArgs struct {
	scopeArgs
	Pattern      string `json:"pattern" arg:"required" min:"1" max:"2000"`
	Regex        bool   `json:"regex" default:"false"`
	IgnoreCase   bool   `json:"ignore_case" default:"false"`
	ContextLines int    `json:"context_lines" default:"0" min:"0" max:"20"`
	Limit        int    `json:"limit" default:"50" min:"1" max:"500"`
}

type match struct {
	Path   string   `json:"path"`
	Line   int      `json:"line"`
	Text   string   `json:"text"`
	Before []string `json:"before,omitempty"`
	After  []string `json:"after,omitempty"`
}

// String follows grep: a colon marks the match, and a hyphen its context.
func (m match) String() string {
	var rows []string
	for i, text := range m.Before {
		rows = append(rows, fmt.Sprintf("%s-%d-%s", m.Path, m.Line-len(m.Before)+i, text))
	}
	rows = append(rows, fmt.Sprintf("%s:%d:%s", m.Path, m.Line, m.Text))
	for i, text := range m.After {
		rows = append(rows, fmt.Sprintf("%s-%d-%s", m.Path, m.Line+1+i, text))
	}
	return strings.Join(rows, "\n")
}

type searchFilesResult struct {
	Matches   []match `json:"matches"`
	Truncated bool    `json:"truncated"`
	toolkit.WithNote
}

func (r *searchFilesResult) Summary() string { return plural(len(r.Matches), "match", "matches") }
func (r *searchFilesResult) Details() string { return lines(r.Matches, match.String) }

func (t searchTools) searchFiles(ctx context.Context, args searchFilesArgs) (*searchFilesResult, error) {
	scope, err := t.scope(args.scopeArgs)
	if err != nil {
		return nil, err
	}
	found, err := files.Search(ctx, t.Fleet.Shell(args.BoxID), t.Redactor, scope, files.Query{
		Pattern: args.Pattern, Regex: args.Regex, IgnoreCase: args.IgnoreCase, ContextLines: args.ContextLines, Limit: args.Limit,
	})
	if err != nil {
		return nil, err
	}
	r := &searchFilesResult{Matches: []match{}, Truncated: found.Truncated || found.GaveUp}
	for _, m := range found.Matches {
		r.Matches = append(r.Matches, match(m))
	}
	switch {
	case found.GaveUp:
		r.AddNote("The search was cut short, by time or by a costly pattern, so there may be more matches. Narrow path or glob, or simplify the pattern.")
	case found.NoFiles:
		r.AddNote("The glob matches no file under path, so nothing was searched.")
	case len(r.Matches) == 0 && !found.Truncated:
		r.AddNote("Binary files, and folders such as node_modules and vendor, are searched only if path points into them.")
	case found.Truncated:
		r.AddNote("There are more matches. Narrow the pattern, path or glob, or raise limit.")
	}
	if found.Redacted {
		r.AddNote(toolkit.RedactedNote)
	}
	return r, nil
}
