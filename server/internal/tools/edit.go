package tools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/edit"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/files"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/keylock"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/output"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/toolkit"
)

type editTools struct {
	*Deps
	locks keylock.Locks
}

func (t *editTools) list() []toolkit.Tool {
	return []toolkit.Tool{
		toolkit.New(toolkit.Spec{
			Name: "box_edit_files", Title: "Edit files", Access: toolkit.Destructive, Invoking: "Editing files…", Invoked: "Edited files",
			Description: "Replace exact text in one or more files, in order, and return the diff. If any edit fails, no file is changed. " +
				"old_text must match once, indentation included, unless replace_all is true. An empty old_text creates a new file.",
		}, t.editFiles),
	}
}

const (
	maxDiffChars     = 20_000
	maxDiffLineChars = 400
	maxNearestChars  = 400
)

type editArgs struct {
	Path       string `json:"path" arg:"required" min:"1" max:"4096"`
	OldText    string `json:"old_text" arg:"required" max:"1000000"`
	NewText    string `json:"new_text" arg:"required" max:"1000000"`
	ReplaceAll bool   `json:"replace_all" default:"false"`
}

type editFilesArgs struct {
	boxArg
	Edits []editArgs `json:"edits" arg:"required" min:"1" max:"50"`
}

type editedFile struct {
	Path         string `json:"path"`
	Replacements int    `json:"replacements"`
	Created      bool   `json:"created,omitempty"`
	Size         int    `json:"size"`
}

type editFilesResult struct {
	Files []editedFile `json:"files"`
	Diff  string       `json:"diff"`
	toolkit.WithNote
}

func (r *editFilesResult) Summary() string { return "changed " + plural(len(r.Files), "file", "files") }
func (r *editFilesResult) Details() string { return r.Diff }

// draft is a file with the edits so far made in memory.
type draft struct {
	*files.File
	*edit.Draft
	present      bool
	replacements int
}

func (t *editTools) editFiles(ctx context.Context, args editFilesArgs) (*editFilesResult, error) {
	paths := make([]files.Path, len(args.Edits))
	for i, e := range args.Edits {
		var err error
		if paths[i], err = t.parseFilePath(e.Path); err != nil {
			return nil, fmt.Errorf("edits[%d]: %w", i, err)
		}
	}
	// The commit would catch parallel edits as conflicts; taking turns lets them all land.
	release, err := t.locks.Acquire(ctx, args.BoxID)
	if err != nil {
		return nil, err
	}
	defer release()

	shell := t.Fleet.Shell(args.BoxID)
	loaded, err := files.Load(ctx, shell, paths)
	if err != nil {
		return nil, err
	}
	drafts, err := t.draftEdits(loaded, args.Edits)
	if err != nil {
		return nil, failure.Mark(failure.NotDone, err)
	}
	r := &editFilesResult{Files: []editedFile{}}
	var changes []files.Change
	var diff strings.Builder
	for _, d := range drafts {
		if d.Exists && d.Text() == string(d.Content) {
			r.AddNote("%s is unchanged: the new text equals the old.", d.Path.Quoted())
			continue
		}
		if err := d.writeDiff(&diff); err != nil {
			return nil, failure.Mark(failure.NotDone, err)
		}
		changes = append(changes, files.Change{File: *d.File, New: []byte(d.Text())})
		r.Files = append(r.Files, editedFile{Path: string(d.Path), Replacements: d.replacements, Created: !d.Exists, Size: len(d.Text())})
	}
	if len(changes) == 0 {
		return r, nil
	}
	t.showDiff(diff.String(), r)
	done, err := files.Commit(ctx, shell, changes)
	if err != nil {
		return nil, aboutCommit(err, done, changes)
	}
	noteCommit(r, done)
	return r, nil
}

// draftEdits makes edits[i] in loaded[i], and returns each file once.
func (t *editTools) draftEdits(loaded []*files.File, edits []editArgs) ([]*draft, error) {
	var drafts []*draft
	for i, e := range edits {
		at := slices.IndexFunc(drafts, func(d *draft) bool { return d.File == loaded[i] })
		if at < 0 {
			at, drafts = len(drafts), append(drafts, &draft{File: loaded[i], Draft: edit.NewDraft(string(loaded[i].Content)), present: loaded[i].Exists})
		}
		if err := t.applyEdit(drafts[at], e); err != nil {
			return nil, fmt.Errorf("edits[%d] in %s: %w", i, loaded[i].Path.Quoted(), err)
		}
	}
	for _, file := range drafts {
		if slices.ContainsFunc(drafts, func(d *draft) bool { return strings.HasPrefix(string(d.Path), string(file.Path)+"/") }) {
			return nil, fmt.Errorf("%s would have to be both a file and a directory. Correct one of the paths", file.Path.Quoted())
		}
	}
	return drafts, nil
}

func (t *editTools) applyEdit(d *draft, e editArgs) error {
	switch {
	case e.OldText == "" && d.Text() != "":
		return errors.New("an empty old_text creates a file, and this one exists. Give the text to replace, or use box_write_file")
	case e.OldText == "":
		d.Fill(e.NewText)
		d.present = true
		return nil
	case !d.present:
		return errors.New("the file does not exist. Check the path with box_list_files, or create it with an empty old_text")
	case strings.ContainsRune(d.Text(), 0):
		return errors.New("the file is binary or UTF-16. Change it with box_execute_command")
	}
	replacements, err := d.Apply(edit.Edit{Old: e.OldText, New: e.NewText, All: e.ReplaceAll})
	if errors.Is(err, edit.ErrNoMatch) {
		line, nearest := edit.Nearest(t.Redactor.String(d.Text()), e.OldText)
		if line == 0 {
			return fmt.Errorf("%w, nor anything like it. Read the file again with box_read_file", err)
		}
		return fmt.Errorf("%w. Copy it exactly from the nearest text, at line %d:\n%s\n", err, line, output.Clip(nearest, maxNearestChars)) //nolint:revive,staticcheck // the quoted text ends its own line
	}
	if errors.Is(err, edit.ErrTooLarge) {
		return fmt.Errorf("%w. Use box_execute_command for a file that large", err)
	}
	d.replacements += replacements
	return err
}

func (d *draft) writeDiff(out *strings.Builder) error {
	from := "a/" + string(d.Path)
	if !d.Exists {
		from = "/dev/null"
	}
	unified, err := d.Diff(from, "b/"+string(d.Path))
	if err != nil {
		return fmt.Errorf("making the diff of %s: %w", d.Path.Quoted(), err)
	}
	out.WriteString(unified)
	return nil
}

func (t *editTools) showDiff(unified string, r *editFilesResult) {
	masked := t.Redactor.String(unified)
	if masked != unified {
		r.AddNote(toolkit.RedactedNote)
	}
	var diff strings.Builder
	for line := range strings.Lines(strings.ToValidUTF8(masked, "\uFFFD")) {
		line = strings.TrimSuffix(line, "\n")
		shown := output.Clip(line, maxDiffLineChars)
		if shown != line {
			r.AddNote("Long lines are clipped in the diff.")
		}
		diff.WriteString(shown + "\n")
	}
	r.Diff = diff.String()[:output.Prefix(diff.String(), maxDiffChars)]
	if missing := diff.Len() - len(r.Diff); missing > 0 {
		r.AddNote("All edits were made, but the last %d bytes of the diff are left out. Read the files to see the rest.", missing)
	}
}
