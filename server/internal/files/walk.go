package files

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
)

//go:embed walk.sh
var walkScript string

const (
	// maxWalkTime is short because, over stdio, every conversation waits behind a search.
	maxWalkTime = 20 * time.Second
	// maxResultChars bounds the paths and text of one listing or search, whatever its limit.
	maxResultChars = 20_000

	// dependencyFolders are entered only if git tracks something in them, or the scope points into them.
	dependencyFolders = `.git .chatgpt-box-mcp .chatgpt-box-mcp-* node_modules bower_components vendor .venv venv site-packages __pycache__
		.tox .cache .npm .pnpm-store .nvm .pyenv .rustup .gradle .m2 .next .nuxt .svelte-kit .turbo .mypy_cache .pytest_cache go/pkg/mod .cargo/registry`
)

// ErrUnsorted is returned when the box could not put a walk's paths in order.
var ErrUnsorted = errors.New("the box could not sort the paths that it found, most likely for lack of memory. Narrow path or glob")

// Scope is where a listing or search looks.
type Scope struct {
	Path Path
	Glob string
}

// Gaps is what a listing or search did not look at. Each list has the nearest paths first.
type Gaps struct {
	Skipped    []string // dependency folders, and for a search symlinks to folders
	Links      []string // symlinks to files, which a search does not follow
	Unreadable []string
	TimedOut   bool
	Failed     bool // a program in the box broke off
}

// walkArgs and walkAnswer are embedded in those of the programs that follow walk.sh.
type walkArgs struct {
	Path         Path       `sh:"path"`
	Include      string     `sh:"include"`
	Exclude      string     `sh:"exclude"`
	Dependencies []string   `sh:"dependencies"`
	TimeLimit    guest.Wait `sh:"time_limit"`
}

type walkAnswer struct {
	Single   bool      `sh:"single"` // the path is a file
	Notes    *dataLine `sh:"notes"`
	TimedOut bool      `sh:"timed_out"`
}

type dataLine struct {
	Data []byte `sh:"data"`
}

func (s Scope) args(ctx context.Context) (walkArgs, glob, error) {
	g, err := parseGlob(s.Glob, s.Path)
	return walkArgs{
		Path: s.Path, Include: g.include, Exclude: g.exclude, TimeLimit: guest.WaitFor(ctx, maxWalkTime),
		Dependencies: slices.DeleteFunc(strings.Fields(dependencyFolders), g.names),
	}, g, err
}

// name gives the path from the home directory of what a walk found.
func (s Scope) name(answer walkAnswer, found string) string {
	if answer.Single {
		return string(s.Path)
	}
	return path.Join(string(s.Path), found)
}

func (s Scope) explain(err error) error {
	if guest.Refused(err, "unsorted") {
		return ErrUnsorted
	}
	return aboutPath(err, s.Path)
}

// gaps reads the walk's notes, and the complaints of find, grep, ripgrep and bash about what they could not open.
func (s Scope) gaps(answer walkAnswer, stderr string) Gaps {
	gaps := Gaps{TimedOut: answer.TimedOut}
	var notes string
	if answer.Notes != nil {
		notes = string(answer.Notes.Data)
	}
	complaint := regexp.MustCompile(`^(?:\w+: (?:line \d+: )?)?(?:'(\./.*)'|(\./.*)): ([^:]+)$`)
	breakdown := regexp.MustCompile(`^(find|grep|rg|sed|xargs): |^regex parse error|^Compiled regex`)
	var vanished bool
	_, stderr, _ = strings.Cut(stderr, "walk begins\n")
	for line := range strings.SplitSeq(stderr, "\n") {
		match := complaint.FindStringSubmatch(line)
		switch {
		case strings.Contains(line, "PCRE") || strings.Contains(line, "Broken pipe") || strings.Contains(line, "signal 13"):
		case match == nil:
			gaps.Failed = gaps.Failed || breakdown.MatchString(line)
		case strings.HasPrefix(match[3], "No such file"):
			vanished = true
		default:
			gaps.Unreadable = append(gaps.Unreadable, s.name(answer, match[2]+unescape(match[1])))
		}
	}
	for note := range strings.SplitSeq(notes, "\x00") {
		switch kind, value, _ := strings.Cut(note, " "); {
		case kind == "#skipped":
			gaps.Skipped = append(gaps.Skipped, s.name(answer, value))
		case kind == "#link":
			gaps.Links = append(gaps.Links, s.name(answer, value))
		case kind == "#status" && value == "124":
			gaps.TimedOut = true
		case kind == "#status" && (value != "1" || len(gaps.Unreadable) == 0 && !vanished):
			gaps.Failed = true
		}
	}
	for _, paths := range []*[]string{&gaps.Skipped, &gaps.Links, &gaps.Unreadable} {
		slices.SortFunc(*paths, func(a, b string) int { return cmp.Or(strings.Count(a, "/")-strings.Count(b, "/"), cmp.Compare(a, b)) })
		*paths = slices.Compact(*paths)
	}
	return gaps
}

// unescape reads a name as find quotes it.
func unescape(name string) string {
	plain, err := strconv.Unquote(`"` + strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `"`, `\"`).Replace(name) + `"`)
	if err != nil {
		return name
	}
	return plain
}
