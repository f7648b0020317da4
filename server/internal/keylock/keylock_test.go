package keylock

import (
	"context"
	"errors"
	"testing"
)

func TestAKeyHasOneHolder(t *testing.T) {
	var locks Locks
	over, cancel := context.WithCancel(t.Context())
	cancel()
	release, err := locks.Acquire(over, "a")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := locks.Acquire(over, "a"); !errors.Is(err, ErrBusy) {
		t.Errorf("a held key gave %v", err)
	}
	if _, err := locks.Acquire(over, "b"); err != nil {
		t.Errorf("another key gave %v", err)
	}
	release()
	release()
	if _, err := locks.Acquire(over, "a"); err != nil {
		t.Errorf("a released key gave %v", err)
	}
}
