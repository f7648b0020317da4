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
	fetchLineBytes = 16 << 10
	fetchAllBytes  = 1 << 20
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
}

// Found is the result of a search, in the order of paths and lines.
type Found struct {
	Matches   []Match
	Truncated bool
	GaveUp    bool // time ran out, or the pattern was too costly on some line
	NoFiles   bool // the glob matched none
	Redacted  bool
}

type searchArgs struct {
	Walk         walkArgs
	Pattern      string `sh:"pattern"`
	Mode         string `sh:"mode"`
	Context      int    `sh:"context"`
	MaxLines     int    `sh:"max_lines"`
	MaxLineBytes int    `sh:"max_line_bytes"`
	MaxBytes     int    `sh:"max_bytes"`
}

type searchAnswer struct {
	walkAnswer
	Found   dataLine `sh:"found"`
	NoFiles bool     `sh:"no_files"`
}

// Search looks through the text files in scope. It writes nothing.
func Search(ctx context.Context, shell guest.Shell, redactor *redact.Redactor, scope Scope, q Query) (Found, error) {
	if strings.ContainsAny(q.Pattern, "\n\x00") {
		return Found{}, errors.New("the pattern has a line break or NUL, and the search reads one line at a time. Search for one line, with context_lines")
	}
	pattern, mode := q.Pattern, "F"
	if q.Regex {
		pattern, mode = endBeforeCR(pattern), "P"
	}
	if q.IgnoreCase {
		mode += "i"
	}
	maxLines := (q.Limit + 1) * (2*q.ContextLines + 1)
	walk, err := scope.args(ctx)
	if err != nil {
		return Found{}, err
	}
	program := guest.Program[searchArgs, searchAnswer]{Parts: []string{locateScript, walkScript, searchScript}, ReadOnly: true}
	reply, err := program.Run(ctx, shell, searchArgs{
		Walk: walk, Pattern: pattern, Mode: mode, Context: q.ContextLines, MaxLines: maxLines, MaxLineBytes: fetchLineBytes, MaxBytes: fetchAllBytes,
	})
	if refusal, ok := errors.AsType[*guest.Refusal](err); ok && refusal.Reason == "bad_pattern" && refusal.Detail != nil {
		complaint := strings.TrimPrefix(string(*refusal.Detail), "grep: ")
		return Found{}, fmt.Errorf("the pattern is not a valid regular expression: %s. Correct it, or set regex to false to search for the text as it is", output.Clip(complaint, 200))
	}
	if err != nil {
		return Found{}, aboutPath(err, scope.Path)
	}

	answer := reply.Answer
	raw := answer.Found.Data
	masked := redactor.Bytes(raw)
	found := q.collect(parseGrep(string(masked)), func(path string) string { return scope.name(answer.walkAnswer, path) })
	found.Truncated = found.Truncated || len(raw) == fetchAllBytes
	found.GaveUp = !found.Truncated && (answer.TimedOut || strings.Contains(reply.Stderr, "PCRE"))
	found.NoFiles = answer.NoFiles
	found.Redacted = string(raw) != string(masked)
	return found, nil
}

// endBeforeCR lets $ match at the end of a CRLF line too. It passes over quoted text, escapes and sets.
func endBeforeCR(pattern string) string {
	tokens := regexp.MustCompile(`\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\$`)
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
}

// parseGrep reads lines of "PATH NUL NUMBER", then ":" for a match or "-" for context, then the text.
func parseGrep(out string) []grepLine {
	var lines []grepLine
	for {
		path, rest, _ := strings.Cut(out, "\x00")
		line, rest, whole := strings.Cut(rest, "\n")
		at := strings.IndexAny(line, ":-")
		number, err := strconv.Atoi(line[:max(at, 0)])
		if !whole || err != nil {
			return lines
		}
		lines = append(lines, grepLine{
			path: path, number: number, matched: line[at] == ':',
			text: strings.ToValidUTF8(strings.TrimSuffix(line[at+1:], "\r"), "\uFFFD"),
		})
		out = rest
	}
}

func (q Query) collect(lines []grepLine, name func(string) string) Found {
	var found Found
	var before []string
	locator, room := q.locator(), maxResultChars
	for _, line := range lines {
		path, text := name(line.path), clipAround(line.text, locator)
		if room -= len(path) + len(text); room < 0 || (line.matched && len(found.Matches) == q.Limit) {
			found.Truncated = true
			break
		}
		last := len(found.Matches) - 1
		switch {
		case line.matched:
			found.Matches = append(found.Matches, Match{Path: path, Line: line.number, Text: text, Before: before})
			before = nil
		case last >= 0 && found.Matches[last].Path == path && line.number <= found.Matches[last].Line+q.ContextLines:
			found.Matches[last].After = append(found.Matches[last].After, text)
		default:
			before = append(before, text)
		}
	}
	return found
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
