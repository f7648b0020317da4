package files

import (
	"context"
	_ "embed"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
)

//go:embed load.sh
var loadScript string

// MaxLoadBytes keeps the files of one change, in base64, under the API's cap of 8 MiB on a command's output.
const MaxLoadBytes = 5 << 20

// File is a file as it was read for a change.
type File struct {
	Path    Path
	Exists  bool
	Content []byte
	Mode    int  // the permission bits, as chmod takes them
	Link    bool // this is a symlink itself, and Content is where it points
}

// absent is how the programs and the history spell a file that does not exist.
const absent = "absent"

type loadArgs struct {
	Paths []Path `sh:"paths"`
	Room  int    `sh:"room"`
}

type loadAnswer struct {
	Files []struct {
		Exists   bool   `sh:"exists"`
		Identity string `sh:"identity"`
		Content  []byte `sh:"content"`
	} `sh:"file"`
}

// Load reads whole files in one request. Paths that lead to the same file get the same *File.
func Load(ctx context.Context, shell guest.Shell, paths []Path) ([]*File, error) {
	program := guest.Program[loadArgs, loadAnswer]{Parts: []string{locateScript, loadScript}, ReadOnly: true}
	reply, err := program.Run(ctx, shell, loadArgs{Paths: paths, Room: MaxLoadBytes})
	if err != nil {
		return nil, aboutPath(err, paths...)
	}
	if len(reply.Answer.Files) != len(paths) {
		return nil, failure.Mark(failure.NotDone, &guest.BrokenError{Problem: "a file is missing from it", Stderr: reply.Stderr})
	}
	loaded, byIdentity := make([]*File, len(paths)), map[string]*File{}
	for i, file := range reply.Answer.Files {
		if byIdentity[file.Identity] == nil {
			byIdentity[file.Identity] = &File{Path: paths[i], Exists: file.Exists, Content: file.Content}
		}
		loaded[i] = byIdentity[file.Identity]
	}
	return loaded, nil
}
