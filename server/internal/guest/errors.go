package guest

import "errors"

// ErrTooLong is returned for arguments that do not fit in a command.
var ErrTooLong = errors.New("the arguments are too long for one call")

// The reasons for which the shared bash refuses.
const (
	CannotRecord = "cannot_record" // nothing can be written in the state folder
	Busy         = "busy"          // a lock stayed taken
	NoPayload    = "no_payload"    // the bytes that were sent beside the program did not arrive
)

// Refusal is a program's own report that it cannot do what was asked. Unless its answer says otherwise, the attempt
// that refuses has changed nothing.
type Refusal struct { //nolint:errname // it reads better at the call sites without the suffix
	Reason string  `sh:"reason"`
	Index  *int    `sh:"index"` // which of several paths
	Detail *[]byte `sh:"detail"`
}

func (r *Refusal) Error() string { return "the box refused: " + r.Reason }

// Refused reports whether err is a refusal for that reason.
func Refused(err error, reason string) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Reason == reason
}

// BrokenError is a program that the API ran, but whose answer was missing, incomplete or malformed.
type BrokenError struct {
	Problem string // what was wrong with an answer that did arrive
	Stderr  string
}

func (e *BrokenError) Error() string {
	if e.Problem != "" {
		return "the box's shell gave an answer that cannot be read: " + e.Problem
	}
	return "the box's shell did not give a whole answer"
}
