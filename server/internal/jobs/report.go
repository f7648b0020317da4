package jobs

import (
	"cmp"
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
	Box     string     `sh:"box"`
	Job     string     `sh:"job"`
	Wait    guest.Wait `sh:"wait"`
	Until   search     `sh:"until"`
	Preview int        `sh:"preview"`
	Stdout  logRange   `sh:"stdout"`
	Stderr  logRange   `sh:"stderr"`
}

type search struct {
	Pattern string        `sh:"pattern"`
	Quiet   time.Duration `sh:"quiet"`
	Stdout  int64         `sh:"stdout"`
	Stderr  int64         `sh:"stderr"`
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
	preview := v.ScriptBytes
	if preview > 0 {
		preview += maxCwdBytes
	}
	return reportArgs{
		Box: shell.BoxID, Job: id, Wait: guest.WaitFor(ctx, v.Wait), Stdout: rangeOf(v.Stdout), Stderr: rangeOf(v.Stderr), Preview: preview,
		// To grep, a newline would start a second pattern.
		Until: search{Pattern: strings.ReplaceAll(v.Until, "\n", `\n`), Quiet: v.quiet, Stdout: v.Stdout.From(), Stderr: v.Stderr.From()},
	}
}

type report struct {
	Job          record         `sh:"job"`
	Stdout       logSize        `sh:"stdout"`
	Stderr       logSize        `sh:"stderr"`
	StdoutChunks []logChunk     `sh:"stdout_chunk"`
	StderrChunks []logChunk     `sh:"stderr_chunk"`
	Command      *storedCommand `sh:"command"`
	StdoutHoles  []logHole      `sh:"stdout_hole"`
	StderrHoles  []logHole      `sh:"stderr_hole"`
	StdoutGaps   []logGap       `sh:"stdout_gap"`
	StderrGaps   []logGap       `sh:"stderr_gap"`
	Matched      bool           `sh:"matched"`
	SearchGaveUp bool           `sh:"search_gave_up"`
	Damaged      bool           `sh:"damaged"`
	Blocked      bool           `sh:"blocked"` // no other attempt of this launch can run
	Replayed     bool           `sh:"replayed"`
	EndedBefore  bool           `sh:"ended_before"`
	Incomplete   bool           `sh:"incomplete"`
	Survivors    *struct {
		Names []byte `sh:"names"`
	} `sh:"survivors"`
}

type logSize struct {
	Size      int64 `sh:"size"`
	Scrambled bool  `sh:"scrambled"`
}

// logHole is output that is no longer kept.
type logHole struct {
	From int64 `sh:"from"`
	To   int64 `sh:"to"`
}

// logGap is a place at which output could not be stored.
type logGap struct {
	Offset int64 `sh:"offset"`
}

type logChunk struct {
	Offset int64  `sh:"offset"`
	Data   []byte `sh:"data"`
}

func (r report) run(view View) Run {
	run := Run{Job: r.Job.job(), Replayed: r.Replayed, Damaged: r.Damaged, SearchGaveUp: r.SearchGaveUp}
	run.Incomplete = r.Incomplete || len(r.StdoutGaps)+len(r.StderrGaps) > 0
	if view.Until != "" {
		run.Matched = &r.Matched
	}
	if r.Command != nil {
		_, run.Script = r.Command.parse(view.ScriptBytes)
	}
	if r.Survivors != nil {
		for survivor := range strings.Lines(string(r.Survivors.Names)) {
			run.Survivors = append(run.Survivors, strings.TrimSpace(survivor))
		}
	}
	run.Stdout = r.Stdout.log(view.Stdout, r.StdoutChunks, r.StdoutHoles, r.StdoutGaps)
	run.Stderr = r.Stderr.log(view.Stderr, r.StderrChunks, r.StderrHoles, r.StderrGaps)
	run.Stdout.Growing, run.Stderr.Growing = run.Status == Running, run.Status == Running
	return run
}

func (s logSize) log(window output.Window, chunks []logChunk, holes []logHole, gaps []logGap) output.Log {
	log := output.Log{Window: window, Size: s.Size}
	for _, chunk := range chunks {
		// A child in the background may have added to it since it was measured.
		chunk.Data = chunk.Data[:min(int64(len(chunk.Data)), max(s.Size-chunk.Offset, 0))]
		if s.Scrambled {
			scramble(chunk.Data)
		}
		log.Chunks = append(log.Chunks, output.Chunk(chunk))
	}
	for _, hole := range holes {
		log.Gaps = append(log.Gaps, output.Gap(hole))
	}
	for _, gap := range gaps {
		log.Gaps = append(log.Gaps, output.Gap{From: gap.Offset, To: gap.Offset})
	}
	slices.SortFunc(log.Gaps, func(a, b output.Gap) int { return cmp.Compare(a.From, b.From) })
	log.Gaps = slices.Compact(log.Gaps)
	return log
}

// record is the line that emit_job gives.
type record struct {
	ID        string     `sh:"id"`
	Status    Status     `sh:"status"`
	ExitCode  *int       `sh:"exit_code"`
	StartedAt *time.Time `sh:"started_at"`
	EndedAt   *time.Time `sh:"ended_at"`
	SeenAt    *time.Time `sh:"seen_at"` // the last sign of life of a job that is lost
	Terminal  bool       `sh:"terminal"`
	Now       time.Time  `sh:"now"` // by the box's clock, as the other times are
}

func (r record) job() Job {
	job := Job{ID: r.ID, Status: r.Status, ExitCode: r.ExitCode, Terminal: r.Terminal}
	if r.StartedAt != nil {
		job.StartedAt = *r.StartedAt
	}
	if r.EndedAt != nil {
		job.EndedAt = *r.EndedAt
	}
	end := job.EndedAt
	if job.Status == Running {
		end = r.Now
	} else if r.SeenAt != nil {
		end = *r.SeenAt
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
