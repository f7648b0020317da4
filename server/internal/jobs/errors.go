package jobs

import (
	"errors"
	"slices"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
)

// ErrUnrecorded is a launch that ran nothing because the box could not store the job's records.
// Its outcome is unknown while another attempt of the launch may still be on its way.
var ErrUnrecorded = errors.New("the box could not record the job")

// Problem is why a job cannot be started or followed.
type Problem string

// The problems that programs report, by the names that they use.
const (
	Unknown       Problem = "unknown_job"
	Foreign       Problem = "foreign"
	UnknownFormat Problem = "unknown_format"
	BadCwd        Problem = "bad_cwd"
	OtherRequest  Problem = "other_request" // the id was started with other arguments
	Deleted       Problem = "deleted"       // it started, and then its directory was removed
	BadPattern    Problem = "bad_pattern"
	NoPython      Problem = "no_python" // which a terminal needs

	NoTerminal  Problem = "no_terminal"
	Ended       Problem = "ended"
	InputFull   Problem = "full"        // the program does not read its input
	OtherText   Problem = "other_text"  // the key was used for other input
	Overtaken   Problem = "overtaken"   // input that was sent later has been typed
	Unconfirmed Problem = "unconfirmed" // the terminal took the input, and gave no receipt
)

// Error is a Problem with one job.
type Error struct {
	ID      string
	Problem Problem
	Detail  string // what is wrong with a pattern
	Typed   int    // bytes of the input that went in
}

func (e *Error) Error() string { return e.ID + ": " + string(e.Problem) }

// jobError turns a refusal into an Error. Every attempt meets the same one, so none has changed anything.
func jobError(err error, id string) error {
	refusal, ok := errors.AsType[*guest.Refusal](err)
	if !ok || !slices.Contains([]Problem{Unknown, Foreign, UnknownFormat, BadCwd, OtherRequest, BadPattern, NoPython, NoTerminal, Ended}, Problem(refusal.Reason)) {
		return err
	}
	problem := &Error{ID: id, Problem: Problem(refusal.Reason)}
	if refusal.Detail != nil {
		problem.Detail = string(*refusal.Detail)
	}
	return failure.Mark(failure.NotDone, problem)
}
