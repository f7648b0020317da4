package edit

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Draft is a file's content with edits made in memory.
//
// It remembers which parts it has kept, because a general diff gives up on many scattered changes and then shows
// untouched lines as removed.
type Draft struct {
	original, text string
	kept           []run
}

// run is length bytes that stand at one offset in the original and at another in the text.
type run struct{ was, is, length int }

// NewDraft starts from a file's content.
func NewDraft(content string) *Draft {
	return &Draft{original: content, text: content, kept: []run{{length: len(content)}}}
}

// Text returns the content as it is now.
func (d *Draft) Text() string { return d.text }

// Fill replaces the whole text.
func (d *Draft) Fill(text string) { d.replace([]udiff.Edit{{End: len(d.text), New: text}}) }

// replace makes changes that are in order and do not overlap.
func (d *Draft) replace(changes []udiff.Edit) {
	var text strings.Builder
	done := 0
	for _, change := range changes {
		text.WriteString(d.text[done:change.Start])
		text.WriteString(change.New)
		done = change.End
	}
	text.WriteString(d.text[done:])

	var kept []run
	shift := 0
	for _, r := range d.kept {
		for r.length > 0 {
			step := r.length
			switch {
			case len(changes) > 0 && changes[0].End <= r.is:
				shift += len(changes[0].New) - (changes[0].End - changes[0].Start)
				step, changes = 0, changes[1:]
			case len(changes) > 0 && changes[0].Start <= r.is:
				step = min(step, changes[0].End-r.is)
			default:
				if len(changes) > 0 {
					step = min(step, changes[0].Start-r.is)
				}
				kept = append(kept, run{r.was, r.is + shift, step})
			}
			r = run{r.was + step, r.is + step, r.length - step}
		}
	}
	d.text, d.kept = text.String(), kept
}

// Diff returns a unified diff from the original to the text.
func (d *Draft) Diff(from, to string) (string, error) {
	var changes []udiff.Edit
	var done run
	compareUpTo := func(next run) {
		for _, change := range udiff.Lines(d.original[done.was:next.was], d.text[done.is:next.is]) {
			changes = append(changes, udiff.Edit{Start: done.was + change.Start, End: done.was + change.End, New: change.New})
		}
		done = run{was: next.was + next.length, is: next.is + next.length}
	}
	// Only the whole lines inside a kept run are sure to be unchanged.
	for _, r := range d.kept {
		text := d.original[r.was : r.was+r.length]
		if first, end := strings.IndexByte(text, '\n')+1, strings.LastIndexByte(text, '\n')+1; first > 0 {
			compareUpTo(run{r.was + first, r.is + first, end - first})
		}
	}
	compareUpTo(run{was: len(d.original), is: len(d.text)})
	return udiff.ToUnified(from, to, d.original, changes, udiff.DefaultContextLines)
}
