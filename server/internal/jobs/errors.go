package jobs

import (
	"errors"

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
)

// Error is a Problem with one job.
type Error struct {
	ID      string
	Problem Problem
}

func (e *Error) Error() string { return e.ID + ": " + string(e.Problem) }

// aboutJob turns a refusal into an Error. Every attempt meets the same one, so none has changed anything.
func aboutJob(err error, id string) error {
	for _, problem := range []Problem{Unknown, Foreign, UnknownFormat, BadCwd, OtherRequest} {
		if guest.Refused(err, string(problem)) {
			return failure.Mark(failure.NotDone, &Error{ID: id, Problem: problem})
		}
	}
	return err
}
