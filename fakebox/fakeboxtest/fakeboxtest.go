// Package fakeboxtest starts a fakebox for a test.
package fakeboxtest

import (
	"errors"
	"os"
	"testing"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox"
)

// Start runs an emulator until the test ends. Where there is no sandbox it
// skips the test and says why, or fails it if the variable CI is set.
func Start(tb testing.TB, o fakebox.Options) *fakebox.Server {
	tb.Helper()
	s, err := fakebox.Start(tb.Context(), o)
	if errors.Is(err, fakebox.ErrNoSandbox) && os.Getenv("CI") == "" {
		tb.Skipf("fakebox cannot run here: %v", err)
	}
	if err != nil {
		tb.Fatalf("start fakebox: %v", err)
	}
	tb.Cleanup(func() {
		if err := s.Close(); err != nil {
			tb.Errorf("close fakebox: %v", err)
		}
	})
	return s
}
