package server

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/files"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/jobs"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/output"
)

func (s *Server) commandTools() []tool {
	return []tool{
		newTool(spec{
			name: "box_execute_command", title: "Run a command", effect: destroys, invoking: "Running a command…", invoked: "Ran a command",
			description: "Run a bash script in a box and return its exit code and the start and end of its output. It can change or delete anything there, and reach the internet. " +
				"Past timeout_seconds (a call waits about 40 s at most) it goes on as a job, unless kill_on_timeout is true.",
		}, s.executeCommand),
		newTool(spec{
			name: "box_job_start", title: "Start a job", effect: destroys, invoking: "Starting a job…", invoked: "Started a job",
			description: "Start a bash script in the background, such as a server or a long build, and return its job_id. It can change or delete anything in the box, and reach the internet. " +
				"It runs until it ends, is cancelled, or the box stops.",
		}, s.startJob),
	}
}

const (
	// killAllowance covers the grace between TERM and KILL, so that a timed-out command is reported as ended.
	killAllowance = 7 * time.Second
	// briefOutputChars is the default for tools that are called again and again.
	briefOutputChars = 8000
)

type commandArgs struct {
	onBox
	Command string `json:"command" arg:"required" min:"1" max:"100000"`
	Cwd     string `json:"cwd" min:"1" max:"4096" doc:"Absolute, or relative to home (the default)"`
	repeatable
}

func (a commandArgs) spec(key string, kind jobs.Kind) (jobs.Spec, error) {
	if strings.ContainsRune(a.Command+a.Cwd, 0) {
		return jobs.Spec{}, errors.New(`command and cwd cannot contain a NUL character. To print one, use printf '\0'`)
	}
	return jobs.Spec{ID: jobs.IDFor(a.BoxID, key), Kind: kind, Script: a.Command, Cwd: files.TrimHome(a.Cwd)}, nil
}

type executeArgs struct {
	commandArgs
	TimeoutSeconds int  `json:"timeout_seconds" default:"30" min:"1" max:"60"`
	KillOnTimeout  bool `json:"kill_on_timeout" default:"false"`
	MaxCharacters  int  `json:"max_characters" default:"20000" min:"1" max:"100000"`
}

func (s *Server) executeCommand(ctx context.Context, args executeArgs) (*runResult, error) {
	key := args.key()
	job, err := args.spec(key, jobs.KindCommand)
	if err != nil {
		return nil, err
	}
	wait := seconds(args.TimeoutSeconds)
	if args.KillOnTimeout {
		job.KillAfter, wait = wait, wait+killAllowance
	}
	r, err := s.launch(ctx, args.BoxID, key, job, wait, args.MaxCharacters)
	if unrecorded, ok := errors.AsType[*jobs.UnrecordedError](err); ok && !unrecorded.MayArrive && args.RequestKey == "" && guest.Fits([]byte(job.Script)) {
		return s.executeUnrecorded(ctx, args, job)
	}
	if err == nil && args.KillOnTimeout && r.Status == string(jobs.Running) {
		r.addNote("It will be killed %d s after its start.", args.TimeoutSeconds)
	}
	return r, err
}

// executeUnrecorded lets the user free space on a disk that is too full to hold a job.
func (s *Server) executeUnrecorded(ctx context.Context, args executeArgs, job jobs.Spec) (*runResult, error) {
	view := jobs.View{Wait: seconds(args.TimeoutSeconds), Stdout: output.Tail(args.MaxCharacters)}
	run, err := jobs.RunUnrecorded(ctx, s.shell(args.BoxID), job, view)
	if err != nil {
		return nil, ifUncertain(err, "The disk is too full to record a job, so the command was sent plainly, and may have run. Check its effects before you repeat it.")
	}
	r := s.showRun(run, args.MaxCharacters)
	r.addNote("The box could not record a job, most likely because its disk is full. The command ran once with no job_id, and only the end of its output was kept. Free some space.")
	return r, nil
}

type startJobArgs struct {
	commandArgs
	WaitSeconds int `json:"wait_seconds" default:"0" min:"0"`
}

func (s *Server) startJob(ctx context.Context, args startJobArgs) (*runResult, error) {
	key := args.key()
	job, err := args.spec(key, jobs.KindJob)
	if err != nil {
		return nil, err
	}
	return s.launch(ctx, args.BoxID, key, job, seconds(args.WaitSeconds), briefOutputChars)
}

func (s *Server) launch(ctx context.Context, boxID, key string, job jobs.Spec, wait time.Duration, maxChars int) (*runResult, error) {
	window := output.HeadAndTail(maxChars)
	r, err := s.followJob(ctx, boxID, wait, maxChars, func(shell guest.Shell) (jobs.Run, error) {
		return jobs.Launch(ctx, shell, job, jobs.View{Wait: wait, Stdout: window, Stderr: window})
	})
	unknown := fmt.Sprintf("The command may have started, as %s. Call box_job_status on that id, or repeat this call with request_key %q, which cannot run it twice.", job.ID, key)
	unrecorded, full := errors.AsType[*jobs.UnrecordedError](err)
	switch {
	case err == nil:
		return r, nil
	case full:
		err = reworded(err, "the box could not record the job, most likely because its disk is full",
			"Free some space with a short box_execute_command that has no request_key; that works on a full disk.")
		if unrecorded.MayArrive {
			return nil, withEffect(err, "It has not run, but an earlier attempt may yet arrive: box_job_cancel on %s blocks it.", job.ID)
		}
		return nil, err
	case guest.Refused(err, "bad_cwd"):
		return nil, fmt.Errorf("cwd %s is not a directory that can be entered, so nothing ran. Create it first, or find it with box_list_files", files.Path(job.Cwd).Quoted())
	case guest.Refused(err, "other_request"):
		return nil, fmt.Errorf("this request_key was already used with other arguments, for %s. Use a new key for a new command, or box_job_status for the first", job.ID)
	case guest.Refused(err, "unknown_job"):
		return nil, stated("the command started, but its directory under ~/.chatgpt-box-mcp was deleted, so its result is lost. Check its effects before you repeat it")
	case guest.Refused(err, "busy") || guest.Uncertain(err):
		return nil, withEffect(err, "%s", unknown)
	}
	return nil, aboutJob(err, job.ID)
}
