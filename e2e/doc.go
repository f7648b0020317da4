// Package e2e has no code of its own. Its tests drive the built programs, and their containers, through real MCP
// sessions against fakebox.
//
// E2E_TIMING, E2E_PLAN and E2E_SANDBOX take the values of fakebox's own settings, and run the suite under them.
// E2E_SERVER names another build of the server, to benchmark it against the same fakebox.
package e2e
