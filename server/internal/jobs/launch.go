package jobs

import (
	"context"
	_ "embed"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/output"
)

var (
	//go:embed supervise.sh
	superviseScript string
	//go:embed launch.sh
	launchScript string
	//go:embed plain.sh
	plainScript string
)

// Kind decides how long a job's directory is kept.
type Kind string

// The directories of finished commands are pruned beyond the newest 200. Those of jobs stay.
const (
	KindCommand Kind = "command"
	KindJob     Kind = "job"
)

// Spec is a command to run.
type Spec struct {
	ID        string
	Kind      Kind
	Script    string
	Cwd       string        // absolute, or relative to the home directory
	KillAfter time.Duration // zero for never
}

// IDFor derives a job's id from the caller's key. The box is part of it because a fork copies its source's jobs.
func IDFor(boxID, key string) string {
	return "job_" + guest.Hash([]byte(boxID + "\x00" + key))[:32]
}

// fingerprint tells a repeat of this request from another one under the same id. It is stored, so it must not change.
func (s Spec) fingerprint() string {
	return guest.Hash(fmt.Appendf(nil, "%s\x00%d\x00%s\x00%s", s.Kind, int(s.KillAfter.Seconds()), s.Cwd, s.Script))
}

// directory spells Cwd so that cd reads nothing into it: not "-", and not a search of CDPATH.
func (s Spec) directory() string {
	if s.Cwd == "" || strings.HasPrefix(s.Cwd, "/") {
		return s.Cwd
	}
	return "./" + s.Cwd
}

type launchArgs struct {
	Report    reportArgs
	Kind      Kind   `sh:"kind"`
	Request   string `sh:"request"`
	Call      string `sh:"call"` // tells a resend of this call from a repeat of its request
	KillAfter int    `sh:"kill_after"`
	Cwd       string `sh:"cwd"`
}

// Launch starts a job, or attaches to it if its id has been started before.
func Launch(ctx context.Context, shell guest.Shell, spec Spec, view View) (Run, error) {
	parts := []string{recordScript, claimScript, superviseScript}
	if spec.KillAfter > 0 {
		parts = append(parts, killScript)
	}
	program := guest.Program[launchArgs, report]{Parts: append(parts, launchScript)}
	reply, err := program.AwaitWith(ctx, shell, launchArgs{
		Report: view.args(ctx, shell, spec.ID), Kind: spec.Kind, Request: spec.fingerprint(), Call: guest.NewToken(),
		KillAfter: int(spec.KillAfter.Seconds()), Cwd: spec.directory(),
	}, guest.Payload{Data: []byte(spec.Script)})
	switch {
	case guest.Refused(err, guest.CannotRecord) && reply.Resent:
		err = failure.Mark(failure.Unknown, ErrUnrecorded)
	case guest.Refused(err, guest.CannotRecord):
		err = failure.Mark(failure.NotDone, ErrUnrecorded)
	case guest.Refused(err, guest.Busy):
		err = failure.Mark(failure.Unknown, err) // whoever holds the lock may be starting it
	case guest.Refused(err, string(Unknown)):
		err = failure.Mark(failure.Done, &Error{ID: spec.ID, Problem: Deleted})
	}
	return reply.Answer.run(view), aboutJob(err, spec.ID)
}

// RunUnrecorded runs a short script once, with no job behind it, and kills it when view's wait is over.
// It is never resent, and keeps only the end of its output.
func RunUnrecorded(ctx context.Context, shell guest.Shell, spec Spec, view View) (Run, error) {
	const timeoutExit, killExit = 124, 137
	limit := max(guest.ClampWait(ctx, view.Wait), 100*time.Millisecond)
	_, _, keep := view.Stdout.Bytes()
	args := struct {
		Seconds string `sh:"seconds"`
		Keep    int64  `sh:"keep"`
		Cwd     string `sh:"cwd"`
		Script  string `sh:"script"`
	}{fmt.Sprintf("%.3f", limit.Seconds()), keep, spec.directory(), spec.Script}
	started := time.Now()
	result, err := shell.API.Run(ctx, shell.BoxID, boxclient.Command{
		Text:           guest.Command([]string{plainScript}, args),
		TimeoutSeconds: int(math.Ceil(limit.Seconds())) + 2,
	})
	if err != nil {
		return Run{}, failure.FromAPI(err)
	}
	run := Run{Job: Job{Status: Failed, ExitCode: result.ExitCode, StartedAt: started, EndedAt: time.Now(), Elapsed: time.Since(started)}}
	switch code := result.ExitCode; {
	case result.TimedOut || (code != nil && (*code == timeoutExit || *code == killExit) && run.Elapsed >= limit):
		run.Status = TimedOut
	case code == nil:
		run.Status = Lost
	case *code == 0:
		run.Status = Succeeded
	}
	whole := func(text string) output.Log {
		return output.Log{Window: view.Stdout, Size: int64(len(text)), Chunks: []output.Chunk{{Data: []byte(text)}}}
	}
	run.Stdout, run.Stderr = whole(result.Stdout), whole(result.Stderr)
	return run, nil
}
