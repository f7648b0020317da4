package jobs

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/output"
)

const (
	// previewBytes of a script are stored, for the list. The rest is only ever in memory.
	previewBytes = 2048
	// maxArgumentScript is the longest script that fits in a command whatever its bytes. Others go as a payload.
	maxArgumentScript = 16 << 10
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
	Terminal  bool
	Keyed     bool // the caller chose its key, so an earlier call may have started it
}

// IDFor derives a job's id from the caller's key. The box is part of it because a fork copies its source's jobs.
func IDFor(boxID, key string) string {
	return "job_" + guest.Hash([]byte(boxID + "\x00" + key))[:32]
}

// fingerprint tells a repeat of this request from another one under the same id. It is stored, so it must not change.
func (s Spec) fingerprint() string {
	request := fmt.Appendf(nil, "%s\x00%d\x00%s\x00%s", s.Kind, int(s.KillAfter.Seconds()), s.Cwd, s.Script)
	if s.Terminal {
		request = append(request, "\x00terminal"...)
	}
	return guest.Hash(request)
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
	Script    string `sh:"script"` // empty if it is the payload
	Stored    []byte `sh:"command_start"`
	Terminal  string `sh:"terminal_code"`
	Keyed     bool   `sh:"keyed"`
}

// Launch starts a job, or attaches to it if its id has been started before.
func Launch(ctx context.Context, shell guest.Shell, spec Spec, view View) (Run, error) {
	parts := view.parts(claimScript, relayScript, repairScript, shellScript, superviseScript)
	if spec.KillAfter > 0 {
		parts = append(parts, killScript)
	}
	args := launchArgs{
		Report: view.args(ctx, shell, spec.ID), Kind: spec.Kind, Request: spec.fingerprint(), Call: guest.NewToken(),
		KillAfter: int(spec.KillAfter.Seconds()), Cwd: spec.directory(), Keyed: spec.Keyed,
		Stored: scramble([]byte(spec.Cwd + "\x00" + spec.Script[:min(len(spec.Script), previewBytes)])),
	}
	if spec.Terminal {
		args.Terminal = terminalScript
	}
	program := guest.Program[launchArgs, report]{Parts: slices.Concat([]string{headStartScript}, parts, []string{launchScript}), UserShell: true}
	var reply guest.Reply[report]
	var err error
	if len(spec.Script) <= maxArgumentScript {
		args.Script = spec.Script
		reply, err = program.Await(ctx, shell, args)
	} else {
		reply, err = program.AwaitWith(ctx, shell, args, guest.Payload{Data: []byte(spec.Script)})
	}
	switch {
	case guest.Refused(err, guest.CannotRecord):
		if reply.Answer.Blocked {
			err = failure.Mark(failure.NotDone, err)
		}
		err = fmt.Errorf("%w: %w", ErrUnrecorded, err)
	case guest.Refused(err, guest.Busy):
		err = failure.Mark(failure.Unknown, err) // whoever holds the lock may be starting it
	case guest.Refused(err, string(Unknown)):
		err = failure.Mark(failure.Done, &Error{ID: spec.ID, Problem: Deleted})
	}
	return reply.Answer.run(view), jobError(err, spec.ID)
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
		Text:           guest.KeepUserShell() + guest.Command([]string{shellScript, plainScript}, args),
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
