// Package jobs runs commands in a box so that each runs at most once, and its result can be found again.
//
// All state is in the box, in one directory a job. The scripts beside this file do the work there.
package jobs

import (
	"context"
	_ "embed"
	"slices"
	"strconv"
	"strings"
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

// words returns a function that gives report's arguments, with whatever is left of the wait.
func (v View) words(ctx context.Context, before ...guest.Word) func() []guest.Word {
	until := time.Now().Add(guest.Fit(ctx, v.Wait))
	return func() []guest.Word {
		words := append(slices.Clone(before), guest.Millis(time.Until(until)))
		for _, window := range []output.Window{v.Stdout, v.Stderr} {
			offset, length, tail := window.Bytes()
			words = append(words, guest.Int(offset), guest.Int(length), guest.Int(tail))
		}
		return words
	}
}

// Get reports on a job. It writes nothing in the box.
func Get(ctx context.Context, shell guest.Shell, id string, view View) (Run, error) {
	args := view.words(ctx, guest.Name(shell.BoxID), guest.Name(id))
	answer, err := shell.Await(ctx, guest.Script{recordScript, statusScript}, args)
	return parseRun(answer, view), err
}

// Cancel ends a job and all that it started. An id that has not started is blocked from ever starting.
func Cancel(ctx context.Context, shell guest.Shell, id string, view View) (Run, error) {
	view.Wait = recordWait
	grace := min(killGrace, guest.Fit(ctx, 2*killGrace)/2)
	// The wait starts after the grace, so it is not counted down across attempts.
	args := view.words(ctx, guest.Name(shell.BoxID), guest.Name(id), guest.Millis(grace))()
	answer, err := shell.Run(ctx, guest.Script{recordScript, claimScript, killScript, cancelScript}, guest.Args(args...))
	run := parseRun(answer, view)
	run.EndedBefore = answer.Line("ended_before") != nil && !answer.Resent
	return run, err
}

// Listed is a job with the first bytes of its script.
type Listed struct {
	Job
	Script []byte
}

// List returns the newest jobs, each with previewBytes of its script, and whether there are more. It writes nothing.
func List(ctx context.Context, shell guest.Shell, limit, previewBytes int) (listed []Listed, more bool, err error) {
	args := guest.Args(guest.Name(shell.BoxID), guest.Int(limit), guest.Int(previewBytes))
	answer, err := shell.Run(ctx, guest.Script{recordScript, listScript}, args)
	scripts := answer.Lines("script")
	for i, line := range answer.Lines("job") {
		if i < len(scripts) {
			listed = append(listed, Listed{Job: parseJob(line), Script: scripts[i].Bytes(0)})
		}
	}
	return listed, answer.Line("more") != nil, err
}

func parseJob(line guest.Line) Job {
	job := Job{ID: line.String(0), Status: Status(line.String(1)), StartedAt: line.Time(3), EndedAt: line.Time(4)}
	if code, err := strconv.Atoi(line.String(2)); err == nil {
		job.ExitCode = &code
	}
	end := job.EndedAt
	if job.Status == Running {
		end = line.Time(5)
	}
	if !job.StartedAt.IsZero() && end.After(job.StartedAt) {
		job.Elapsed = end.Sub(job.StartedAt)
	}
	return job
}

func parseRun(answer guest.Answer, view View) Run {
	run := Run{
		Job:        parseJob(answer.Line("job")),
		Replayed:   answer.Line("replayed") != nil,
		Incomplete: answer.Line("incomplete") != nil,
	}
	for survivor := range strings.Lines(string(answer.Line("survivors").Bytes(0))) {
		run.Survivors = append(run.Survivors, strings.TrimSpace(survivor))
	}
	parseLog := func(name string, window output.Window) output.Log {
		log := output.Log{Window: window, Size: answer.Line(name).Int(0), Growing: run.Status == Running}
		for _, chunk := range answer.Lines(name + "_chunk") {
			log.Chunks = append(log.Chunks, output.Chunk{Offset: chunk.Int(0), Data: chunk.Bytes(1)})
		}
		return log
	}
	run.Stdout, run.Stderr = parseLog("stdout", view.Stdout), parseLog("stderr", view.Stderr)
	return run
}
