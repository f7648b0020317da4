package jobs

import (
	"testing"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
)

func TestAChildThatNobodyCollectedHasExited(t *testing.T) {
	type seen struct {
		Living    bool `sh:"living_has_exited"`
		Zombie    bool `sh:"zombie_has_exited"`
		Signalled bool `sh:"zombie_takes_signals"`
	}
	// The child ends once its parent has become sleep, which collects none.
	program := guest.Program[struct{}, seen]{Parts: []string{format1Script, recordScript, superviseScript, `
		read -r zombie < <(parent=$BASHPID; until [[ $(</proc/$parent/comm) == sleep ]]; do :; done & echo $!; exec sleep 60 2>&-)
		living=$!
		for _ in {1..1000}; do has_exited "$zombie" || pause 10; done
		! has_exited "$living" || emit living_has_exited
		! has_exited "$zombie" || emit zombie_has_exited
		! kill -0 "$zombie" || emit zombie_takes_signals
		kill "$living"; finish`}}
	reply, err := program.Run(t.Context(), newShell(t), struct{}{})
	if want := (seen{Zombie: true, Signalled: true}); err != nil || reply.Answer != want {
		t.Errorf("got %+v, %v", reply.Answer, err)
	}
}
