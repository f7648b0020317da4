// Package server is the MCP server: the tools with which ChatGPT works in a box, and the two transports.
//
// It keeps nothing that matters in memory, so any process can carry on another's boxes and jobs.
package server

import (
	"cmp"
	_ "embed"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/redact"
)

//go:embed instructions.md
var instructions string

const (
	// defaultCallBudget leaves room under the 60 s or so after which ChatGPT gives up.
	defaultCallBudget = 45 * time.Second
	defaultMaxCalls   = 256
	// maxMessageBytes holds a file of a million characters, each escaped as a surrogate pair.
	maxMessageBytes = 16 << 20
)

// Config holds a server's settings. Zero values are the defaults.
type Config struct {
	Box        boxclient.Config
	Limits     Limits
	CallBudget time.Duration // every call answers within this; 45 s
	MaxCalls   int           // in flight at once; 256
	Version    string
	Logger     *slog.Logger // nil for none

	HTTPToken    string   // guards /mcp; required off loopback
	AllowedHosts []string // further names by which HTTP clients may address the server
}

// Server offers the tools over stdio or HTTP. Run it once.
type Server struct {
	config   Config
	api      *boxclient.Client
	log      *slog.Logger
	redactor *redact.Redactor
	mcp      *mcp.Server

	calls     chan struct{} // one element for each call in flight
	closing   chan struct{} // closed to make those calls answer now
	abort     func()
	locks     locks
	unsettled map[string]time.Time // starts of unknown outcome, by key; guarded by the lock on starts
}

// New returns a server. It fails only on a bad config.Box, and sends nothing.
func New(config Config) (*Server, error) {
	config.CallBudget = cmp.Or(config.CallBudget, defaultCallBudget)
	config.MaxCalls = cmp.Or(config.MaxCalls, defaultMaxCalls)
	config.Version = cmp.Or(config.Version, "dev")
	config.Box.UserAgent = cmp.Or(config.Box.UserAgent, "chatgpt-box-mcp/"+config.Version)
	api, err := boxclient.New(config.Box)
	if err != nil {
		return nil, err
	}
	s := &Server{
		config:    config,
		api:       api,
		log:       cmp.Or(config.Logger, slog.New(slog.DiscardHandler)),
		redactor:  redact.New(config.Box.APIKey, config.HTTPToken),
		calls:     make(chan struct{}, config.MaxCalls),
		closing:   make(chan struct{}),
		unsettled: map[string]time.Time{},
	}
	s.abort = sync.OnceFunc(func() { close(s.closing) })
	s.mcp = s.newProtocolServer()
	for _, t := range s.tools() {
		if t.effect == reads || !config.Limits.ReadOnly {
			s.mcp.AddTool(t.definition(), s.handler(t))
		}
	}
	return s, nil
}

func (s *Server) tools() []tool {
	return slices.Concat(
		s.boxTools(), s.eventTools(), s.createTools(), s.resumeTools(), s.stopTools(), s.updateTools(),
		s.commandTools(), s.jobTools(), s.fileTools(), s.searchTools(), s.editTools(), s.imageTools(), s.linkTools(),
		s.snapshotTools(), s.accountTools(),
	)
}

func (s *Server) shell(boxID string) guest.Shell { return guest.Shell{API: s.api, BoxID: boxID} }
