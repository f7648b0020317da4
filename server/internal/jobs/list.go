package jobs

import (
	"bytes"
	"cmp"
	"context"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
)

// Listed is a job with the first bytes of its script.
type Listed struct {
	Job
	Script []byte
	Cwd    string // as it was given, or "." for the home directory. It is empty if it was not recorded
}

// maxCwdBytes are read along with a script, which is stored after its cwd.
const maxCwdBytes = 4096

// storedCommand is what the bash function stored_command gives.
type storedCommand struct {
	Format  int    `sh:"format"`
	Command []byte `sh:"command"`
}

func (c storedCommand) parse(scriptBytes int) (cwd string, script []byte) {
	if script = c.Command; c.Format > 1 && len(script) > 0 {
		given, rest, _ := bytes.Cut(scramble(script), []byte{0})
		cwd, script = cmp.Or(string(given), "."), rest
	}
	return cwd, script[:min(len(script), scriptBytes)]
}

// Listing is the jobs that run, and then the newest of the others.
type Listing struct {
	Jobs    []Listed
	More    bool
	Skipped []string // the ids of folders that are damaged, closed to the user, or in a later format
}

// Survey lists every running job, up to 1,000, and fills up to limit with others. Each has previewBytes of its script,
// of which 2,048 are stored. It writes nothing.
func Survey(ctx context.Context, shell guest.Shell, limit, previewBytes int) (Listing, error) {
	type listArgs struct {
		Box     string `sh:"box"`
		Limit   int    `sh:"limit"`
		Preview int    `sh:"preview"`
	}
	type listAnswer struct {
		Jobs []struct {
			record
			storedCommand
		} `sh:"job"`
		Skipped []struct {
			ID string `sh:"id"`
		} `sh:"skipped"`
		More bool `sh:"more"`
	}
	program := guest.Program[listArgs, listAnswer]{Parts: View{}.parts(listScript), ReadOnly: true}
	reply, err := program.Run(ctx, shell, listArgs{Box: shell.BoxID, Limit: limit, Preview: previewBytes + maxCwdBytes})
	listing := Listing{More: reply.Answer.More}
	for _, line := range reply.Answer.Jobs {
		job := Listed{Job: line.job()}
		job.Cwd, job.Script = line.parse(previewBytes)
		listing.Jobs = append(listing.Jobs, job)
	}
	for _, line := range reply.Answer.Skipped {
		listing.Skipped = append(listing.Skipped, line.ID)
	}
	return listing, err
}

// List is Survey for a caller that only mentions jobs.
func List(ctx context.Context, shell guest.Shell, limit, previewBytes int) (listed []Listed, more bool, err error) {
	listing, err := Survey(ctx, shell, limit, previewBytes)
	return listing.Jobs, listing.More, err
}
