package jobs

import (
	"bytes"
	"testing"
)

func TestSealedTextCannotBeRebuiltFromAGuess(t *testing.T) {
	first, second := seal("hunter2\n", "secret"), seal("hunter2\n", "secret")
	if bytes.Equal(first, second) || bytes.Contains(first, []byte("hunter2")) {
		t.Errorf("the same text and secret gave %q and %q", first, second)
	}
}
