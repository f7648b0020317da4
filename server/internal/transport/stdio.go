package transport

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/rpcline"
)

// shutdownGrace is how long calls may go on after a signal. Then they are cancelled, and answer with what they know.
const shutdownGrace = 2 * time.Second

// RunStdio serves one stream of JSON-RPC lines that any number of conversations share.
// It returns once in has ended or ctx is done, and the calls in flight have been answered.
func (s *Server) RunStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	conn := &stdioConn{
		server: s, out: out, stopped: ctx.Done(),
		lines: make(chan rpcline.Line), closed: make(chan struct{}), answered: make(chan struct{}, 1),
		pending: map[jsonrpc.ID]json.RawMessage{},
	}
	go conn.readLines(in)
	defer context.AfterFunc(ctx, func() { time.AfterFunc(shutdownGrace, s.CancelCalls) })()

	// The SDK marks results as complete by the session's version, not the request's, so it must be the newest.
	session, err := s.mcp.Connect(context.WithoutCancel(ctx), conn, &mcp.ServerSessionOptions{State: &mcp.ServerSessionState{
		InitializeParams:  &mcp.InitializeParams{ProtocolVersion: handshakeFreeVersion},
		InitializedParams: &mcp.InitializedParams{},
	}})
	if err == nil {
		err = session.Wait()
	}
	if err != nil {
		return fmt.Errorf("serving stdio: %w", err)
	}
	return nil
}

// stdioConn stands in for the SDK's stdio transport, which ends at the first bad line, drops the answers that are due
// when its input ends, and never answers a request whose id is already in flight.
type stdioConn struct {
	server   *Server
	stopped  <-chan struct{}
	lines    chan rpcline.Line
	answered chan struct{}
	closed   chan struct{}
	close    sync.Once

	mu      sync.Mutex
	pending map[jsonrpc.ID]json.RawMessage // the client's own spelling of each id in flight
	spares  int

	writing sync.Mutex
	out     io.Writer
}

func (c *stdioConn) Connect(context.Context) (mcp.Connection, error) { return c, nil }
func (c *stdioConn) SessionID() string                               { return "" }

func (c *stdioConn) Close() error {
	c.close.Do(func() { close(c.closed) })
	return nil
}

func (c *stdioConn) readLines(in io.Reader) {
	defer close(c.lines)
	reader := bufio.NewReaderSize(in, 64<<10)
	for {
		line, err := rpcline.Read(reader, maxMessageBytes)
		if err != nil {
			if !errors.Is(err, io.EOF) {
				c.server.Log.Error("reading stdin", "error", err)
			}
			return
		}
		select {
		case c.lines <- line:
		case <-c.closed:
			return
		}
	}
}

func (c *stdioConn) Read(context.Context) (jsonrpc.Message, error) {
	for {
		select {
		case <-c.closed:
			return nil, io.EOF
		case <-c.stopped:
			return nil, c.drain()
		case line, ok := <-c.lines:
			if !ok {
				return nil, c.drain()
			}
			if line.Problem == "" {
				return &jsonrpc.Request{ID: c.assignID(line.ID), Method: line.Method, Params: line.Params}, nil
			}
			c.server.Log.Warn("bad line on stdin", "problem", line.Problem)
			// An answer with a null id would end the tunnel, so a line with no readable id gets none.
			if line.ID != nil {
				if err := c.reply(line.ID, nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: line.Problem}); err != nil {
					return nil, err
				}
			}
		}
	}
}

// assignID returns the id by which the SDK will know a request: its own if that is free and exact, or else a spare.
func (c *stdioConn) assignID(raw json.RawMessage) jsonrpc.ID {
	if raw == nil {
		return jsonrpc.ID{}
	}
	var value any
	_ = json.Unmarshal(raw, &value) // a number out of range stays nil, and gets a spare
	id, _ := jsonrpc.MakeID(value)

	c.mu.Lock()
	defer c.mu.Unlock()
	for !id.IsValid() || c.pending[id] != nil {
		c.spares++
		id, _ = jsonrpc.MakeID("spare-" + strconv.Itoa(c.spares))
	}
	c.pending[id] = raw
	return id
}

// drain holds back the end of input until every request has been answered.
func (c *stdioConn) drain() error {
	giveUp := time.After(c.server.CallBudget + time.Second)
	for {
		c.mu.Lock()
		waiting := len(c.pending)
		c.mu.Unlock()
		if waiting == 0 {
			return io.EOF
		}
		select {
		case <-c.answered:
		case <-c.closed:
			return io.EOF
		case <-giveUp:
			return io.EOF
		}
	}
}

func (c *stdioConn) Write(_ context.Context, message jsonrpc.Message) error {
	response, ok := message.(*jsonrpc.Response)
	if !ok {
		line, err := jsonrpc.EncodeMessage(message)
		if err != nil {
			return fmt.Errorf("encoding a notification: %w", err)
		}
		return c.writeLine(line)
	}

	c.mu.Lock()
	id := c.pending[response.ID]
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		delete(c.pending, response.ID)
		c.mu.Unlock()
		select {
		case c.answered <- struct{}{}:
		default:
		}
	}()
	if id == nil {
		return nil
	}
	return c.reply(id, response.Result, response.Error)
}

func (c *stdioConn) reply(id, result json.RawMessage, failure error) error {
	member := "result"
	if failure != nil {
		encoded, err := json.Marshal(c.server.wireError(failure))
		if err != nil {
			return fmt.Errorf("encoding an error: %w", err)
		}
		member, result = "error", encoded
	}
	return c.writeLine(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,%q:%s}`, id, member, result))
}

func (c *stdioConn) writeLine(line []byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	if _, err := c.out.Write(append(line, '\n')); err != nil {
		return fmt.Errorf("writing a reply: %w", err)
	}
	return nil
}
