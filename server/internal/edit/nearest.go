package edit

import (
	"slices"
	"strings"
)

const (
	// These bound the work on a large file or a long old text.
	maxComparedLines = 8
	maxComparedBytes = 200
	minSimilarity    = 0.3
)

// Nearest finds the lines of content that are most like old, and returns them from the first that differs.
// The line number is 0 if nothing is much like it.
func Nearest(content, old string) (line int, text string) {
	lines := strings.Split(strings.ReplaceAll(content, "\r\n", "\n"), "\n")
	wanted := strings.Split(strings.Trim(strings.ReplaceAll(old, "\r\n", "\n"), "\n"), "\n")
	var wantedPairs [][]uint16
	for _, want := range wanted[:min(len(wanted), maxComparedLines)] {
		wantedPairs = append(wantedPairs, bytePairs(want))
	}

	scores := make([]float64, len(lines))
	for i, line := range lines {
		pairs := bytePairs(line)
		for j, want := range wantedPairs[:min(len(wantedPairs), i+1)] {
			scores[i-j] += similarity(pairs, want) / float64(len(wantedPairs))
		}
	}
	best := slices.Index(scores, slices.Max(scores))
	if scores[best] < minSimilarity {
		return 0, ""
	}
	window := lines[best:min(best+len(wanted), len(lines))]
	same := 0
	for same < len(window)-1 && (window[same] == wanted[same] || (same == 0 && strings.HasSuffix(window[0], wanted[0]))) {
		same++
	}
	// One line that does match is kept, to find the place by.
	skipped := max(same-1, 0)
	return best + skipped + 1, strings.Join(window[skipped:], "\n")
}

// bytePairs returns a line's sorted pairs of adjacent bytes, leaving out its indentation.
func bytePairs(line string) []uint16 {
	line = " " + strings.TrimSpace(line[:min(len(line), maxComparedBytes)]) + " "
	pairs := make([]uint16, len(line)-1)
	for i := range pairs {
		pairs[i] = uint16(line[i])<<8 | uint16(line[i+1])
	}
	slices.Sort(pairs)
	return pairs
}

// similarity is the Dice coefficient of two sorted lists.
func similarity(a, b []uint16) float64 {
	shared := 0
	for i, j := 0, 0; i < len(a) && j < len(b); {
		switch {
		case a[i] < b[j]:
			i++
		case a[i] > b[j]:
			j++
		default:
			shared, i, j = shared+1, i+1, j+1
		}
	}
	return 2 * float64(shared) / float64(len(a)+len(b))
}
