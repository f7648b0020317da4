package tools

import (
	"context"
	"fmt"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/files"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/toolkit"
)

type readTools struct{ *Deps }

func (t readTools) list() []toolkit.Tool {
	return []toolkit.Tool{
		toolkit.New(toolkit.Spec{
			Name: "box_read_file", Title: "Read a file", Access: toolkit.ReadOnly, Invoking: "Reading a file…", Invoked: "Read a file",
			Description: "Read a file of any size, or its lines start_line to end_line (from 1, inclusive). path is relative to home. If truncated, pass next_offset as offset.",
		}, t.readFile),
	}
}

type readFileArgs struct {
	fileArg
	Encoding      string `json:"encoding" default:"utf8" enum:"utf8,base64"`
	MaxCharacters int    `json:"max_characters" default:"50000" min:"1" max:"100000"`
	StartLine     int    `json:"start_line" min:"1"`
	EndLine       int    `json:"end_line" min:"1"`
	Offset        int64  `json:"offset" min:"0" doc:"In bytes"`
}

func (a readFileArgs) Check() error {
	if a.EndLine != 0 && a.EndLine < a.StartLine {
		return failure.Refuse("end_line is before start_line").WithNext("Both count from 1, and both lines are included.")
	}
	return nil
}

type readFileResult struct {
	Path       string `json:"path"`
	Content    string `json:"content"`
	Encoding   string `json:"encoding"`
	Size       int64  `json:"size"`
	Truncated  bool   `json:"truncated"`
	NextOffset int64  `json:"next_offset"`
	toolkit.WithNote

	from int64
}

func (r *readFileResult) Summary() string {
	return fmt.Sprintf("%s, bytes %d to %d of %d", r.Path, r.from, r.NextOffset, r.Size)
}
func (r *readFileResult) Details() string { return r.Content }

func (t readTools) readFile(ctx context.Context, args readFileArgs) (*readFileResult, error) {
	path, err := t.parsePath(args.Path)
	if err != nil {
		return nil, err
	}
	page, err := files.Read(ctx, t.Fleet.Shell(args.BoxID), t.Redactor, path, files.Range{
		Offset: args.Offset, StartLine: args.StartLine, EndLine: args.EndLine, MaxChars: args.MaxCharacters, Base64: args.Encoding == "base64",
	})
	if err != nil {
		return nil, err
	}
	r := &readFileResult{
		Path: string(path), Content: page.Content, Encoding: args.Encoding, Size: page.Size,
		Truncated: page.Remaining > 0, NextOffset: page.NextOffset, from: page.Offset,
	}
	switch {
	case r.Truncated:
		r.AddNote("%d more bytes follow. Call again with offset %d.", page.Remaining, page.NextOffset)
	case page.Content == "" && page.Size > 0:
		r.AddNote("There is nothing in that range: the file or the lines asked for end before it.")
	}
	if page.Redacted {
		r.AddNote(toolkit.RedactedNote)
	}
	return r, nil
}
