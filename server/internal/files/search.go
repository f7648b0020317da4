package files

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/output"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/redact"
)

//go:embed search.sh
var searchScript string

const (
	maxLineChars = 240
	// A line is fetched this far, path included, so that the part around its match can be shown.
	fetchLineBytes = 16<<10 + redact.Margin
	fetchAllBytes  = 2 << 20
	// maxMarks is room for the lines that search.sh adds to grep's.
	maxMarks = 15
)

// Query is what to search for, one line at a time.
type Query struct {
	Pattern      string
	Regex        bool // Perl-compatible
	IgnoreCase   bool
	ContextLines int
	Limit        int
}

// Match is a line that matched. Context that two matches share is given once.
type Match struct {
	Path          string
	Line          int
	Text          string
	Before, After []string
	Ignored       bool // by git
}

// Found is the result of a search, in the order of paths and lines, with what git ignores last.
type Found struct {
	Matches   []Match
	Truncated bool
	TooCostly bool     // the pattern was given up on some line
	Binary    []string // some of the binary files that match
	Redacted  bool
	Gaps

	// These are known only when nothing matched.
	NoFiles   bool   // there was nothing to search
	OtherCase string // a file that matches if case is ignored
	Literal   string // a file that has the regular expression's own text
}

type searchArgs struct {
	Walk         walkArgs
	Sieve        sieve  `sh:"sieve"`
	Pattern      string `sh:"pattern"`
	Literal      string `sh:"literal"`
	Mode         string `sh:"mode"`
	WantsCR      bool   `sh:"wants_cr"`
	Context      int    `sh:"context"`
	MaxLines     int    `sh:"max_lines"`
	MaxLineBytes int    `sh:"max_line_bytes"`
	MaxBytes     int    `sh:"max_bytes"`
}

type searchAnswer struct {
	walkAnswer
	Found dataLine `sh:"found"`
}

// Search looks through the text files in scope. It writes nothing.
func Search(ctx context.Context, shell guest.Shell, redactor *redact.Redactor, scope Scope, q Query) (Found, error) {
	if strings.ContainsAny(q.Pattern, "\n\x00") {
		return Found{}, errors.New("the pattern has a line break or NUL, and the search reads one line at a time. Search for one line, with context_lines")
	}
	walk, _, err := scope.args(ctx)
	if err != nil {
		return Found{}, err
	}
	args := searchArgs{
		Walk: walk, Sieve: q.sieve(), Pattern: q.Pattern, Literal: q.Pattern, Mode: q.mode(), Context: q.ContextLines,
		WantsCR:  q.wantsCR(),
		MaxLines: (q.Limit+1)*(2*q.ContextLines+1) + maxMarks, MaxLineBytes: fetchLineBytes, MaxBytes: fetchAllBytes,
	}
	if q.Regex {
		args.Pattern = endBeforeCR(q.Pattern)
	}
	program := guest.Program[searchArgs, searchAnswer]{Parts: []string{locateScript, gitScript, walkScript, textScript, searchScript}, ReadOnly: true}
	reply, err := program.Run(ctx, shell, args)
	if refusal, ok := errors.AsType[*guest.Refusal](err); ok && refusal.Reason == "bad_pattern" && refusal.Detail != nil {
		complaint := strings.TrimPrefix(string(*refusal.Detail), "grep: ")
		return Found{}, fmt.Errorf("the pattern is not a valid regular expression: %s. Correct it, or set regex to false to search for the text as it is", output.Clip(complaint, 200))
	}
	if err != nil {
		return Found{}, scope.explain(err)
	}

	answer := reply.Answer
	raw := string(answer.Found.Data)
	masked := redactor.String(raw)
	found := Found{
		Gaps: scope.gaps(answer.walkAnswer, reply.Stderr), TooCostly: strings.Contains(reply.Stderr, "PCRE"),
		Truncated: len(raw) == fetchAllBytes, Redacted: raw != masked,
	}
	found.collect(q, parseGrep(masked), func(path string) string { return scope.name(answer.walkAnswer, path) })
	return found, nil
}

// wantsCR reports whether the search is for line ends or a byte order mark, which are otherwise dropped first.
func (q Query) wantsCR() bool {
	spelt := regexp.MustCompile(`(^|[^^])\\(r|x0[dD]|x\{(?i:0*d|feff)\})`)
	return strings.ContainsAny(q.Pattern, "\r"+byteOrderMark) || q.Regex && spelt.MatchString(q.Pattern)
}

// mode is grep's flags.
func (q Query) mode() string {
	mode := "F"
	if q.Regex {
		mode = "P"
	}
	if q.IgnoreCase {
		mode += "i"
	}
	return mode
}

// endBeforeCR lets $ match at the end of a CRLF line too.
func endBeforeCR(pattern string) string {
	tokens := regexp.MustCompile(opaqueTokens + `|\$`)
	return tokens.ReplaceAllStringFunc(pattern, func(token string) string {
		if token == "$" {
			return `(?=\r?$)`
		}
		return token
	})
}

type grepLine struct {
	path, text string
	number     int
	matched    bool
	mark       string // of a line that is search.sh's own
}

// parseGrep reads lines of "PATH NUL NUMBER", then ":" for a match or "-" for context, then the text.
// A mark has a word in place of the number.
func parseGrep(out string) []grepLine {
	var lines []grepLine
	for {
		path, rest, _ := strings.Cut(out, "\x00")
		line, rest, whole := strings.Cut(rest, "\n")
		if !whole {
			return lines
		}
		out = rest
		at := strings.IndexAny(line, ":-")
		number, err := strconv.Atoi(line[:max(at, 0)])
		if err != nil {
			lines = append(lines, grepLine{path: path, mark: line})
			continue
		}
		text := line[at+1:]
		// The box's cut may have left part of a secret, which no mask can know for one.
		if len(path)-strings.LastIndexByte(path, '\n')+len(line) >= fetchLineBytes {
			text = text[:max(len(text)-redact.Margin, 0)] + "…"
		}
		lines = append(lines, grepLine{
			path: path, number: number, matched: line[at] == ':', text: strings.ToValidUTF8(strings.TrimSuffix(text, "\r"), "\uFFFD"),
		})
	}
}

func (found *Found) collect(q Query, lines []grepLine, name func(string) string) {
	var before []string
	var ignored bool
	locator, room := q.locator(), maxResultChars
	for _, line := range lines {
		path, text := name(line.path), clipAround(line.text, locator)
		if line.number == 0 {
			ignored = ignored || line.mark == "ignored"
			found.readMark(line.mark, path)
			continue
		}
		if room -= len(path) + len(text); room < 0 || (line.matched && len(found.Matches) == q.Limit) {
			found.Truncated = true
			return
		}
		last := len(found.Matches) - 1
		switch {
		case line.matched:
			found.Matches = append(found.Matches, Match{Path: path, Line: line.number, Text: text, Before: before, Ignored: ignored})
			before = nil
		case last >= 0 && found.Matches[last].Path == path && line.number <= found.Matches[last].Line+q.ContextLines:
			found.Matches[last].After = append(found.Matches[last].After, text)
		default:
			before = append(before, text)
		}
	}
}

func (found *Found) readMark(mark, path string) {
	switch mark {
	case "timed_out":
		found.TimedOut = true
	case "failed":
		found.Failed = true
	case "no_files":
		found.NoFiles = true
	case "binary":
		found.Binary = append(found.Binary, path)
	case "other_case":
		found.OtherCase = path
	case "literal":
		found.Literal = path
	}
}

// locator finds the match within a long line. It is nil for a pattern that only PCRE understands.
func (q Query) locator() *regexp.Regexp {
	pattern := q.Pattern
	if !q.Regex {
		pattern = regexp.QuoteMeta(pattern)
	}
	if q.IgnoreCase {
		pattern = "(?i)" + pattern
	}
	locator, _ := regexp.Compile(pattern)
	return locator
}

func clipAround(text string, locator *regexp.Regexp) string {
	const lead = 80
	if locator != nil && utf8.RuneCountInString(text) > maxLineChars {
		if match := locator.FindStringIndex(text); match != nil && match[0] > lead {
			text = "…" + text[skipPartialCharacter([]byte(text), match[0]-lead):]
		}
	}
	return output.Clip(text, maxLineChars)
}
