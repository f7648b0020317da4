package browser

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
)

// maxReportBytes is well above what the driver's own caps allow.
const maxReportBytes = 1 << 20

// Report is what a visit did and saw. All of its text is the page's own.
type Report struct {
	Page    *Page    `json:"page"`   // nil if it could not be read
	Status  int      `json:"status"` // of the HTTP answer, or 0
	Done    []string `json:"done"`   // what each step that was done acted on
	Failure *Failure `json:"failure"`

	Console        []string `json:"console"`
	FailedRequests []string `json:"failed_requests"`
	OmittedEntries int      `json:"omitted_entries"`

	StillLoading bool   `json:"still_loading"`
	Hung         bool   `json:"hung"` // a script did not yield, and was ended
	Crashed      bool   `json:"crashed"`
	Broken       string `json:"broken"` // why the driver gave up

	ScreenshotBytes int64  `json:"screenshot_bytes"` // 0 if there is none
	ScreenshotPath  string `json:"-"`                // relative to the home directory
	Replayed        bool   `json:"-"`                // an earlier call made the visit
}

// Page is the page after the last step.
type Page struct {
	URL        string `json:"url"`
	Title      string `json:"title"`
	Height     int    `json:"height"`
	Outline    string `json:"outline"`
	LinesAbove int    `json:"lines_above"` // and below: left out of the outline
	LinesBelow int    `json:"lines_below"`
	Unread     bool   `json:"unread"` // it goes on past the most lines that are read
}

// Failure is why the step after those in Done failed. No later step was tried.
type Failure struct {
	Problem Problem `json:"problem"`
	Detail  string  `json:"detail"`
}

// Problem is why a step failed.
type Problem string

// The problems that the driver reports, each with what its detail holds.
const (
	Missing     Problem = "missing"
	Ambiguous   Problem = "ambiguous"   // a selector for each match
	Disabled    Problem = "disabled"    // the element
	Covered     Problem = "covered"     // what lies over it, if anything does
	NotAField   Problem = "not_a_field" // the element
	NoFocus     Problem = "no_focus"
	BadValue    Problem = "bad_value"   // the field's type
	NoOption    Problem = "no_option"   // the options
	OpenedOnly  Problem = "opened_only" // the menu that was clicked
	OutOfTime   Problem = "out_of_time"
	Interrupted Problem = "interrupted" // the page stopped answering, so the step may have taken effect
)

// OpenError is a page that did not come. No step was tried.
type OpenError struct {
	Reason string // Chrome's own name for it, NoAnswer or Download
}

// The reasons that are not Chrome's.
const (
	NoAnswer = "no_answer"
	Download = "download"
)

func (e *OpenError) Error() string { return "the page did not open: " + e.Reason }

// StartError is a browser or a driver that failed before any step.
type StartError struct{ Log string }

func (e *StartError) Error() string { return "the browser could not be started" }

type answer struct {
	Running  bool `sh:"running"`
	Replayed bool `sh:"replayed"`
	Started  bool `sh:"started"`
	Report   *struct {
		Data []byte `sh:"data"`
	} `sh:"report"`
	Log *struct {
		Text []byte `sh:"text"`
	} `sh:"log"`
}

func (a answer) report(visit string) (Report, error) {
	switch {
	case a.Log != nil:
		return Report{}, failure.Mark(failure.NotDone, &StartError{Log: string(a.Log.Text)})
	case a.Report == nil && a.Running:
		return Report{}, ErrRunning
	case a.Report == nil:
		return Report{}, ErrLost
	}
	var stored struct {
		Report
		NotOpened string `json:"not_opened"`
	}
	text, err := gzip.NewReader(bytes.NewReader(a.Report.Data))
	if err != nil || json.NewDecoder(io.LimitReader(text, maxReportBytes)).Decode(&stored) != nil {
		return Report{}, ErrLost
	}
	switch {
	case stored.NotOpened != "":
		return Report{}, failure.Mark(failure.NotDone, &OpenError{Reason: stored.NotOpened})
	case !a.Started:
		return Report{}, failure.Mark(failure.NotDone, &StartError{Log: stored.Broken})
	case stored.ScreenshotBytes > 0:
		stored.ScreenshotPath = ".chatgpt-box-mcp/browser/" + visit + "/screenshot.png"
	}
	stored.Replayed = a.Replayed
	return stored.Report, nil
}
