// Package guest runs the server's own bash programs in a box. A [Program] takes a struct of arguments, which become
// bash variables, and gives a struct as its answer, which it prints as labelled lines between two markers. Every
// program is harmless to run twice, and is sent again when its answer is lost. lib.sh holds the bash that all share,
// and docs/architecture.md describes the protocol.
package guest

import (
	"context"
	_ "embed"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/parallel"
)

//go:embed lib.sh
var library string

const (
	// timeoutSlack lets a program finish its own wait before the API kills it.
	timeoutSlack = 10 * time.Second
	// maxBrokenAnswers bounds the resends of a program that ran but did not answer in full.
	maxBrokenAnswers = 3
)

// Shell is the way to one box.
type Shell struct {
	API   *boxclient.Client
	BoxID string
}

// Program is bash source with the types of its arguments and its answer. See [Command] and [Reply] for their fields.
type Program[Args, Answer any] struct {
	Parts     []string // joined in order, after lib.sh
	ReadOnly  bool     // it changes nothing of the user's, so no failure of it has taken effect
	UserShell bool     // it runs the user's own code, and so needs [KeepUserShell]
}

// Reply is a program's answer, with what is known of how it came.
//
// Each field of Answer stands for the lines of the kind that its sh tag names: a struct for a line that must be there,
// a pointer for one that may be, a slice for any number, and a bool for a line with no values. The fields of a line
// are required unless they are pointers.
type Reply[Answer any] struct {
	Answer Answer
	Stderr string
	Resent bool // an earlier attempt may have run too, or may yet
}

// Run runs the program. One that refuses gives a [*Refusal], along with what it had answered before.
func (p Program[Args, Answer]) Run(ctx context.Context, shell Shell, args Args) (Reply[Answer], error) {
	return p.run(ctx, shell, args, nil)
}

func (p Program[Args, Answer]) run(ctx context.Context, shell Shell, args Args, payload *payloadArgs) (Reply[Answer], error) {
	marker, attempts := NewToken(), 0
	text := p.command(marker, args, payload)
	if len(text) > maxCommandBytes {
		return Reply[Answer]{}, failure.Mark(failure.NotDone, ErrTooLong)
	}
	build := func() boxclient.Command {
		if attempts++; attempts > 1 {
			text = p.command(marker, args, payload) // with what is left of each Wait
		}
		return boxclient.Command{Text: text, TimeoutSeconds: int((ClampWait(ctx, maxWait) + timeoutSlack).Seconds())}
	}
	for broken := 0; ; {
		result, err := shell.API.RunRepeatable(ctx, shell.BoxID, build)
		if err != nil {
			return Reply[Answer]{}, p.mark(err, broken == 0 && failure.OutcomeOf(failure.FromAPI(err)) == failure.NotDone)
		}
		if body, whole := unframe(result.Stdout, marker); whole {
			reply := Reply[Answer]{Stderr: result.Stderr, Resent: attempts > 1}
			refusal, err := decodeAnswer(body, &reply.Answer)
			switch {
			case err != nil:
				return Reply[Answer]{}, p.mark(&BrokenError{Problem: err.Error(), Stderr: result.Stderr}, false)
			case refusal != nil:
				return reply, p.mark(refusal, !reply.Resent)
			}
			return reply, nil
		}
		if broken++; broken == maxBrokenAnswers || ctx.Err() != nil {
			return Reply[Answer]{}, p.mark(&BrokenError{Stderr: result.Stderr}, false)
		}
	}
}

func (p Program[Args, Answer]) command(marker string, args Args, payload *payloadArgs) string {
	frame := struct {
		Marker  string       `sh:"marker"`
		Payload *payloadArgs `sh:"payload"`
	}{marker, payload}
	parts := []string{library}
	if payload != nil {
		parts = append(parts, receiveScript)
	}
	command := Command(append(parts, p.Parts...), frame, args)
	if p.UserShell {
		return KeepUserShell() + command
	}
	return command
}

func (p Program[Args, Answer]) mark(err error, provedNotDone bool) error {
	if p.ReadOnly || provedNotDone {
		return failure.Mark(failure.NotDone, err)
	}
	return failure.Mark(failure.Unknown, err)
}

// Await is Run for a program that waits. The API can hold a request while a box starts, which makes the wait begin
// late and outlast the call. So shortly before the deadline a second attempt, with no time left to wait, goes beside it.
func (p Program[Args, Answer]) Await(ctx context.Context, shell Shell, args Args) (Reply[Answer], error) {
	return p.await(ctx, shell, args, nil)
}

func (p Program[Args, Answer]) await(ctx context.Context, shell Shell, args Args, payload *payloadArgs) (Reply[Answer], error) {
	deadline, ok := ctx.Deadline()
	if !ok {
		return p.run(ctx, shell, args, payload)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	attempt := func(ctx context.Context) (Reply[Answer], error) { return p.run(ctx, shell, args, payload) }
	first := parallel.Go(ctx, attempt)
	select {
	case only := <-first:
		return only.Value, only.Err
	case <-time.After(time.Until(deadline) - reserve(time.Until(deadline))/2):
	}

	var result parallel.Result[Reply[Answer]]
	other := parallel.Go(ctx, attempt)
	select {
	case result = <-first:
	case result = <-other:
		other = first
	}
	if result.Err != nil {
		if later := <-other; later.Err == nil || failure.OutcomeOf(later.Err) == failure.Unknown {
			result = later
		}
	}
	result.Value.Resent = true
	return result.Value, result.Err
}

// Probe returns nil once a command has really run. A box can say that it is ready well before that.
func (s Shell) Probe(ctx context.Context) error {
	_, err := Program[struct{}, struct{}]{Parts: []string{"finish\n"}, ReadOnly: true}.Run(ctx, s, struct{}{})
	return err
}
