// Package edit replaces exact text in a file's content, and leaves every other byte as it was.
package edit

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

const (
	// maxResultBytes bounds what a replace-all can make a file grow to.
	maxResultBytes = 5 << 20
	maxLinesNamed  = 10
)

// Edit replaces Old, which must stand once unless All is set, with New.
type Edit struct {
	Old, New string
	All      bool
}

// ErrNoMatch is returned for an edit whose old text is not in the content.
var ErrNoMatch = errors.New("old_text was not found")

// ErrTooLarge is returned for an edit that would make the content too large.
var ErrTooLarge = errors.New("the file would grow")

// Apply makes the edit, or changes nothing, and returns the number of replacements.
//
// Old text with no CR in it matches either line ending, and new lines then end as their neighbours do.
// Old text with a CR is taken byte for byte, and so is its new text.
func (d *Draft) Apply(e Edit) (int, error) {
	content := d.text
	view := newView(content, strings.Contains(e.Old, "\r"))
	starts := findAll(view.text, e.Old, e.All)
	switch {
	case len(starts) == 0:
		return 0, ErrNoMatch
	case len(starts) > 1 && !e.All:
		return 0, ambiguous(view.text, starts)
	case len(content)+len(starts)*(len(e.New)-len(e.Old)) > maxResultBytes:
		return 0, fmt.Errorf("%w past %d MiB", ErrTooLarge, maxResultBytes>>20)
	}

	replacement := e.New
	if len(view.crlf) > 0 {
		replacement = strings.ReplaceAll(replacement, "\r\n", "\n")
	}
	// Only what differs is rewritten, so in a file with mixed endings the lines that stay keep their own.
	changes := []udiff.Edit{{End: len(e.Old), New: replacement}}
	if len(view.crlf) > 0 && len(view.crlf) < len(view.newlines) {
		changes = udiff.Strings(e.Old, replacement)
	}

	var placed []udiff.Edit
	for _, start := range starts {
		for _, change := range changes {
			if view.endsWithCRLF(start + change.Start) {
				change.New = strings.ReplaceAll(change.New, "\n", "\r\n")
			}
			placed = append(placed, udiff.Edit{Start: view.rawOffset(start + change.Start), End: view.rawOffset(start + change.End), New: change.New})
		}
	}
	d.replace(placed)
	return len(starts), nil
}

// view is content with each CRLF read as LF.
type view struct {
	text     string
	crlf     []int // the offsets in text of the LFs that were CRLF
	newlines []int // the offsets of all LFs, if any was CRLF
}

func newView(content string, exact bool) view {
	if exact || !strings.Contains(content, "\r\n") {
		return view{text: content}
	}
	v := view{text: strings.ReplaceAll(content, "\r\n", "\n")}
	for i := range len(content) {
		if content[i] != '\n' {
			continue
		}
		if i > 0 && content[i-1] == '\r' {
			v.crlf = append(v.crlf, i-len(v.crlf)-1)
		}
		v.newlines = append(v.newlines, i-len(v.crlf))
	}
	return v
}

func (v view) rawOffset(at int) int {
	dropped, _ := slices.BinarySearch(v.crlf, at)
	return at + dropped
}

// endsWithCRLF tells how the line at an offset ends. An unfinished last line follows the one before it.
func (v view) endsWithCRLF(at int) bool {
	if len(v.crlf) == 0 {
		return false
	}
	line, _ := slices.BinarySearch(v.newlines, at)
	_, found := slices.BinarySearch(v.crlf, v.newlines[min(line, len(v.newlines)-1)])
	return found
}

// findAll counts overlapping matches unless all are to be replaced, since either could be the one that was meant.
func findAll(text, old string, all bool) []int {
	const enoughToRefuse = 1000
	step := 1
	if all {
		step = len(old)
	}
	var starts []int
	for from := 0; old != "" && (all || len(starts) < enoughToRefuse); {
		at := strings.Index(text[from:], old)
		if at < 0 {
			break
		}
		starts = append(starts, from+at)
		from += at + step
	}
	return starts
}

func ambiguous(text string, starts []int) error {
	var lines []string
	for _, start := range starts[:min(len(starts), maxLinesNamed)] {
		lines = append(lines, strconv.Itoa(1+strings.Count(text[:start], "\n")))
	}
	if len(starts) > maxLinesNamed {
		lines = append(lines, "and more")
	}
	return errors.New("old_text matches in several places, at lines " + strings.Join(lines, ", ") +
		". Add the text around the one that you mean, or set replace_all")
}
