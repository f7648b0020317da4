package guest

import (
	"encoding/base64"
	"math"
	"strconv"
	"strings"
	"time"
)

// Answer is what a script emitted.
type Answer struct {
	lines  []Line // each starts with its key
	Stderr string
	Resent bool // an earlier attempt may have run too, or may yet
}

// Line is the fields of one emitted line. A field that is missing or malformed reads as its zero value.
type Line []string

// parseAnswer finds the lines between the markers, and reports whether all that the script sent has arrived.
func parseAnswer(stdout, marker string) (Answer, bool) {
	_, rest, begun := strings.Cut(stdout, marker+" begin\n")
	body, rest, ended := strings.Cut(rest, marker+" end ")
	count, _, counted := strings.Cut(rest, "\n")
	if !begun || !ended || !counted || count != strconv.Itoa(len(body)-strings.Count(body, "\n")) {
		return Answer{}, false
	}
	var answer Answer
	for line := range strings.Lines(body) {
		answer.lines = append(answer.lines, strings.Split(strings.TrimSuffix(line, "\n"), " "))
	}
	return answer, true
}

// Lines returns the fields of every line with that key.
func (a Answer) Lines(key string) []Line {
	var found []Line
	for _, line := range a.lines {
		if line[0] == key && len(line) > 1 {
			found = append(found, line[1:])
		}
	}
	return found
}

// Line returns the fields of the first line with that key, or nil.
func (a Answer) Line(key string) Line {
	if found := a.Lines(key); len(found) > 0 {
		return found[0]
	}
	return nil
}

// String returns field i.
func (l Line) String(i int) string {
	if i >= len(l) {
		return ""
	}
	return l[i]
}

// Int returns field i as a number that is not negative.
func (l Line) Int(i int) int64 {
	n, err := strconv.ParseInt(l.String(i), 10, 63)
	if err != nil {
		return 0
	}
	return max(n, 0)
}

// Bytes returns field i decoded from base64.
func (l Line) Bytes(i int) []byte {
	data, err := base64.StdEncoding.DecodeString(l.String(i))
	if err != nil {
		return nil
	}
	return data
}

// Time returns field i read as seconds since 1970, to the millisecond.
func (l Line) Time(i int) time.Time {
	const year3000 = 32503680000
	seconds, err := strconv.ParseFloat(l.String(i), 64)
	if err != nil || math.IsNaN(seconds) || seconds <= 0 || seconds > year3000 {
		return time.Time{}
	}
	return time.UnixMilli(int64(seconds * 1000)).UTC()
}
