package guest

import (
	"errors"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
)

// Refusal is a script's own report that it cannot do what was asked.
type Refusal struct { //nolint:errname // it reads better at the call sites without the suffix
	Reason string
	Fields Line
}

func (r *Refusal) Error() string { return "the box refused: " + r.Reason }

// Refused reports whether err is a refusal for that reason.
func Refused(err error, reason string) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Reason == reason
}

// BrokenError is a script that the API ran, but whose answer was missing or incomplete each time.
type BrokenError struct{ Stderr string }

func (*BrokenError) Error() string { return "the box's shell did not give a whole answer" }

// UnsettledError is a refusal that says nothing about an earlier attempt, whose answer was lost.
type UnsettledError struct{ Cause error }

func (e *UnsettledError) Error() string { return e.Cause.Error() }
func (e *UnsettledError) Unwrap() error { return e.Cause }

// Uncertain reports whether the work behind a failed request may have been done all the same.
func Uncertain(err error) bool {
	if apiErr, ok := errors.AsType[*boxclient.Error](err); ok {
		return apiErr.Uncertain
	}
	_, broken := errors.AsType[*BrokenError](err)
	_, unsettled := errors.AsType[*UnsettledError](err)
	return broken || unsettled
}

// Harmless marks the failure of a step that changes nothing, so that it is not reported as a write of unknown outcome.
func Harmless(err error) error {
	if apiErr, ok := errors.AsType[*boxclient.Error](err); ok {
		apiErr.Uncertain = false
	}
	return err
}
