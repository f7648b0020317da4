package repo

import (
	"context"
	_ "embed"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/files"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/output"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/redact"
)

//go:embed project.sh
var projectScript string

const (
	maxInstructionChars = 20_000 // of all files together
	maxInstructionFiles = 10
	maxStatusLines      = 40
	maxCommits          = 5
	maxLineChars        = 160
)

// Instructions is a file in which a repository tells coding agents how to work in it.
type Instructions struct {
	Path, Content string
	Truncated     bool
	Replaced      bool // it has bytes that are not UTF-8
}

// Git is how a repository stands.
type Git struct {
	Root        string
	Branch      string   // empty if HEAD is detached
	Upstream    string   // such as "origin/main [ahead 1]"
	Status      []string // as "git status --short" has it, from Root
	StatusTotal int
	Commits     []string // hash, date and subject, newest first
	Submodules  bool     // it has some, and Status does not show edits inside them
	Unfiltered  []string // compared without their filter, so they may only seem changed
}

// Project is what to know before working at a path.
type Project struct {
	Instructions []Instructions // from the repository's root down
	Unread       []string       // instruction files that could not be given
	Deeper       []string       // instruction files for folders below the path
	Git          *Git
	GitProblem   error // why Git is nil inside a repository
	Repositories []string
	TimedOut     bool
	Redacted     bool
}

type projectArgs struct {
	Path             files.Path `sh:"path"`
	TimeLimit        guest.Wait `sh:"time_limit"`
	InstructionBytes int        `sh:"max_instruction_bytes"`
	InstructionFiles int        `sh:"max_instruction_files"`
	MaxStatus        int        `sh:"max_status"`
	MaxCommits       int        `sh:"max_commits"`
}

type instructionsLine struct {
	Path    []byte `sh:"path"`
	Content []byte `sh:"content"`
}

type gitLine struct {
	Root    []byte `sh:"root"`
	Status  []byte `sh:"status"` // the branch, the first entries, and the count of all
	Commits []byte `sh:"commits"`
	Deeper  []byte `sh:"deeper"`
}

type projectAnswer struct {
	openAnswer
	Instructions []instructionsLine `sh:"instructions"`
	Unread       []dataLine         `sh:"unread"`
	Git          *gitLine           `sh:"git"`
	NoGit        bool               `sh:"no_git"`
	GitFailed    *dataLine          `sh:"git_failed"`
}

// Describe reports on the project at a path. Trouble with git does not fail it.
func Describe(ctx context.Context, shell guest.Shell, redactor *redact.Redactor, at files.Path) (Project, error) {
	program := guest.Program[projectArgs, projectAnswer]{Parts: parts(files.Text() + projectScript), ReadOnly: true}
	reply, err := program.Run(ctx, shell, projectArgs{
		Path: at, TimeLimit: guest.WaitFor(ctx, maxGitTime), MaxStatus: maxStatusLines, MaxCommits: maxCommits,
		InstructionBytes: maxInstructionChars*utf8.UTFMax + redact.Margin, InstructionFiles: maxInstructionFiles,
	})
	answer := reply.Answer
	if err != nil {
		return Project{}, typed(err, at, answer.openAnswer)
	}
	p := Project{Repositories: answer.repositories(), TimedOut: answer.TimedOut}
	mask := func(data []byte) string {
		masked := string(redactor.Bytes(data))
		p.Redacted = p.Redacted || masked != string(data)
		return masked
	}
	p.Instructions = shareRoom(answer.Instructions, mask)
	for _, line := range answer.Unread {
		p.Unread = append(p.Unread, path.Clean(string(line.Data)))
	}
	switch {
	case answer.NoGit:
		p.GitProblem = ErrNoGit
	case answer.GitFailed != nil:
		p.GitProblem = &GitError{Complaint: string(answer.GitFailed.Data)}
	case answer.Git != nil:
		if p.Git, err = answer.Git.parse(mask); err != nil {
			return Project{}, err
		}
		p.Git.Submodules, p.Git.Unfiltered = answer.Submodules, answer.filtered(p.Git.Root)
		for _, name := range records(answer.Git.Deeper) {
			name = path.Join(p.Git.Root, name)
			covered := func(i Instructions) bool { return path.Dir(i.Path) == path.Dir(name) }
			if !slices.ContainsFunc(p.Instructions, covered) && !slices.Contains(p.Unread, name) {
				p.Deeper = append(p.Deeper, name)
			}
		}
	}
	return p, nil
}

func shareRoom(lines []instructionsLine, mask func([]byte) string) []Instructions {
	all, wanted := make([]Instructions, len(lines)), make([]int, len(lines))
	for i, line := range lines {
		text := strings.ReplaceAll(strings.TrimPrefix(mask(line.Content), "\uFEFF"), "\r\n", "\n")
		all[i], wanted[i] = Instructions{Path: path.Clean(string(line.Path)), Content: text}, utf8.RuneCountInString(text)
	}
	for i, share := range files.Share(maxInstructionChars, wanted) {
		text := all[i].Content[:output.Prefix(all[i].Content, share)]
		all[i].Content, all[i].Truncated, all[i].Replaced = string([]rune(text)), share < wanted[i], !utf8.ValidString(text)
	}
	return all
}

func (l gitLine) parse(mask func([]byte) string) (*Git, error) {
	clipped := func(data []byte) []string {
		rows := []string{}
		for row := range strings.Lines(mask(data)) {
			rows = append(rows, output.Clip(strings.TrimSuffix(row, "\n"), maxLineChars))
		}
		return rows
	}
	status := clipped(l.Status)
	if len(status) < 2 {
		return nil, &guest.BrokenError{Problem: "git's status is incomplete"}
	}
	total, err := strconv.Atoi(status[len(status)-1])
	if err != nil {
		return nil, &guest.BrokenError{Problem: "git's status is malformed"}
	}
	git := &Git{Root: path.Clean(string(l.Root)), Status: status[1 : len(status)-1], StatusTotal: total, Commits: clipped(l.Commits)}
	if head := strings.TrimPrefix(strings.TrimPrefix(status[0], "## "), "No commits yet on "); head != "HEAD (no branch)" {
		git.Branch, git.Upstream, _ = strings.Cut(head, "...")
	}
	return git, nil
}
