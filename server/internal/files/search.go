package files

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"slices"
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
	answer, name, err := scope.walk(ctx, shell, searchScript, guest.Text(pattern), guest.Name(mode),
		guest.Int(q.ContextLines), guest.Int(maxLines), guest.Int(fetchLineBytes), guest.Int(fetchAllBytes))
	if refusal, ok := errors.AsType[*guest.Refusal](err); ok && refusal.Reason == "bad_pattern" {
		complaint := strings.TrimPrefix(string(refusal.Fields.Bytes(0)), "grep: ")
		return Found{}, fmt.Errorf("the pattern is not a valid regular expression: %s. Correct it, or set regex to false to search for the text as it is", output.Clip(complaint, 200))
	}
	if err != nil {
		return Found{}, err
	}

	line := answer.Line("found")
	raw := line.Bytes(0)
	masked := redactor.Bytes(raw)
	found := q.collect(parseGrep(string(masked)), name)
	found.Truncated = found.Truncated || len(raw) == fetchAllBytes
	found.GaveUp = !found.Truncated && (slices.Contains(line, timedOut) || strings.Contains(answer.Stderr, "PCRE"))
	found.NoFiles = answer.Line("no_files") != nil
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
		if !whole || at < 0 {
			return lines
		}
		lines = append(lines, grepLine{
			path: path, number: int(guest.Line{line[:at]}.Int(0)), matched: line[at] == ':',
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
