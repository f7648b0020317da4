package files

import (
	"context"
	_ "embed"
	"errors"
	"slices"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
)

//go:embed load.sh
var loadScript string

// MaxLoadBytes keeps the files of one change, in base64, under the API's cap of 8 MiB on a command's output.
const MaxLoadBytes = 5 << 20

// absent is how the programs and the history spell a file that does not exist.
const absent = "absent"

// File is a file as it was at one time.
type File struct {
	Path    Path
	Exists  bool
	Content []byte
	Mode    int  // the permission bits, as chmod takes them
	Link    bool // this is a symlink itself, and Content is where it points
	Large   bool // it would have taken the load past MaxLoadBytes, so Content is missing
}

// Loaded is what a path leads to.
type Loaded struct {
	File
	Symlink *File // the link itself, if the path names one
	Target  Path  // the file's own name, if the path names a symlink
	// Place and Same are the indexes of the first path that leads to this name, and to this file under any name.
	Place, Same int
}

type loadArgs struct {
	Dir   Path   `sh:"dir"`
	Paths []Path `sh:"paths"`
	Room  int    `sh:"room"`
}

type loadAnswer struct {
	Files []struct {
		Kind    string `sh:"kind"`
		Place   int    `sh:"place"`
		Same    int    `sh:"same"`
		Mode    int    `sh:"mode"`
		Link    []byte `sh:"link"`
		Target  []byte `sh:"target"`
		Content []byte `sh:"content"`
	} `sh:"file"`
}

// Lookalikes returns what a missing path may have been meant for, as far as one request can tell.
func Lookalikes(ctx context.Context, shell guest.Shell, missing Path) []Path {
	_, err := Load(ctx, shell, missing, nil)
	if pathErr, ok := errors.AsType[*PathError](err); ok {
		return pathErr.Similar
	}
	return nil
}

// Load reads whole files in one request. It fails unless dir, from which their paths were given, is a folder.
func Load(ctx context.Context, shell guest.Shell, dir Path, paths []Path) ([]Loaded, error) {
	program := guest.Program[loadArgs, loadAnswer]{Parts: []string{locateScript, loadScript}, ReadOnly: true}
	reply, err := program.Run(ctx, shell, loadArgs{Dir: dir, Paths: paths, Room: MaxLoadBytes})
	if err != nil {
		return nil, aboutPath(err, append(slices.Clip(paths), dir)...)
	}
	files, loaded := reply.Answer.Files, make([]Loaded, len(paths))
	for i, path := range paths {
		if len(files) != len(paths) || files[i].Same > i {
			return nil, failure.Mark(failure.NotDone, &guest.BrokenError{Problem: "a file is missing from it", Stderr: reply.Stderr})
		}
		first := files[files[i].Same]
		loaded[i] = Loaded{
			File:  File{Path: path, Exists: first.Kind != absent, Content: first.Content, Mode: first.Mode, Large: first.Kind == "large"},
			Place: files[i].Place, Same: files[i].Same, Target: Path(files[i].Target),
		}
		if len(files[i].Link) > 0 {
			loaded[i].Symlink = &File{Path: path, Exists: true, Content: files[i].Link, Mode: 0o777, Link: true}
		}
	}
	return loaded, nil
}
