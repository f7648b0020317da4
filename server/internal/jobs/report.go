package jobs

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/output"
)

// reportArgs and report are the two sides of the bash function report, with which most programs here end.
type reportArgs struct {
	Box    string     `sh:"box"`
	Job    string     `sh:"job"`
	Wait   guest.Wait `sh:"wait"`
	Stdout logRange   `sh:"stdout"`
	Stderr logRange   `sh:"stderr"`
}

type logRange struct {
	Offset int64 `sh:"offset"`
	Length int64 `sh:"length"`
	Tail   int64 `sh:"tail"`
}

func (v View) args(ctx context.Context, shell guest.Shell, id string) reportArgs {
	rangeOf := func(window output.Window) (r logRange) {
		r.Offset, r.Length, r.Tail = window.Bytes()
		return r
	}
	return reportArgs{Box: shell.BoxID, Job: id, Wait: guest.WaitFor(ctx, v.Wait), Stdout: rangeOf(v.Stdout), Stderr: rangeOf(v.Stderr)}
}

type report struct {
	Job          record     `sh:"job"`
	Stdout       logSize    `sh:"stdout"`
	Stderr       logSize    `sh:"stderr"`
	StdoutChunks []logChunk `sh:"stdout_chunk"`
	StderrChunks []logChunk `sh:"stderr_chunk"`
	Replayed     bool       `sh:"replayed"`
	EndedBefore  bool       `sh:"ended_before"`
	Incomplete   bool       `sh:"incomplete"`
	Survivors    *struct {
		Names []byte `sh:"names"`
	} `sh:"survivors"`
}

type logSize struct {
	Size int64 `sh:"size"`
}

type logChunk struct {
	Offset int64  `sh:"offset"`
	Data   []byte `sh:"data"`
}

func (r report) run(view View) Run {
	run := Run{Job: r.Job.job(), Replayed: r.Replayed, Incomplete: r.Incomplete}
	if r.Survivors != nil {
		for survivor := range strings.Lines(string(r.Survivors.Names)) {
			run.Survivors = append(run.Survivors, strings.TrimSpace(survivor))
		}
	}
	logOf := func(window output.Window, size int64, chunks []logChunk) output.Log {
		log := output.Log{Window: window, Size: size, Growing: run.Status == Running}
		for _, chunk := range chunks {
			log.Chunks = append(log.Chunks, output.Chunk(chunk))
		}
		return log
	}
	run.Stdout, run.Stderr = logOf(view.Stdout, r.Stdout.Size, r.StdoutChunks), logOf(view.Stderr, r.Stderr.Size, r.StderrChunks)
	return run
}

// record is the line that emit_job gives.
type record struct {
	ID        string     `sh:"id"`
	Status    Status     `sh:"status"`
	ExitCode  *int       `sh:"exit_code"`
	StartedAt *time.Time `sh:"started_at"`
	EndedAt   *time.Time `sh:"ended_at"`
	Now       time.Time  `sh:"now"` // by the box's clock, as the other two are
}

func (r record) job() Job {
	job := Job{ID: r.ID, Status: r.Status, ExitCode: r.ExitCode}
	if r.StartedAt != nil {
		job.StartedAt = *r.StartedAt
	}
	if r.EndedAt != nil {
		job.EndedAt = *r.EndedAt
	}
	end := job.EndedAt
	if job.Status == Running {
		end = r.Now
	}
	if !job.StartedAt.IsZero() && end.After(job.StartedAt) {
		job.Elapsed = end.Sub(job.StartedAt)
	}
	return job
}

// UnmarshalText takes only a status that exists.
func (s *Status) UnmarshalText(text []byte) error {
	if *s = Status(text); !slices.Contains([]Status{Running, Succeeded, Failed, Cancelled, TimedOut, Lost}, *s) {
		return errors.New("no such status")
	}
	return nil
}
