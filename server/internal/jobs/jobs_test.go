package jobs

import (
	"testing"
	"time"
)

// Ids and fingerprints are stored in boxes, so these values never change.
func TestStoredDerivations(t *testing.T) {
	if got := IDFor("bx_2k7m9qrs", "k"); got != "job_19697deb0ad54dc3190b2ee68634f759" {
		t.Errorf("the id is %s", got)
	}
	spec := Spec{Kind: KindCommand, KillAfter: 5 * time.Second, Cwd: "repo", Script: "ls"}
	if got := spec.fingerprint(); got != "32ad4ff03549176cd55c0d68e1ee66835e0421d544782a2fa64cbb049aa11b17" {
		t.Errorf("the fingerprint is %s", got)
	}
}

func TestElapsed(t *testing.T) {
	at := func(seconds int64) *time.Time { return new(time.Unix(seconds, 0)) }
	for want, r := range map[time.Duration]record{
		9 * time.Second: {Status: Running, StartedAt: at(1), Now: *at(10)},
		2 * time.Second: {Status: Failed, StartedAt: at(1), EndedAt: at(3), Now: *at(10)},
		0:               {Status: Cancelled, EndedAt: at(3), Now: *at(10)},
	} {
		if got := r.job().Elapsed; got != want {
			t.Errorf("a job that is %s took %s, want %s", r.Status, got, want)
		}
	}
}
