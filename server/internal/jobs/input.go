package jobs

import (
	"context"
	"crypto/rand"
	"crypto/sha3"
	"crypto/subtle"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/redact"
)

const (
	// typingPatience is the least time for which input waits for room in the terminal's buffer.
	typingPatience = 5 * time.Second
	// A wait with no pattern ends when the output ends like a prompt, and stays so for promptQuiet.
	promptPattern = `([$#%)] |[>?:\]] ?)\z`
	promptQuiet   = 400 * time.Millisecond
)

// Input is what to type into a job's terminal.
type Input struct {
	Key  string // a repeat with the same key types nothing
	Text string
	EOF  bool
}

// Type types into a job's terminal at most once, and reports on the job with its output from then on.
//
// The text may be a password. It goes by the file API, which the vendor keeps no history of, under a key that goes in
// the command. So a file that arrives late and is left behind tells nothing.
func Type(ctx context.Context, shell guest.Shell, id string, input Input, view View) (Run, error) {
	type inputArgs struct {
		Report   reportArgs
		Key      string     `sh:"key"`
		Call     string     `sh:"call"`
		Secret   string     `sh:"secret"`
		SentAt   int64      `sh:"sent_at"`
		EOF      bool       `sh:"eof"`
		Patience guest.Wait `sh:"patience"`
		Margin   int        `sh:"margin"`
	}
	type inputAnswer struct {
		report
		Receipt struct {
			Result Problem `sh:"result"`
			Offset int64   `sh:"offset"`
			Typed  int     `sh:"typed"`
		} `sh:"receipt"`
	}
	asked := view
	if view.Until == "" {
		view.Until, view.quiet = promptPattern, promptQuiet
	}
	args := inputArgs{
		Report: view.args(ctx, shell, id), Key: guest.Hash([]byte(input.Key))[:32], Call: guest.NewToken(), Secret: guest.NewToken(),
		SentAt: time.Now().UnixMilli(), EOF: input.EOF, Patience: guest.WaitFor(ctx, max(view.Wait, typingPatience)), Margin: redact.Margin,
	}
	program := guest.Program[inputArgs, inputAnswer]{Parts: view.parts(claimScript, inputScript)}
	reply, err := program.AwaitWith(ctx, shell, args, guest.Payload{Data: seal(input.Text, args.Secret), Secret: true})
	if guest.Refused(err, string(Unconfirmed)) {
		return Run{}, failure.Mark(failure.Unknown, &Error{ID: id, Problem: Unconfirmed})
	} else if err != nil {
		return Run{}, jobError(err, id)
	}

	receipt := reply.Answer.Receipt
	if receipt.Result != "typed" && receipt.Result != "replayed" {
		problem := &Error{ID: id, Problem: receipt.Result, Typed: receipt.Typed}
		if receipt.Typed > 0 && receipt.Result != OtherText {
			return Run{}, failure.Mark(failure.PartlyDone, problem)
		}
		return Run{}, failure.Mark(failure.NotDone, problem)
	}
	asked.Stdout = asked.Stdout.Since(receipt.Offset)
	run := reply.Answer.run(asked)
	run.Replayed = receipt.Result == "replayed"
	return run, nil
}

// seal encrypts text, and puts random bytes before it. The vendor keeps the command, which has the secret and the
// payload's checksum: without those bytes, the two would confirm a guess at the text.
func seal(text, secret string) []byte {
	const saltBytes = 16
	if text == "" {
		return nil
	}
	sealed := make([]byte, saltBytes+len(text))
	rand.Read(sealed[:saltBytes])
	subtle.XORBytes(sealed[saltBytes:], sha3.SumSHAKE256([]byte(secret), len(text)), []byte(text))
	return sealed
}
