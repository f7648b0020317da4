package fleet

import (
	"context"
	"fmt"
	"net/http"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/parallel"
)

// maxListPages bounds a count of running boxes, at 200 boxes a page.
const maxListPages = 50

// Account is what runs, and what the plan still allows.
type Account struct {
	Running    []boxclient.Box
	Plan       boxclient.Limits
	PlanHidden bool // the key lacks the scope to read it
}

// Account reads the boxes and the plan at once.
func (f *Fleet) Account(ctx context.Context) (Account, error) {
	var account Account
	err := parallel.All(ctx, func(ctx context.Context) (err error) {
		account.Running, err = f.runningBoxes(ctx)
		return err
	}, func(ctx context.Context) (err error) {
		account.Plan, err = f.API.Limits(ctx)
		if account.PlanHidden = failure.APIStatus(err) == http.StatusForbidden; account.PlanHidden {
			return nil
		}
		return err
	})
	return account, err
}

// runningBoxes returns every box that is not known to be down, so a state that is new to us counts.
func (f *Fleet) runningBoxes(ctx context.Context) ([]boxclient.Box, error) {
	var running []boxclient.Box
	seen := map[string]bool{}
	page := boxclient.Page{Limit: 200}
	for range maxListPages {
		list, err := f.API.List(ctx, "", page)
		if err != nil {
			return nil, err
		}
		for _, b := range list.Boxes {
			if !b.State.Down() && !seen[b.ID] {
				running, seen[b.ID] = append(running, b), true
			}
		}
		if list.NextCursor == "" {
			return running, nil
		}
		if list.NextCursor == page.Cursor {
			break
		}
		page.Cursor = list.NextCursor
	}
	return nil, fmt.Errorf("the account's list of boxes did not end within %d pages", maxListPages)
}
