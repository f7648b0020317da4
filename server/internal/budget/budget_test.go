package budget_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/budget"
)

func TestOnlyALargeCallWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := budget.NewPool(100, 10)
		reserve := func(bytes int) (*budget.Account, error) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			account := pool.Open()
			return account, budget.Reserve(budget.With(ctx, account), bytes)
		}
		huge, errHuge := reserve(1000)
		_, errRest := reserve(110)
		_, errSmall := reserve(10)
		if err := errors.Join(errHuge, errRest, errSmall); err != nil {
			t.Fatal(err)
		}
		if _, err := reserve(11); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a full pool gave %v", err)
		}
		time.AfterFunc(time.Millisecond, huge.Close)
		if _, err := reserve(1000); err != nil {
			t.Error(err)
		}
	})
}

func TestCallsThatGrowAllFinishWithinTheBound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size, each, step = 100, 300, 10
		pool := budget.NewPool(size, 0)
		var mu sync.Mutex
		var held, peak int
		hold := func(bytes int) {
			mu.Lock()
			defer mu.Unlock()
			held += bytes
			peak = max(peak, held)
		}
		var calls sync.WaitGroup
		for range 20 {
			calls.Go(func() {
				account := pool.Open()
				defer account.Close()
				for range each / step {
					if err := account.Reserve(t.Context(), step); err != nil {
						t.Error(err)
					}
					hold(step)
					time.Sleep(time.Millisecond)
				}
				hold(-each)
			})
		}
		calls.Wait()
		if peak != size+each {
			t.Errorf("%d bytes were held at once", peak)
		}
	})
}
