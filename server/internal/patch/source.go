package patch

import (
	"context"
	"hash/maphash"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const byteOrderMark = "\uFEFF"

// source is a text in lines, with an index by which a hunk is found without reading them all.
type source struct {
	text   string
	starts []int32 // of each line, and the end of the last
	loneCR bool    // ends a line
	seed   maphash.Seed
	index  []uint64 // for each line the hash of its loosest form above its number, sorted
}

func newSource(text string, loneCR bool) *source {
	s := &source{text: text, starts: []int32{0}, loneCR: loneCR, seed: maphash.MakeSeed()}
	for at := range len(text) {
		if text[at] == '\n' || at+1 == len(text) || (loneCR && text[at] == '\r' && text[at+1] != '\n') {
			s.starts = append(s.starts, int32(at+1))
		}
	}
	return s
}

func (s *source) len() int { return len(s.starts) - 1 }

func (s *source) span(from, to int) string { return s.text[s.starts[from]:s.starts[to]] }

func (s *source) line(number int) (text, ending string) {
	whole := s.span(number, number+1)
	text, ended := strings.CutSuffix(whole, "\n")
	if ended || s.loneCR {
		text = strings.TrimSuffix(text, "\r")
	}
	return text, whole[len(text):]
}

// endingNear returns how a line ends, or the one before it if it has no end.
func (s *source) endingNear(number int) string {
	for number = min(number, s.len()-1); number >= 0; number-- {
		if _, ending := s.line(number); ending != "" {
			return ending
		}
	}
	return "\n"
}

// fit is how well lines match. A better one anywhere wins over a worse one that comes first.
type fit int

const (
	exact fit = iota
	butForTrailingSpace
	butForIndentation
	butForPunctuation
	noFit
)

func fitOf(have, want string) fit {
	switch {
	case have == want:
		return exact
	case strings.TrimRightFunc(have, unicode.IsSpace) == strings.TrimRightFunc(want, unicode.IsSpace):
		return butForTrailingSpace
	case strings.TrimSpace(have) == strings.TrimSpace(want):
		return butForIndentation
	case loosest(have) == loosest(want):
		return butForPunctuation
	}
	return noFit
}

// loosest spells typographic dashes, quotes and spaces in ASCII, and bytes that are not UTF-8 as a read shows them.
func loosest(line string) string {
	line = strings.TrimSpace(strings.TrimPrefix(line, byteOrderMark))
	last := rune(0)
	return strings.Map(func(r rune) rune {
		repeated := r == last
		switch last = r; {
		case r < utf8.RuneSelf:
		case r == utf8.RuneError && repeated:
			return -1
		case '‐' <= r && r <= '―', r == '−':
			return '-'
		case '‘' <= r && r <= '‛':
			return '\''
		case '“' <= r && r <= '‟':
			return '"'
		case unicode.Is(unicode.Zs, r):
			return ' '
		}
		return r
	}, line)
}

// fitAt returns how well wanted fits from a line on, or noFit if that is worse than limit.
func (s *source) fitAt(at int, wanted []string, limit fit) fit {
	if at < 0 || at+len(wanted) > s.len() {
		return noFit
	}
	worst := exact
	for i, want := range wanted {
		have, _ := s.line(at + i)
		if worst = max(worst, fitOf(have, want)); worst > min(limit, butForPunctuation) {
			return noFit
		}
	}
	return worst
}

// find returns the first places, from a line on, where wanted fits best. It finds nothing more once ctx has ended.
func (s *source) find(ctx context.Context, wanted []string, from, most int) (places []int, best fit) {
	var rarest []uint64
	offset := -1
	for i, want := range wanted {
		if found := s.linesLike(want, from+i); offset < 0 || len(found) < len(rarest) {
			rarest, offset = found, i
		}
	}
	best = noFit
	for _, entry := range rarest {
		if (best == exact && len(places) == most) || ctx.Err() != nil {
			break
		}
		at := int(entry&math.MaxUint32) - offset
		switch got := s.fitAt(at, wanted, best); {
		case got < best:
			places, best = []int{at}, got
		case got != noFit && len(places) < most:
			places = append(places, at)
		}
	}
	return places, best
}

// linesLike returns the entries of the index, from a line on, that may fit want.
func (s *source) linesLike(want string, from int) []uint64 {
	key := func(line string) uint64 { return maphash.String(s.seed, loosest(line)) << 32 }
	if s.index == nil {
		s.index = make([]uint64, s.len())
		for number := range s.index {
			line, _ := s.line(number)
			s.index[number] = key(line) | uint64(number)
		}
		slices.Sort(s.index)
	}
	hash := key(want)
	low, _ := slices.BinarySearch(s.index, hash|uint64(from))
	high, _ := slices.BinarySearch(s.index, hash|math.MaxUint32)
	return s.index[low:high]
}

// startingWith returns up to most lines that have words after their indentation, the last of them whole.
func (s *source) startingWith(ctx context.Context, words string, from, most int) (places []int) {
	inWord := func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
	words = strings.TrimSpace(words)
	last, _ := utf8.DecodeLastRuneInString(words)
	for at := from; at < s.len() && len(places) < most && ctx.Err() == nil; at++ {
		text, _ := s.line(at)
		rest, ok := strings.CutPrefix(strings.TrimSpace(text), words)
		if next, _ := utf8.DecodeRuneInString(rest); ok && (!inWord(last) || !inWord(next)) {
			places = append(places, at)
		}
	}
	return places
}
