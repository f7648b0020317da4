// Package jobs runs commands in a box so that each runs at most once, and its result can be found again.
// All state is in the box, in one directory a job. The scripts beside this file do the work there.
package jobs

import (
	"context"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/output"
)

// Status is how a job stands.
type Status string

// A job is Lost when its processes are gone and no end was recorded, as after a stop.
const (
	Running   Status = "running"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
	TimedOut  Status = "timed_out"
	Lost      Status = "lost"
)

const (
	killGrace = 5 * time.Second
	// recordWait is how long a supervisor gets to record the end of a job that was cancelled.
	recordWait = 2 * time.Second
)

// Job is what a job's directory says.
type Job struct {
	ID        string
	Status    Status
	ExitCode  *int      // nil until it is known
	StartedAt time.Time // zero if it was cancelled before it could start
	EndedAt   time.Time
	Elapsed   time.Duration // of a lost job, until its last sign of life
	Terminal  bool
}

// Run is a job with the parts of its logs that a View asked for.
type Run struct {
	Job
	Stdout, Stderr output.Log
	Script         []byte   // its start, if the view asked for it
	Replayed       bool     // an earlier call started it
	EndedBefore    bool     // a cancel found it ended already
	Incomplete     bool     // the disk filled up, and some output was not stored
	Damaged        bool     // a log was deleted
	Matched        *bool    // whether the view's pattern was found, if it had one
	SearchGaveUp   bool     // the pattern took too long
	Survivors      []string // processes that outlived KILL
}

// View says how long to wait for a job to end, and which parts of its logs to fetch.
type View struct {
	Wait           time.Duration
	Until          string // a PCRE that ends the wait when the output from the windows' offsets on matches it
	Stdout, Stderr output.Window
	ScriptBytes    int // of the start of the script, of which 2,048 are stored

	quiet time.Duration // how long the output must then stay as it is
}

// Get reports on a job. It writes nothing in the box.
func Get(ctx context.Context, shell guest.Shell, id string, view View) (Run, error) {
	program := guest.Program[reportArgs, report]{Parts: view.parts(statusScript), ReadOnly: true}
	reply, err := program.Await(ctx, shell, view.args(ctx, shell, id))
	return reply.Answer.run(view), jobError(err, id)
}

// Cancel ends a job and all that it started. An id that has not started is blocked from ever starting.
func Cancel(ctx context.Context, shell guest.Shell, id string, view View) (Run, error) {
	type cancelArgs struct {
		Report     reportArgs
		Grace      time.Duration `sh:"grace"`
		RecordWait time.Duration `sh:"record_wait"` // starts after the grace, so it is not counted down across attempts
	}
	program := guest.Program[cancelArgs, report]{Parts: view.parts(claimScript, killScript, cancelScript)}
	reply, err := program.Run(ctx, shell, cancelArgs{
		Report: view.args(ctx, shell, id), Grace: min(killGrace, guest.ClampWait(ctx, 2*killGrace)/2), RecordWait: guest.ClampWait(ctx, recordWait),
	})
	run := reply.Answer.run(view)
	run.EndedBefore = reply.Answer.EndedBefore && !reply.Resent
	return run, jobError(err, id)
}
