package patch

import (
	"context"
	"slices"
	"strings"
)

const maxPlacesNamed = 10

// placed is a hunk with the line at which it goes.
type placed struct {
	Hunk
	at, number int
}

func (h Hunk) old() (lines []string) {
	for _, line := range h.Lines {
		if line.Sign != '+' {
			lines = append(lines, line.Text)
		}
	}
	return lines
}

// placer finds the hunks of one file, in order.
type placer struct {
	*source
	from   int // the line after the last hunk
	drift  int // how far the last hunk was from where its header said
	result *Result
}

// inEnvelope takes the first place that fits after the last hunk, and after its own anchor.
func (p *placer) inEnvelope(ctx context.Context, hunk Hunk) (placed, *MisfitError) {
	earliest := p.from
	if hunk.anchor != "" {
		places, _ := p.find(ctx, []string{hunk.anchor}, p.from, 1)
		if len(places) == 0 && !hunkHeader.MatchString("@@ "+hunk.anchor) {
			// Models often give only the start of a line, such as "def greet".
			if places = p.startingWith(ctx, hunk.anchor, p.from, maxPlacesNamed); len(places) == 0 {
				return placed{}, p.misfit(ctx, NoAnchor, []string{hunk.anchor})
			} else if len(places) > 1 {
				return placed{}, &MisfitError{Problem: VagueAnchor, Lines: fromOne(places)}
			}
		}
		if len(places) > 0 {
			earliest, p.from = places[0], places[0]+1
		}
	}
	wanted := hunk.old()
	if len(wanted) == 0 {
		p.result.Appended = p.result.Appended || (hunk.anchor != "" && len(hunk.Lines) > 0 && !hunk.atEnd)
		return placed{Hunk: hunk, at: p.len()}, nil
	}
	// The second try is for a hunk that repeats its anchor.
	for _, from := range slices.Compact([]int{p.from, earliest}) {
		for try, more := hunk, true; more; try, more = try.withoutLastEmptyLine() {
			if at, ok := p.first(ctx, try, from); ok {
				p.from = at + len(try.old())
				return placed{Hunk: try, at: at}, nil
			}
		}
	}
	return placed{}, p.misfit(ctx, NotFound, wanted)
}

func (p *placer) first(ctx context.Context, hunk Hunk, from int) (at int, ok bool) {
	wanted := hunk.old()
	if len(wanted) == 0 {
		return p.from, true
	}
	if hunk.atEnd {
		from = max(from, p.len()-len(wanted))
	}
	places, got := p.find(ctx, wanted, from, 1)
	if len(places) == 0 {
		return 0, false
	}
	p.result.Loose = p.result.Loose || got >= butForIndentation
	return places[0], true
}

// withoutLastEmptyLine is for a hunk whose last, empty line stands for the end of the file, or is only a gap in the patch.
func (h Hunk) withoutLastEmptyLine() (shorter Hunk, ok bool) {
	h.Lines = slices.Clone(h.Lines)
	dropFromSideWithout := func(other byte) bool {
		for i, line := range slices.Backward(h.Lines) {
			switch {
			case line.Sign == other:
				continue
			case line.Text != "":
				return false
			case line.Sign == ' ':
				h.Lines[i].Sign = other
			default:
				h.Lines = slices.Delete(h.Lines, i, i+1)
			}
			return true
		}
		return false
	}
	if ok = dropFromSideWithout('+'); ok {
		dropFromSideWithout('-')
	}
	return h, ok
}

// inUnified takes the place that the header gives if the hunk fits best there, and otherwise the only one that fits.
func (p *placer) inUnified(ctx context.Context, hunk Hunk) (placed, *MisfitError) {
	wanted := hunk.old()
	take := func(at int, got fit) (placed, *MisfitError) {
		p.from, p.result.Loose = at+len(wanted), p.result.Loose || got >= butForIndentation
		if hunk.start != unnumbered {
			p.drift = at - hunk.start
		}
		return placed{Hunk: hunk, at: at}, nil
	}
	stated, statedFit := 0, noFit
	if hunk.start != unnumbered {
		for _, at := range []int{hunk.start + p.drift, hunk.start} {
			if got := p.fitAt(at, wanted, noFit); got < statedFit {
				stated, statedFit = at, got
			}
		}
	}
	switch {
	case statedFit == exact, len(wanted) == 0 && p.len() == 0:
		return take(stated, exact)
	case len(wanted) == 0:
		return placed{}, &MisfitError{Problem: NoContext}
	}
	places, best := p.find(ctx, wanted, 0, maxPlacesNamed)
	if later, got := p.find(ctx, wanted, p.from, maxPlacesNamed); got == best {
		places = later
	}
	switch {
	case best == noFit:
		return placed{}, p.misfit(ctx, NotFound, wanted)
	case statedFit == best:
		return take(stated, best)
	case len(places) == 1:
		return take(places[0], best)
	}
	return placed{}, &MisfitError{Problem: Ambiguous, Lines: fromOne(places)}
}

// misfit says so if the lines do stand in the file, but not where the patch has them.
func (p *placer) misfit(ctx context.Context, problem Misfit, wanted []string) *MisfitError {
	if places, _ := p.find(ctx, wanted, 0, maxPlacesNamed); len(places) > 0 {
		return &MisfitError{Problem: OutOfOrder, Lines: fromOne(places)}
	}
	return &MisfitError{Problem: problem, Wanted: strings.Join(wanted, "\n")}
}

func fromOne(places []int) []int {
	for i := range places {
		places[i]++
	}
	return places
}
