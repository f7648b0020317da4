package parallel

import (
	"context"
	"errors"
	"strings"
	"testing"
)

func TestAPanicBecomesAnErrorAndIsReported(t *testing.T) {
	var stacks []string
	ctx := WithPanicHandler(t.Context(), func(stack []byte) { stacks = append(stacks, string(stack)) })

	single := <-Go(ctx, func(context.Context) (int, error) { panic("private") })
	group := All(ctx, func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	}, func(context.Context) error { panic("private") })

	if !errors.Is(single.Err, ErrPanic) || !errors.Is(group, ErrPanic) {
		t.Errorf("got %v and %v", single.Err, group)
	}
	if all := strings.Join(stacks, ""); len(stacks) != 2 || !strings.Contains(all, "parallel_test.go") || strings.Contains(all, "private") {
		t.Errorf("reported %q", stacks)
	}
}
