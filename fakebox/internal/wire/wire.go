// Package wire declares what the API sends and receives, in Boat's spelling.
// Fields that only Boat has sit in embedded structs named Boat…, which the
// legacy dialect leaves out.
package wire

import (
	"bytes"
	"encoding/json"
	"strings"
	"time"
)

// Dialect is one of the API's two vocabularies.
type Dialect int

// The dialects.
const (
	Boat Dialect = iota
	Legacy
)

// Pick returns the value for this dialect.
func Pick[T any](d Dialect, boat, legacy T) T {
	if d == Legacy {
		return legacy
	}
	return boat
}

// Base is the path under which the dialect is served.
func (d Dialect) Base() string { return Pick(d, "/api/v1", "/api/box/v1") }

// Noun is the dialect's word for a box, which also starts some types and codes.
func (d Dialect) Noun() string { return Pick(d, "sandbox", "box") }

// Collection is the path of the list of boxes.
func (d Dialect) Collection() string { return Pick(d, "/sandboxes", "/boxes") }

var legacyKeys = keyRenamer(map[string]string{
	"sandbox": "box", "sandboxes": "boxes", "sandboxId": "boxId", "sourceSandboxId": "sourceBoxId",
	"activeSandboxes": "activeBoxes", "maxActiveSandboxes": "maxActiveBoxes",
	"sandboxPlanKey": "boxPlanKey", "sandboxPlanDollars": "boxPlanDollars", "sandboxPlanTiers": "boxPlanTiers",
})

// keyRenamer works on compact JSON, where only a key can match: inside a string its quotes would be escaped.
func keyRenamer(names map[string]string) *strings.Replacer {
	var pairs []string
	for from, to := range names {
		for _, before := range []string{`{"`, `,"`} {
			pairs = append(pairs, before+from+`":`, before+to+`":`)
		}
	}
	return strings.NewReplacer(pairs...)
}

// Marshal encodes v with the dialect's keys.
func (d Dialect) Marshal(v any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	text.Truncate(text.Len() - len("\n"))
	if d == Legacy {
		return []byte(legacyKeys.Replace(text.String())), nil
	}
	return text.Bytes(), nil
}

// Envelope starts every successful answer.
type Envelope struct {
	OK   bool   `json:"ok"`
	Type string `json:"type"`
}

// OK returns the envelope of a success.
func OK(kind string) Envelope { return Envelope{OK: true, Type: kind} }

// Time is a timestamp in milliseconds, or null if zero.
type Time time.Time

func (t Time) String() string { return time.Time(t).UTC().Format("2006-01-02T15:04:05.000Z") }

// MarshalJSON implements json.Marshaler.
func (t Time) MarshalJSON() ([]byte, error) {
	if time.Time(t).IsZero() {
		return []byte("null"), nil
	}
	return json.Marshal(t.String())
}

// Text is a string, or null if empty.
type Text string

// MarshalJSON implements json.Marshaler.
func (t Text) MarshalJSON() ([]byte, error) {
	if t == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(t))
}

// PageInfo says whether a list goes on.
type PageInfo struct {
	NextCursor Text `json:"nextCursor"`
	HasMore    bool `json:"hasMore"`
	Limit      int  `json:"limit"`
}
