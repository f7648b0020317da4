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
	answerReserve = 5 * time.Second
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

// Await is Run for a script that waits. The API can hold a request while a box starts, which makes the wait begin
// late and outlast the call. So shortly before the deadline a second attempt, with no time left to wait, goes beside it.
func (s Shell) Await(ctx context.Context, script Script, args func() []Word) (Answer, error) {
	deadline, ok := ctx.Deadline()
	if !ok {
		return s.Run(ctx, script, args)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type outcome struct {
		answer Answer
		err    error
	}
	outcomes := make(chan outcome, 2)
	attempt := func() {
		answer, err := s.Run(ctx, script, args)
		outcomes <- outcome{answer, err}
	}
	go attempt()
	select {
	case only := <-outcomes:
		return only.answer, only.err
	case <-time.After(time.Until(deadline) - reserve(time.Until(deadline))/2):
	}

	go attempt()
	result := <-outcomes
	if result.err != nil {
		if other := <-outcomes; other.err == nil || Uncertain(other.err) {
			result = other
		}
	}
	result.answer.Resent = true
	return result.answer, result.err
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
		wait = min(wait, left-reserve(left))
	}
	return max(wait, 0)
}

func reserve(left time.Duration) time.Duration { return min(answerReserve, left/3) }

// NewToken returns 32 random hex digits.
func NewToken() string {
	var token [16]byte
	_, _ = rand.Read(token[:]) // documented never to fail
	return hex.EncodeToString(token[:])
}
