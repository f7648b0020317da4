package transport

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/budget"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/rpcline"
)

const (
	// Requests have one pool of this size, and the API's answers another: a call that has its request in memory and
	// waits for a lock must not keep the lock's holder from reading an answer.
	poolBytes      = 8 << 20
	allowanceBytes = 32 << 10
	// envelopeCost is about the most that a byte of JSON can take once the SDK has decoded it into maps.
	envelopeCost = 24
)

// exchange is one message or batch, from its first byte until its answer has been written.
type exchange struct {
	server           *Server
	request, answers *budget.Account
	tickets          []string
	// ctx ends when the client has cancelled the call.
	ctx    context.Context
	cancel context.CancelFunc
}

// parcel holds a tool call's arguments while the SDK, which would scan and copy them several times, has a ticket.
type parcel struct {
	arguments json.RawMessage
	exchange  *exchange
}

func (s *Server) newExchange(ctx context.Context) *exchange {
	e := &exchange{server: s, request: s.requestBytes.Open(), answers: s.answerBytes.Open()}
	e.ctx, e.cancel = context.WithCancel(context.WithoutCancel(ctx))
	return e
}

func (e *exchange) close() {
	e.cancel()
	for _, ticket := range e.tickets {
		e.server.parcels.Delete(ticket)
	}
	e.request.Close()
	e.answers.Close()
}

// paramsFor returns the params to give the SDK.
func (e *exchange) paramsFor(line rpcline.Line) json.RawMessage {
	if line.Method != "tools/call" || len(line.Params) <= len("{}") || line.Params[0] != '{' {
		return line.Params
	}
	ticket := strconv.FormatUint(e.server.lastTicket.Add(1), 10)
	e.server.parcels.Store(ticket, parcel{arguments: line.Arguments, exchange: e})
	e.tickets = append(e.tickets, ticket)
	return fmt.Appendf(nil, `{"arguments":%s,%s`, ticket, line.Params[1:])
}

// redeemTickets gives a tool call its arguments, and ties it to its exchange.
func (s *Server) redeemTickets(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		params, isCall := req.GetParams().(*mcp.CallToolParamsRaw)
		if !isCall || params == nil {
			return next(ctx, method, req)
		}
		stored, _ := s.parcels.LoadAndDelete(string(params.Arguments))
		p, ok := stored.(parcel)
		if !ok {
			return nil, invalidParams("a tool call needs params with a name")
		}
		params.Arguments = p.arguments
		ctx, cancel := context.WithCancel(budget.With(ctx, p.exchange.answers))
		defer cancel()
		defer context.AfterFunc(p.exchange.ctx, cancel)()
		return next(ctx, method, req)
	}
}
