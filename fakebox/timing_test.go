package fakebox_test

import (
	"testing"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox"
)

// realistic starts an emulator whose clock moves only when the test says, however slow the machine.
func realistic(t *testing.T) client {
	t.Helper()
	c := start(t, fakebox.Options{Timing: fakebox.TimingRealistic})
	c.StopClock()
	return c
}

func TestReadyComesBeforeCommandsWork(t *testing.T) {
	t.Parallel()
	c := realistic(t).asLegacy()
	b := c.create("")
	b.get("§.state=provisioning")
	b.command("true").want(409, "code=box_starting")
	b.do("POST /desktop", "").want(409, "code=desktop_not_ready")
	c.Advance(time.Second)
	b.get("§.state=ready")
	b.command("true").want(409, "code=box_starting")
	b.do("POST /stop", "").want(409, "code=box_recent_snapshot_required")
	b.do("POST /fork", "").want(409, "code=fork_failed")
	c.Advance(4 * time.Second)
	b.sh("true")

	child := b.fork("")
	child.get("§.state=cloning")
	c.Advance(3 * time.Second)
	child.get("§.state=ready")
	child.command("touch ran").want(502, "code=box_direct_failed", "message=box_restoring", "error.details.retryable=true")
	c.Advance(3 * time.Second)
	child.do("GET /files?path=ran", "").want(409, "code=box_restoring")
	c.Advance(3 * time.Second)
	child.prints("ls", "")
}

func TestBoatHoldsACallWhileTheBoxStarts(t *testing.T) {
	t.Parallel()
	c := realistic(t)
	b := c.create("")
	held := make(chan answer)
	go func() {
		a, _ := c.attempt(b.line("POST /commands"), `{"command":"echo held"}`)
		held <- a
	}()
	eventually(t, "the command arrives", func() bool { return len(c.Requests()) == 3 })
	b.get("§.state=provisioning")
	c.Advance(5 * time.Second)
	(<-held).want(200, "stdout=held\n")
}

func TestOnlyBoatResumesABoxThatIsArchiving(t *testing.T) {
	t.Parallel()
	c := realistic(t)
	b := c.create("")
	c.Advance(time.Minute)
	pid := b.detach("sleep 600")
	stop := b.do("POST /stop", "").want(202, "status=archiving").at("operation.id")
	b.do("POST /stop", "").want(202, "operation.id="+stop)
	box{c.asLegacy(), b.id}.do("POST /resume", "").want(409, "code=box_stopping")
	b.do("POST /resume", `{"type":"small"}`).want(409, "code=sandbox_stopping", "error.details.operation.id="+stop)
	b.do("POST /resume", "").want(202)
	b.do("GET /stops/"+stop, "").want(200, "stop.status=superseded")
	b.do("GET /commands/"+pid, "").want(200, "status=running")
	b.do("POST /resume", `{"type":"small"}`).want(409, "code=sandbox_running_stop_first")

	b.do("POST /stop", "").want(202)
	c.Advance(5 * time.Second)
	b.do("POST /resume", `{"type":"small"}`).want(202, "status=resuming", "§.state=provisioned", "§.vcpu=2")
	b.command("true").want(409, "code=machine_not_running", "error.details.retryable=true")
	b.do("POST /resume", "").want(409, "code=sandbox_resuming")
	equal(t, "the starts", c.Starts(), 3)
}

func TestAQuickRepeatFindsTheFirstCreateUnfinishedAndSpendsAStart(t *testing.T) {
	t.Parallel()
	c := realistic(t)
	id := c.do("POST /¶", "", "Idempotency-Key", "k").want(202).at("§.id")
	c.do("POST /¶", "", "Idempotency-Key", "k").want(409, "code=idempotency_in_progress")
	c.do("POST /_fakebox/advance", `{"by":"1s"}`).want(200)
	c.do("POST /¶", "", "Idempotency-Key", "k").want(202, "§.id="+id)
	equal(t, "the starts", c.Starts(), 2)
}

func TestANameKeepsItsOldSnapshotUntilTheNewSaveIsReady(t *testing.T) {
	t.Parallel()
	c := realistic(t)
	b := c.create("")
	save := func() answer { return c.do("POST /saved-snapshots", `{"sandboxId":"`+b.id+`","name":"base"}`) }
	c.Advance(time.Minute)
	b.sh("echo old > f")
	save().want(202)
	save().want(409, "code=save_in_progress")
	c.do("DELETE /saved-snapshots/base", "").want(409, "code=save_in_progress")
	c.Advance(time.Minute)
	b.sh("echo new > f")
	save().want(202)
	during := c.create(`{"from":"base"}`)
	c.Advance(time.Minute)
	after := c.create(`{"from":"base"}`)
	c.Advance(time.Minute)
	during.prints("cat f", "old")
	after.prints("cat f", "new")
}
