package transport

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/mux"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	headerTimeout = 10 * time.Second
	bodyTimeout   = 30 * time.Second
	idleTimeout   = 2 * time.Minute
)

// ErrTokenRequired is returned by RunHTTP for a listener off loopback when there is no token.
var ErrTokenRequired = errors.New("serving HTTP off loopback needs a token")

// RunHTTP serves stateless Streamable HTTP at /mcp, and /healthz, and closes the listener.
// When ctx is done it takes no more requests, and returns once the calls in flight have been answered.
func (s *Server) RunHTTP(ctx context.Context, listener net.Listener) error {
	defer listener.Close()
	address, ok := listener.Addr().(*net.TCPAddr)
	loopback := ok && address.IP.IsLoopback()
	if !loopback && s.HTTPToken == "" {
		return ErrTokenRequired
	}

	server := &http.Server{
		Handler:           s.routes(loopback),
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       bodyTimeout,
		WriteTimeout:      2*bodyTimeout + s.CallBudget,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return fmt.Errorf("serving HTTP: %w", err)
	case <-ctx.Done():
	}

	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.CallBudget+time.Second)
	defer cancel()
	if server.Shutdown(drain) != nil {
		s.CancelCalls()
		return server.Close() // only slow clients are left
	}
	return nil
}

func (s *Server) routes(loopback bool) http.Handler {
	endpoint := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.mcp }, &mcp.StreamableHTTPOptions{
		Stateless:           true,
		JSONResponse:        true,
		MaxRequestBodyBytes: maxMessageBytes,
		// The guard below does this on every interface, and knows the operator's own names.
		DisableLocalhostProtection: true,
	})
	// Twice the cap on calls, so that a call over that cap gets an error that the model can read.
	requests := make(chan struct{}, 2*s.MaxCalls)

	router := mux.NewRouter().SkipClean(true)
	router.HandleFunc("/healthz", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "ok")
	}).Methods(http.MethodGet, http.MethodHead)
	// Only /mcp is guarded: tunnel-client takes anything but 404 from /.well-known/ for a broken OAuth setup.
	router.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if status, message := s.guard(r, loopback); status != 0 {
			refuse(w, status, message)
			return
		}
		select {
		case requests <- struct{}{}:
			defer func() { <-requests }()
			endpoint.ServeHTTP(w, r)
		default:
			w.Header().Set("Retry-After", "1")
			refuse(w, http.StatusServiceUnavailable, "the server is busy (BOX_MCP_MAX_CALLS) and did nothing; call again in a few seconds")
		}
	})
	return router
}

// guard returns the status and message with which to refuse a request, or 0.
func (s *Server) guard(r *http.Request, loopback bool) (int, string) {
	origin, err := url.Parse(r.Header.Get("Origin"))
	switch {
	case !s.knownHost(r.Host, loopback):
		return http.StatusForbidden, "this Host is not allowed; if it is the server's own name, add it to MCP_ALLOWED_HOSTS"
	case r.Header.Get("Origin") != "" && (err != nil || !strings.EqualFold(origin.Host, r.Host)):
		return http.StatusForbidden, "requests from another origin are not allowed"
	case !s.authorized(r.Header.Get("Authorization")):
		return http.StatusUnauthorized, "send the header Authorization: Bearer, with the value of MCP_HTTP_TOKEN"
	case r.ContentLength > maxMessageBytes:
		return http.StatusRequestEntityTooLarge, fmt.Sprintf("the message is over %d bytes; send less at once", maxMessageBytes)
	}
	return 0, ""
}

// knownHost refuses the public DNS names through which a web page could be rebound to this server.
func (s *Server) knownHost(hostPort string, loopback bool) bool {
	host := strings.ToLower((&url.URL{Host: hostPort}).Hostname())
	if host == "localhost" || slices.ContainsFunc(s.AllowedHosts, func(allowed string) bool { return strings.EqualFold(allowed, host) }) {
		return true
	}
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.IsLoopback() || !loopback
	}
	// In a container, clients use its service name.
	return !loopback && (!strings.Contains(host, ".") || host == "host.docker.internal")
}

func (s *Server) authorized(header string) bool {
	if s.HTTPToken == "" {
		return true
	}
	scheme, token, _ := strings.Cut(header, " ")
	// Hashes have one length, so the comparison does not give away the token's.
	got, want := sha256.Sum256([]byte(strings.TrimSpace(token))), sha256.Sum256([]byte(s.HTTPToken))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}

// refuse answers in JSON-RPC, because tunnel-client replaces any other body with a generic error.
func refuse(w http.ResponseWriter, status int, message string) {
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":%q}}`+"\n", jsonrpc.CodeInvalidRequest, message)
}
