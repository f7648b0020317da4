package server

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/jobs"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/output"
)

// jobState is how a job stands, without its output.
type jobState struct {
	JobID           string     `json:"job_id"`
	Status          string     `json:"status" enum:"running,succeeded,failed,cancelled,timed_out,lost"`
	ExitCode        *int       `json:"exit_code"`
	StartedAt       *time.Time `json:"started_at"`
	EndedAt         *time.Time `json:"ended_at"`
	DurationSeconds float64    `json:"duration_seconds"`
}

func showJob(job jobs.Job) jobState {
	return jobState{
		JobID: job.ID, Status: string(job.Status), ExitCode: job.ExitCode,
		StartedAt: optionalTime(job.StartedAt), EndedAt: optionalTime(job.EndedAt),
		DurationSeconds: float64(job.Elapsed.Milliseconds()) / 1000,
	}
}

func (j jobState) headline() string {
	text := strings.TrimSpace(j.JobID + " " + j.Status)
	if j.ExitCode != nil {
		text += fmt.Sprintf(", exit code %d", *j.ExitCode)
	}
	if j.DurationSeconds > 0 {
		text += fmt.Sprintf(" (%g s)", j.DurationSeconds)
	}
	return text
}

// runResult is the result of every tool that runs or follows a command. Offsets and sizes are bytes of the raw logs.
type runResult struct {
	jobState
	Stdout           string `json:"stdout"`
	Stderr           string `json:"stderr"`
	StdoutNextOffset int64  `json:"stdout_next_offset"`
	StderrNextOffset int64  `json:"stderr_next_offset"`
	StdoutBytes      int64  `json:"stdout_bytes"`
	StderrBytes      int64  `json:"stderr_bytes"`
	Truncated        bool   `json:"truncated"`
	Replayed         bool   `json:"replayed,omitempty"`
	noted
}

func (r *runResult) summary() string { return r.headline() }

func (r *runResult) details() string {
	var text strings.Builder
	for _, stream := range [][2]string{{"stdout", r.Stdout}, {"stderr", r.Stderr}} {
		if stream[1] != "" {
			text.WriteString("--- " + stream[0] + "\n" + strings.TrimSuffix(stream[1], "\n") + "\n")
		}
	}
	if r.Status == string(jobs.Running) {
		fmt.Fprintf(&text, "--- stdout_next_offset %d, stderr_next_offset %d\n", r.StdoutNextOffset, r.StderrNextOffset)
	}
	return text.String()
}

func (s *Server) showRun(run jobs.Run, maxChars int) *runResult {
	stdout, stderr := output.Show(s.redactor, maxChars, run.Stdout, run.Stderr)
	r := &runResult{
		jobState: showJob(run.Job), Replayed: run.Replayed, Truncated: stdout.OmittedBytes+stderr.OmittedBytes > 0,
		Stdout: stdout.Text, StdoutNextOffset: stdout.NextOffset, StdoutBytes: run.Stdout.Size,
		Stderr: stderr.Text, StderrNextOffset: stderr.NextOffset, StderrBytes: run.Stderr.Size,
	}
	if run.Replayed {
		r.addNote("This request_key had been used, so this is the first run; nothing ran again.")
	}
	switch run.Status {
	case jobs.Running:
		r.addNote("It is still running. Do not run it again: call box_job_status with wait_seconds to follow it, or box_job_cancel.")
	case jobs.TimedOut:
		r.addNote("It was killed at its timeout.")
	case jobs.Lost:
		r.addNote("Its processes are gone and no end was recorded, as after a stop, a fork or a kill. It may be partly done: check before you run it again.")
	}
	for i, text := range []output.Text{stdout, stderr} {
		name := [...]string{"stdout", "stderr"}[i]
		if text.OmittedBytes > 0 && run.ID != "" {
			r.addNote("%d bytes of %s were left out; box_job_logs with %s_offset %d reads them.", text.OmittedBytes, name, name, text.OmittedOffset)
		}
		if text.Replaced {
			r.addNote("Bytes that are not text were replaced with \uFFFD.")
		}
		if text.Redrawn {
			r.addNote("Lines that were redrawn, as after a carriage return, show only their last state.")
		}
		if text.Redacted {
			r.addNote(redactedNote)
		}
	}
	if run.Incomplete {
		r.addNote("The disk filled up, so some output was not stored.")
	}
	if len(run.Survivors) > 0 {
		r.addNote("These processes survived KILL, and may need sudo: %s.", strings.Join(run.Survivors, ", "))
	}
	return r
}

const (
	autoStopWarning = 10 * time.Minute
	// Most commands end sooner than this, and then the box's record is never asked for.
	autoStopLookDelay = 500 * time.Millisecond
	autoStopPatience  = time.Second
)

// lookAtAutoStop reads a box's record beside a call that waits that long on a job, so that it adds no round trip.
// Call warn if the job turns out to be running. The look ends with ctx.
func (s *Server) lookAtAutoStop(ctx context.Context, boxID string, wait time.Duration) (warn func(result)) {
	deadline := make(chan time.Time, 1)
	go func() {
		defer close(deadline)
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(wait/2, autoStopLookDelay)):
		}
		if record, err := s.api.Get(ctx, boxID); err == nil && !record.StopsAt.IsZero() {
			deadline <- time.Now().Add(record.StopsAt.Sub(record.ObservedAt)) // by the API's clock, not ours
		}
	}()
	return func(r result) {
		select {
		case at, ok := <-deadline:
			if left := time.Until(at); ok && left <= autoStopWarning {
				r.addNote("The box will auto-stop in %s, which kills running jobs. Call box_update with ttl_seconds to move that.", max(left, 0).Round(time.Second))
			}
		case <-time.After(autoStopPatience):
		}
	}
}
