package files

import (
	"context"
	_ "embed"
	"errors"
	"unicode/utf8"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/redact"
)

//go:embed read.sh
var readScript string

const (
	// maxCountedBytes is the largest file whose lines are counted, since that reads all of it.
	maxCountedBytes = 10 << 20
	// maxFetchedBytes bounds what one read fetches from all of its files.
	maxFetchedBytes = 2 << 20
)

// Part selects part of a file. It starts at the later of Offset and StartLine. Zero values select all of it.
type Part struct {
	Path      Path  `sh:"path"`
	Offset    int64 `sh:"from"`
	StartLine int   `sh:"first_line"` // from 1
	EndLine   int   `sh:"last_line"`  // inclusive
}

// Format says how much of the parts to give, and in what form.
type Format struct {
	MaxChars    int // of all parts together
	Base64      bool
	LineNumbers bool
}

// Page is part of a file, or why it cannot be read.
type Page struct {
	Err                error
	Content            string
	Size               int64 // of the whole file
	Offset, NextOffset int64
	Remaining          int64 // bytes of the part that were left out
	StartLine, EndLine int   // zero if there is no line, or its number is not known
	TotalLines         *int  // nil if they were not counted
	UTF16              bool  // it was decoded, and the offsets count its bytes as UTF-8
	Replaced           bool  // it has bytes that are not UTF-8
	Redacted           bool
}

type readArgs struct {
	Parts        []Part `sh:"part"`
	Length       int    `sh:"length"`
	Margin       int    `sh:"margin"`
	Raw          bool   `sh:"raw"`
	CountUpTo    int    `sh:"count_up_to"`
	AlwaysNumber bool   `sh:"always_number"`
}

type partLine struct {
	Form   string `sh:"form"`
	Size   int64  `sh:"size"`
	End    int64  `sh:"end"` // of the text, which differs from Size in UTF-16
	From   int64  `sh:"from"`
	To     int64  `sh:"to"`
	Line   *int   `sh:"line"` // at From
	Lines  *int   `sh:"lines"`
	Offset int64  `sh:"offset"` // of Data
	Data   []byte `sh:"data"`
}

type readAnswer struct {
	Parts  []partLine      `sh:"part"`
	Unread []guest.Refusal `sh:"unread"`
}

// Read returns a page of each part, in one request, from files of any size. It writes nothing.
func Read(ctx context.Context, shell guest.Shell, redactor *redact.Redactor, parts []Part, format Format) ([]Page, error) {
	fetched, problems, err := fetch(ctx, shell, readArgs{
		Parts: parts, Length: min(format.MaxChars*utf8.UTFMax, maxFetchedBytes/len(parts)), Margin: redact.Margin,
		Raw: format.Base64, CountUpTo: maxCountedBytes, AlwaysNumber: format.LineNumbers,
	})
	if err != nil {
		return nil, err
	}
	pagers, pages, wanted := make([]pager, len(parts)), make([]Page, len(parts)), make([]int, len(parts))
	for i, part := range parts {
		if pages[i].Err = problems[i]; problems[i] != nil {
			continue
		}
		pagers[i] = pager{
			partLine: fetched[i], path: part.Path, format: format, masked: redactor.Bytes(fetched[i].Data),
			wholeLines: format.LineNumbers || len(parts) > 1,
		}
		pages[i] = pagers[i].page(format.MaxChars)
		wanted[i] = utf8.RuneCountInString(pages[i].Content)
	}
	for i, share := range Share(format.MaxChars, wanted) {
		if share < wanted[i] {
			pages[i] = pagers[i].page(share)
		}
	}
	return pages, nil
}

// Size returns the size of a regular file that can be read. It writes nothing.
func Size(ctx context.Context, shell guest.Shell, path Path) (int64, error) {
	fetched, problems, err := fetch(ctx, shell, readArgs{Parts: []Part{{Path: path}}, Raw: true})
	if err != nil {
		return 0, err
	}
	return fetched[0].Size, problems[0]
}

// fetch returns for each part either its line or its problem.
func fetch(ctx context.Context, shell guest.Shell, args readArgs) (fetched []partLine, problems []error, err error) {
	reply, err := guest.Program[readArgs, readAnswer]{Parts: []string{locateScript, textScript, readScript}, ReadOnly: true}.Run(ctx, shell, args)
	paths := make([]Path, len(args.Parts))
	for i, part := range args.Parts {
		paths[i] = part.Path
	}
	fetched, problems = make([]partLine, len(paths)), make([]error, len(paths))
	if _, refused := errors.AsType[*guest.Refusal](err); refused && len(paths) == 1 {
		return fetched, []error{aboutPath(err, paths...)}, nil
	}
	if err != nil {
		return nil, nil, err
	}
	for _, refusal := range reply.Answer.Unread {
		if refusal.Index != nil && *refusal.Index < len(paths) {
			problems[*refusal.Index] = aboutPath(&refusal, paths...)
		}
	}
	lines := reply.Answer.Parts
	for i := range fetched {
		switch {
		case problems[i] != nil:
		case len(lines) == 0:
			return nil, nil, &guest.BrokenError{Problem: "a file is missing from it"}
		default:
			fetched[i], lines = lines[0], lines[1:]
		}
	}
	return fetched, problems, nil
}
