package guest

import (
	"context"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"hash/crc32"
	"math/bits"
	"net/http"
	"slices"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/parallel"
)

var (
	//go:embed receive.sh
	receiveScript string
	//go:embed piece.sh
	pieceScript string
)

const (
	// inbox is outside the home directory, so that a request that arrives late leaves nothing among the user's files.
	inbox = "/tmp/.chatgpt-box-mcp"
	// partBytes is under the 5 MiB that the file API takes.
	partBytes = 4 << 20
	// pieceBytes fits a command once it is in base64.
	pieceBytes = maxInlineBytes / 4 * 3

	arrivalWait       = 1500 * time.Millisecond
	arrivalWaitPerMiB = 2 * time.Second
)

// Payload is bytes that a program stores in a file with the bash function receive.
//
// They travel in the command if they fit, and otherwise by the file API, beside the program, which waits for them. So
// they cost no round trip of their own. If commands cannot see what the file API wrote, they go through the shell.
type Payload struct {
	Data      []byte
	ByFileAPI bool // even if they fit, which keeps them out of the vendor's command history
	Secret    bool // by the file API or not at all: the program then refuses with NoPayload
	// Leased is for a program that calls require_lease. Its request is good for a few seconds, and a failure of unknown
	// outcome is not reported before they are over. So a request that the network delivers later changes nothing.
	Leased bool
}

// payloadArgs tell receive.sh where the bytes are: inline if there are no parts.
type payloadArgs struct {
	Inline []byte        `sh:"inline"`
	Token  string        `sh:"token"`
	Parts  int           `sh:"parts"`
	Sum    string        `sh:"sum"`
	Wait   time.Duration `sh:"wait"`
	Lease  lease         `sh:"lease"`
}

// RunWith is Run with a payload.
func (p Program[Args, Answer]) RunWith(ctx context.Context, shell Shell, args Args, payload Payload) (Reply[Answer], error) {
	return p.deliver(ctx, shell, args, payload, p.run)
}

// AwaitWith is Await with a payload.
func (p Program[Args, Answer]) AwaitWith(ctx context.Context, shell Shell, args Args, payload Payload) (Reply[Answer], error) {
	return p.deliver(ctx, shell, args, payload, p.await)
}

type runFunc[Args, Answer any] func(context.Context, Shell, Args, *payloadArgs) (Reply[Answer], error)

func (p Program[Args, Answer]) deliver(ctx context.Context, shell Shell, args Args, payload Payload, run runFunc[Args, Answer]) (Reply[Answer], error) {
	wait := arrivalWait + arrivalWaitPerMiB*time.Duration(len(payload.Data)>>10)>>10
	if payload.Leased {
		run = p.leased(run, wait+leaseSlack)
	}
	inline := &payloadArgs{Inline: payload.Data}
	if len(payload.Data) == 0 || (!payload.ByFileAPI && !payload.Secret && FitsInCommand(payload.Data) && len(p.command(NewToken(), args, inline)) <= maxCommandBytes-leaseBytes) {
		return run(ctx, shell, args, inline)
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sent := &payloadArgs{Token: NewToken(), Parts: (len(payload.Data) + partBytes - 1) / partBytes}
	uploaded := parallel.Go(ctx, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, shell.upload(ctx, sent.Token, payload.Data)
	})
	sent.Sum, sent.Wait = checksum(payload.Data), ClampWait(ctx, wait)

	// Once an attempt is unaccounted for, no later failure proves that nothing was done.
	var resent, unknown bool
	attempt := func() (Reply[Answer], error) {
		reply, err := run(ctx, shell, args, sent)
		resent, unknown = resent || reply.Resent, unknown || (err != nil && failure.OutcomeOf(err) == failure.Unknown)
		reply.Resent, sent.Wait = resent, 0
		return reply, p.mark(err, !unknown)
	}
	reply, err := attempt()
	if Refused(err, NoPayload) && (<-uploaded).Err == nil {
		reply, err = attempt() // a slow upload can outlast the wait
	}
	if _, broken := errors.AsType[*BrokenError](err); (broken || failure.APIStatus(err) == http.StatusForbidden) && (<-uploaded).Err == nil {
		shell.blank(ctx, sent.Token, sent.Parts)
	}
	if !Refused(err, NoPayload) || payload.Secret {
		return reply, err
	}
	sent.Token = NewToken()
	if sent.Parts, err = shell.uploadInPieces(ctx, sent.Token, payload.Data); err != nil {
		return Reply[Answer]{Resent: resent}, p.mark(err, !unknown)
	}
	return attempt()
}

func (s Shell) upload(ctx context.Context, token string, data []byte) error {
	var writes []func(context.Context) error
	for part := range slices.Chunk(data, partBytes) {
		path := partPath(token, len(writes))
		writes = append(writes, func(ctx context.Context) error { return s.API.WriteFile(ctx, s.BoxID, path, part) })
	}
	return parallel.All(ctx, writes...)
}

// blank empties the parts of a payload that no program will remove. What it misses goes when the box stops.
func (s Shell) blank(ctx context.Context, token string, parts int) {
	for part := range parts {
		_ = s.API.WriteFile(ctx, s.BoxID, partPath(token, part), nil)
	}
}

// checksum is what cksum prints. It tells a whole payload from a part of one, in a fraction of the time of sha256sum.
// Its CRC is the IEEE one with the bits in the other order, over the data and then their length.
func checksum(data []byte) string {
	crc := ^uint32(0)
	var mirrored [4096]byte
	add := func(chunk []byte) {
		for i, b := range chunk {
			mirrored[i] = bits.Reverse8(b)
		}
		crc = crc32.Update(crc, crc32.IEEETable, mirrored[:len(chunk)])
	}
	for chunk := range slices.Chunk(data, len(mirrored)) {
		add(chunk)
	}
	for length := len(data); length > 0; length >>= 8 {
		add([]byte{byte(length)})
	}
	return fmt.Sprint(bits.Reverse32(crc), len(data))
}

func partPath(token string, part int) string { return fmt.Sprintf("%s/%s-%d", inbox, token, part) }

func (s Shell) uploadInPieces(ctx context.Context, token string, data []byte) (pieces int, err error) {
	type pieceArgs struct {
		Name   string `sh:"name"`
		Base64 string `sh:"encoded"`
	}
	var writes []func(context.Context) error
	for piece := range slices.Chunk(data, pieceBytes) {
		args := pieceArgs{Name: fmt.Sprintf("%s-%d", token, len(writes)), Base64: base64.StdEncoding.EncodeToString(piece)}
		writes = append(writes, func(ctx context.Context) error {
			_, err := Program[pieceArgs, struct{}]{Parts: []string{receiveScript, pieceScript}}.Run(ctx, s, args)
			return err
		})
	}
	return len(writes), parallel.All(ctx, writes...)
}
