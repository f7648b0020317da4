// Package e2e has no code of its own. Its tests drive the built programs, and their containers, through real MCP
// sessions against fakebox.
//
// E2E_TIMING and E2E_PLAN take the values of FAKEBOX_TIMING and FAKEBOX_PLAN, and run the whole suite under them.
package e2e
