package boxclient

import "context"

// Command is a bash string that runs in a box's home directory, with no input.
type Command struct {
	Text           string `json:"command"`                  // under 128 KiB: it must fit one Linux argument
	TimeoutSeconds int    `json:"timeoutSeconds,omitempty"` // 1 to 600; the API's default is 30
}

// CommandResult is a command that has ended. Each stream holds at most its last 8 MiB.
type CommandResult struct {
	ExitCode        *int   `json:"exitCode"` // nil if it is not known
	TimedOut        bool   `json:"timedOut"`
	Stdout          string `json:"stdout"`
	Stderr          string `json:"stderr"`
	StdoutTruncated bool   `json:"stdoutTruncated"`
	StderrTruncated bool   `json:"stderrTruncated"`
}

type commandAnswer struct {
	envelope
	CommandResult
}

// Run runs a command and waits for it. It is resent only after a refusal that proves it did not run.
// POST /sandboxes/{id}/commands.
func (c *Client) Run(ctx context.Context, id string, command Command) (CommandResult, error) {
	return c.doCommand(ctx, post(c.boxPath(id, "/commands"), command, resendIfRefused))
}

// RunRepeatable is Run for a command that is harmless to run twice, so it is also resent when an answer is lost.
// It calls build for each attempt, which lets a command that waits fit the time that is left.
func (c *Client) RunRepeatable(ctx context.Context, id string, build func() Command) (CommandResult, error) {
	r := post(c.boxPath(id, "/commands"), nil, resendRepeatable)
	r.rebuild = func() any { return build() }
	return c.doCommand(ctx, r)
}

func (c *Client) doCommand(ctx context.Context, r request) (CommandResult, error) {
	var a commandAnswer
	if err := c.do(ctx, r, &a); err != nil {
		return CommandResult{}, err
	}
	return a.CommandResult, nil
}
