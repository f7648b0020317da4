package files

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/base64"
	"unicode/utf8"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/output"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/redact"
)

//go:embed read.sh
var readScript string

// Range selects part of a file. It starts at the later of Offset and StartLine. Zero values select all of it.
type Range struct {
	Offset             int64
	StartLine, EndLine int // from 1, inclusive
	MaxChars           int
	Base64             bool
}

// Page is part of a file.
type Page struct {
	Content    string
	Size       int64 // of the whole file
	Offset     int64
	NextOffset int64
	Remaining  int64 // bytes of the range that were left out
	Redacted   bool
}

// Read returns one page of a file of any size. It writes nothing.
func Read(ctx context.Context, shell guest.Shell, redactor *redact.Redactor, path Path, r Range) (Page, error) {
	length := r.MaxChars * utf8.UTFMax
	if r.Base64 {
		// Whole groups, so that pages can be joined, and at least one, so that paging advances.
		length = max(r.MaxChars/4, 1) * 3
	}
	answer, err := read(ctx, shell, readArgs{Path: path, From: r.Offset, FirstLine: r.StartLine, LastLine: r.EndLine, Length: length, Margin: redact.Margin})
	if err != nil {
		return Page{}, err
	}
	size, from, to := answer.Range.Size, answer.Range.From, answer.Range.To
	var base int64
	var raw []byte
	if answer.Chunk != nil {
		base, raw = answer.Chunk.Offset, answer.Chunk.Data
	}
	if from < base || from >= base+int64(len(raw)) || from >= to {
		return Page{Size: size, Offset: min(from, size), NextOffset: min(from, size)}, nil
	}

	masked := redactor.Bytes(raw)
	start, end := int(from-base), int(min(to-base, int64(len(raw))))
	var content string
	if r.Base64 {
		end = min(end, start+length)
		content = base64.StdEncoding.EncodeToString(masked[start:end])
	} else {
		start = skipPartialCharacter(masked[:end], start)
		content = string(masked[start:end])
		content = content[:output.Prefix(content, r.MaxChars)]
		end = start + len(content)
		if !utf8.ValidString(content) || bytes.IndexByte(masked[start:end], 0) >= 0 {
			return Page{}, &PathError{Path: path, Problem: NotText, Size: size}
		}
	}
	next := base + int64(end)
	return Page{
		Content: content, Size: size, Offset: base + int64(start), NextOffset: next, Remaining: to - next,
		Redacted: !bytes.Equal(raw[start:end], masked[start:end]),
	}, nil
}

// skipPartialCharacter moves an offset that is inside a character to the start of the next one.
func skipPartialCharacter(data []byte, at int) int {
	for back := 1; back < utf8.UTFMax && back <= at; back++ {
		if _, size := utf8.DecodeRune(data[at-back:]); size > back {
			return at - back + size
		}
	}
	return at
}

// Size returns the size of a regular file that can be read. It writes nothing.
func Size(ctx context.Context, shell guest.Shell, path Path) (int64, error) {
	answer, err := read(ctx, shell, readArgs{Path: path})
	return answer.Range.Size, err
}

type readArgs struct {
	Path      Path  `sh:"path"`
	From      int64 `sh:"from"`
	FirstLine int   `sh:"first_line"`
	LastLine  int   `sh:"last_line"`
	Length    int   `sh:"length"`
	Margin    int   `sh:"margin"`
}

type readAnswer struct {
	Range struct {
		Size int64 `sh:"size"`
		From int64 `sh:"from"`
		To   int64 `sh:"to"`
	} `sh:"range"`
	Chunk *struct {
		Offset int64  `sh:"offset"`
		Data   []byte `sh:"data"`
	} `sh:"chunk"`
}

func read(ctx context.Context, shell guest.Shell, args readArgs) (readAnswer, error) {
	reply, err := guest.Program[readArgs, readAnswer]{Parts: []string{locateScript, readScript}, ReadOnly: true}.Run(ctx, shell, args)
	return reply.Answer, aboutPath(err, args.Path)
}
