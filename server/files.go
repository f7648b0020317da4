package server

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/files"
)

func (s *Server) fileTools() []tool {
	return []tool{
		newTool(spec{
			name: "box_read_file", title: "Read a file", effect: reads, invoking: "Reading a file…", invoked: "Read a file",
			description: "Read a file of any size, or its lines start_line to end_line (from 1, inclusive). path is relative to home. If truncated, pass next_offset as offset.",
		}, s.readFile),
		newTool(spec{
			name: "box_write_file", title: "Write a file", effect: destroys, invoking: "Writing a file…", invoked: "Wrote a file",
			description: "Create a file or overwrite all of it, and create its folders. path is relative to home. To change part of a file, use box_edit_files.",
		}, s.writeFile),
	}
}

type onFile struct {
	onBox
	Path string `json:"path" arg:"required" min:"1" max:"4096"`
}

type readFileArgs struct {
	onFile
	Encoding      string `json:"encoding" default:"utf8" enum:"utf8,base64"`
	MaxCharacters int    `json:"max_characters" default:"50000" min:"1" max:"100000"`
	StartLine     int    `json:"start_line" min:"1"`
	EndLine       int    `json:"end_line" min:"1"`
	Offset        int64  `json:"offset" min:"0" doc:"In bytes"`
}

type readFileResult struct {
	Path       string `json:"path"`
	Content    string `json:"content"`
	Encoding   string `json:"encoding"`
	Size       int64  `json:"size"`
	Truncated  bool   `json:"truncated"`
	NextOffset int64  `json:"next_offset"`
	noted

	from int64
}

func (r *readFileResult) summary() string {
	return fmt.Sprintf("%s, bytes %d to %d of %d", r.Path, r.from, r.NextOffset, r.Size)
}
func (r *readFileResult) details() string { return r.Content }

func (s *Server) readFile(ctx context.Context, args readFileArgs) (*readFileResult, error) {
	path, err := files.ParsePath(args.Path)
	if err != nil {
		return nil, err
	}
	if args.EndLine != 0 && args.EndLine < args.StartLine {
		return nil, errors.New("end_line is before start_line. Both count from 1, and both lines are included")
	}
	page, err := files.Read(ctx, s.shell(args.BoxID), s.redactor, path, files.Range{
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
		r.addNote("%d more bytes follow. Call again with offset %d.", page.Remaining, page.NextOffset)
	case page.Content == "" && page.Size > 0:
		r.addNote("There is nothing in that range: the file or the lines asked for end before it.")
	}
	if page.Redacted {
		r.addNote(redactedNote)
	}
	return r, nil
}

type writeFileArgs struct {
	onFile
	Content  string `json:"content" arg:"required" max:"1000000"`
	Encoding string `json:"encoding" default:"utf8" enum:"utf8,base64"`
}

type writeFileResult struct {
	Path string `json:"path"`
	Size int    `json:"size"`
	noted
}

func (r *writeFileResult) summary() string {
	return fmt.Sprintf("wrote %d bytes to %s", r.Size, r.Path)
}

func (s *Server) writeFile(ctx context.Context, args writeFileArgs) (*writeFileResult, error) {
	path, err := parseFilePath(args.Path)
	if err != nil {
		return nil, err
	}
	content := []byte(args.Content)
	if args.Encoding == "base64" {
		if content, err = decodeBase64(args.Content); err != nil {
			return nil, fmt.Errorf(`content is not base64 (%w). Correct it, or send text with encoding "utf8"`, err)
		}
	}
	check, err := files.Write(ctx, s.shell(args.BoxID), path, content)
	if _, hidden := errors.AsType[*files.HiddenError](err); hidden {
		return nil, withEffect(err, "The API accepted the write, but commands may not see it while the disk is restored. Call box_write_file again.")
	}
	if problem, ok := errors.AsType[*files.PathError](err); ok && problem.Problem == files.WriteFailed {
		return nil, withEffect(err, "The file may be left incomplete.")
	}
	if err != nil {
		return nil, ifUncertain(err, "The file may have been written. Call box_write_file again; that is safe.")
	}
	r := &writeFileResult{Path: string(path), Size: len(content)}
	switch check {
	case files.Unchecked:
		r.addNote("The API accepted the write, but it could not be checked from the box's shell.")
	case files.Superseded:
		r.addNote("The API accepted the write, but to commands the file has other content, or is gone: something in the box may have changed it, or the disk is still being restored. Read it before you write again.")
	}
	return r, nil
}

// parseFilePath is for a path that will be written, where a slash at the end means that a directory was intended.
func parseFilePath(text string) (files.Path, error) {
	path, err := files.ParsePath(text)
	if err == nil && (path == "." || strings.HasSuffix(text, "/")) {
		return "", fmt.Errorf("%s names a directory. Add the file's name", files.Path(text).Quoted())
	}
	return path, err
}

// decodeBase64 takes either alphabet, with or without padding and line breaks.
func decodeBase64(text string) ([]byte, error) {
	text = strings.NewReplacer("-", "+", "_", "/", " ", "", "\t", "", "\r", "", "\n", "").Replace(text)
	return base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
}
