package server

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/jobs"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/output"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/redact"
)

func (s *Server) jobTools() []tool {
	return []tool{
		newTool(spec{
			name: "box_job_status", title: "Check a job", effect: reads, invoking: "Checking the job…", invoked: "Checked the job",
			description: "Get a job's status and the end of its output. wait_seconds waits for it to end. Pass the last result's next offsets to get only new output.",
		}, s.jobStatus),
		newTool(spec{
			name: "box_job_logs", title: "Read a job's logs", effect: reads, invoking: "Reading logs…", invoked: "Read logs",
			description: "Read the end of a job's stdout and stderr, or a page from a byte offset (0 is the start). Works for any command's job_id.",
		}, s.jobLogs),
		newTool(spec{
			name: "box_job_cancel", title: "Cancel a job", effect: destroys, invoking: "Cancelling the job…", invoked: "Cancelled the job",
			description: "End a running job and all that it started: TERM, then KILL after 5 s. Its logs are kept.",
		}, s.cancelJob),
		newTool(spec{
			name: "box_job_list", title: "List jobs", effect: reads, invoking: "Listing jobs…", invoked: "Listed jobs",
			description: "List a box's jobs and commands, newest first, to find a job_id again or see what still runs.",
		}, s.listJobs),
	}
}

type onJob struct {
	onBox
	JobID string `json:"job_id" arg:"required" pattern:"^job_[a-f0-9]{32}$" like:"job_ and 32 hex digits, from an earlier result or box_job_list"`
}

type logOffsets struct {
	StdoutOffset *int64 `json:"stdout_offset" min:"0"`
	StderrOffset *int64 `json:"stderr_offset" min:"0"`
}

func (o logOffsets) view(wait time.Duration, maxChars int) jobs.View {
	window := func(offset *int64) output.Window {
		if offset == nil {
			return output.Tail(maxChars)
		}
		return output.Page(*offset, maxChars)
	}
	return jobs.View{Wait: wait, Stdout: window(o.StdoutOffset), Stderr: window(o.StderrOffset)}
}

// followJob shows the run that fetch returns, with a warning if the box's auto-stop is about to kill it.
func (s *Server) followJob(ctx context.Context, boxID string, wait time.Duration, maxChars int, fetch func(guest.Shell) (jobs.Run, error)) (*runResult, error) {
	warn := s.lookAtAutoStop(ctx, boxID, wait)
	run, err := fetch(s.shell(boxID))
	if err != nil {
		return nil, err
	}
	r := s.showRun(run, maxChars)
	if run.Status == jobs.Running {
		warn(r)
	}
	return r, nil
}

func aboutJob(err error, id string) error {
	switch {
	case guest.Refused(err, "unknown_job"):
		return fmt.Errorf("this box has no job %s. If its launch got no answer, it may still arrive for up to two minutes: check again, or block it with box_job_cancel. "+
			"Otherwise it is in another box, or was pruned; call box_job_list", id)
	case guest.Refused(err, "foreign"):
		return fmt.Errorf("~/.chatgpt-box-mcp/jobs/%s is damaged or was written by another program, so it was left alone. Look at it with box_list_files", id)
	case guest.Refused(err, "unknown_format"):
		return fmt.Errorf("%s is stored in a format that this server does not know, so it was left alone. Ask the user to upgrade the server, or look in ~/.chatgpt-box-mcp/jobs with box_list_files", id)
	}
	return err
}

type jobStatusArgs struct {
	onJob
	WaitSeconds int `json:"wait_seconds" default:"0" min:"0"`
	logOffsets
	MaxCharacters int `json:"max_characters" default:"8000" min:"1" max:"100000"`
}

func (s *Server) jobStatus(ctx context.Context, args jobStatusArgs) (*runResult, error) {
	view := args.view(seconds(args.WaitSeconds), args.MaxCharacters)
	r, err := s.followJob(ctx, args.BoxID, view.Wait, args.MaxCharacters, func(shell guest.Shell) (jobs.Run, error) {
		return jobs.Get(ctx, shell, args.JobID, view)
	})
	return r, aboutJob(err, args.JobID)
}

type jobLogsArgs struct {
	onJob
	MaxCharacters int `json:"max_characters" default:"20000" min:"1" max:"100000"`
	logOffsets
}

func (s *Server) jobLogs(ctx context.Context, args jobLogsArgs) (*runResult, error) {
	return s.jobStatus(ctx, jobStatusArgs{onJob: args.onJob, logOffsets: args.logOffsets, MaxCharacters: args.MaxCharacters})
}

func (s *Server) cancelJob(ctx context.Context, args onJob) (*runResult, error) {
	const maxChars = 2000
	run, err := jobs.Cancel(ctx, s.shell(args.BoxID), args.JobID, logOffsets{}.view(0, maxChars))
	if err != nil {
		return nil, ifUncertain(aboutJob(err, args.JobID), "The job may still be running. Call box_job_cancel again; that is safe.")
	}
	r := s.showRun(run, maxChars)
	switch {
	case run.Status == jobs.Cancelled && run.StartedAt.IsZero():
		r.addNote("This box had no job with this id: it never started here, or was pruned. Its launch is now blocked, should it still arrive.")
	case run.EndedBefore:
		r.addNote("It had already ended, so nothing was signalled. Anything that it left in the background still runs.")
	}
	return r, nil
}

type listJobsArgs struct {
	onBox
	Limit int `json:"limit" default:"20" min:"1" max:"200"`
}

type listedJob struct {
	jobState
	Command string `json:"command" doc:"Its start"`
}

type listJobsResult struct {
	Jobs      []listedJob `json:"jobs"`
	Truncated bool        `json:"truncated"`
	noted
}

func (r *listJobsResult) summary() string { return plural(len(r.Jobs), "job", "jobs") }
func (r *listJobsResult) details() string {
	return lines(r.Jobs, func(j listedJob) string { return fmt.Sprintf("%s: %q", j.headline(), j.Command) })
}

func (s *Server) listJobs(ctx context.Context, args listJobsArgs) (*listJobsResult, error) {
	const commandChars = 100
	warn := s.lookAtAutoStop(ctx, args.BoxID, 0)
	listed, more, err := jobs.List(ctx, s.shell(args.BoxID), args.Limit, 4*commandChars+redact.Margin)
	if err != nil {
		return nil, err
	}
	r := &listJobsResult{Jobs: []listedJob{}, Truncated: more}
	var running bool
	for _, job := range listed {
		command := output.Clip(strings.ToValidUTF8(string(s.redactor.Bytes(job.Script)), ""), commandChars)
		if command != output.Clip(strings.ToValidUTF8(string(job.Script), ""), commandChars) {
			r.addNote(redactedNote)
		}
		r.Jobs = append(r.Jobs, listedJob{jobState: showJob(job.Job), Command: command})
		running = running || job.Status == jobs.Running
	}
	if more {
		r.addNote("There are older jobs; raise limit to see them.")
	}
	if running {
		warn(r)
	}
	return r, nil
}
