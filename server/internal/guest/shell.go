package guest

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
)

const (
	// maxWait stays under the 70 s at which the service has been seen to cut a command.
	maxWait = 60 * time.Second
	// answerReserve is kept back from a wait, for the answer's way home.
	answerReserve = 4 * time.Second
	// timeoutSlack lets a script finish its own wait before the API kills it.
	timeoutSlack = 10 * time.Second
	// maxBrokenAnswers bounds the resends of a script that ran but did not answer in full.
	maxBrokenAnswers = 3
)

// Shell runs scripts in one box.
type Shell struct {
	API   *boxclient.Client
	BoxID string
}

// Args returns a constant argument list for [Shell.Run].
func Args(words ...Word) func() []Word { return func() []Word { return words } }

// Run runs a script and returns its answer. It calls args for each attempt, so that a wait can shrink.
// A script that refuses gives a [*Refusal], along with what it had answered before.
func (s Shell) Run(ctx context.Context, script Script, args func() []Word) (Answer, error) {
	marker, attempts := NewToken(), 0
	script = append(Script{library}, script...)
	build := func() boxclient.Command {
		attempts++
		return boxclient.Command{
			Text:           script.Command(append([]Word{Name(marker)}, args()...)...),
			TimeoutSeconds: int((Fit(ctx, maxWait) + timeoutSlack).Seconds()),
		}
	}
	for broken := 0; ; {
		result, err := s.API.RunRepeatable(ctx, s.BoxID, build)
		if err != nil {
			if apiErr, ok := errors.AsType[*boxclient.Error](err); ok && broken > 0 {
				apiErr.Uncertain = true
			}
			return Answer{}, err
		}
		answer, whole := parseAnswer(result.Stdout, marker)
		if whole {
			answer.Resent, answer.Stderr = attempts > 1, result.Stderr
			if refusal := answer.Line("refused"); refusal != nil {
				return answer, &Refusal{Reason: refusal.String(0), Fields: refusal[1:]}
			}
			return answer, nil
		}
		if broken++; broken == maxBrokenAnswers || ctx.Err() != nil {
			return Answer{}, &BrokenError{Stderr: result.Stderr}
		}
	}
}

// Probe returns nil once a command has really run. A box can say that it is ready well before that.
func (s Shell) Probe(ctx context.Context) error {
	_, err := s.Run(ctx, Script{"finish\n"}, Args())
	return err
}

// Fit shortens a wait so that the answer after it still arrives before ctx's deadline.
func Fit(ctx context.Context, wait time.Duration) time.Duration {
	wait = min(wait, maxWait)
	if deadline, ok := ctx.Deadline(); ok {
		left := time.Until(deadline)
		wait = min(wait, left-min(answerReserve, left/3))
	}
	return max(wait, 0)
}

// NewToken returns 32 random hex digits.
func NewToken() string {
	var token [16]byte
	_, _ = rand.Read(token[:]) // documented never to fail
	return hex.EncodeToString(token[:])
}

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

// Uncertain reports whether the work behind a failed request may have been done all the same.
func Uncertain(err error) bool {
	if apiErr, ok := errors.AsType[*boxclient.Error](err); ok {
		return apiErr.Uncertain
	}
	_, broken := errors.AsType[*BrokenError](err)
	return broken
}
