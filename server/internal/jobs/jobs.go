// Package jobs runs commands in a box so that each runs at most once, and its result can be found again.
// All state is in the box, in one directory a job. The scripts beside this file do the work there.
package jobs

import (
	"context"
	_ "embed"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/output"
)

var (
	//go:embed record.sh
	recordScript string
	//go:embed claim.sh
	claimScript string
	//go:embed kill.sh
	killScript string
	//go:embed status.sh
	statusScript string
	//go:embed cancel.sh
	cancelScript string
	//go:embed list.sh
	listScript string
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
	Elapsed   time.Duration
}

// Run is a job with the parts of its logs that a View asked for.
type Run struct {
	Job
	Stdout, Stderr output.Log
	Replayed       bool     // an earlier call started it
	EndedBefore    bool     // a cancel found it ended already
	Incomplete     bool     // the disk filled up, and some output was not stored
	Survivors      []string // processes that outlived KILL
}

// View says how long to wait for a job to end, and which parts of its logs to fetch.
type View struct {
	Wait           time.Duration
	Stdout, Stderr output.Window
}

// Get reports on a job. It writes nothing in the box.
func Get(ctx context.Context, shell guest.Shell, id string, view View) (Run, error) {
	program := guest.Program[reportArgs, report]{Parts: []string{recordScript, statusScript}, ReadOnly: true}
	reply, err := program.Await(ctx, shell, view.args(ctx, shell, id))
	return reply.Answer.run(view), aboutJob(err, id)
}

// Cancel ends a job and all that it started. An id that has not started is blocked from ever starting.
func Cancel(ctx context.Context, shell guest.Shell, id string, view View) (Run, error) {
	type cancelArgs struct {
		Report     reportArgs
		Grace      time.Duration `sh:"grace"`
		RecordWait time.Duration `sh:"record_wait"` // starts after the grace, so it is not counted down across attempts
	}
	program := guest.Program[cancelArgs, report]{Parts: []string{recordScript, claimScript, killScript, cancelScript}}
	reply, err := program.Run(ctx, shell, cancelArgs{
		Report: view.args(ctx, shell, id), Grace: min(killGrace, guest.ClampWait(ctx, 2*killGrace)/2), RecordWait: guest.ClampWait(ctx, recordWait),
	})
	run := reply.Answer.run(view)
	run.EndedBefore = reply.Answer.EndedBefore && !reply.Resent
	return run, aboutJob(err, id)
}

// Listed is a job with the first bytes of its script.
type Listed struct {
	Job
	Script []byte
}

// List returns the newest jobs, each with previewBytes of its script, and whether there are more. It writes nothing.
func List(ctx context.Context, shell guest.Shell, limit, previewBytes int) (listed []Listed, more bool, err error) {
	type listArgs struct {
		Box     string `sh:"box"`
		Limit   int    `sh:"limit"`
		Preview int    `sh:"preview"`
	}
	type listAnswer struct {
		Jobs []struct {
			record
			Script []byte `sh:"script"`
		} `sh:"job"`
		More bool `sh:"more"`
	}
	program := guest.Program[listArgs, listAnswer]{Parts: []string{recordScript, listScript}, ReadOnly: true}
	reply, err := program.Run(ctx, shell, listArgs{Box: shell.BoxID, Limit: limit, Preview: previewBytes})
	for _, line := range reply.Answer.Jobs {
		listed = append(listed, Listed{Job: line.job(), Script: line.Script})
	}
	return listed, reply.Answer.More, err
}
