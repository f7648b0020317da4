package fakebox_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox"
)

func TestAFaultDecidesWhetherTheWorkWasDone(t *testing.T) {
	t.Parallel()
	c := start(t, fakebox.Options{})
	b := c.create("")
	for _, test := range []struct {
		fault  fakebox.Fault
		ran    bool
		status int
		body   string
		err    error
	}{
		{fault: fakebox.Fault{Kind: fakebox.FaultError}, status: 500, body: `"code":"http_500"`},
		{fault: fakebox.Fault{Kind: fakebox.FaultError, Status: 502, Code: "sandbox_direct_failed", After: true}, ran: true, status: 502, body: "direct_failed"},
		{fault: fakebox.Fault{Kind: fakebox.FaultProxyHTML}, status: 502, body: "<html>"},
		{fault: fakebox.Fault{Kind: fakebox.FaultProxyHTML, After: true}, ran: true, status: 502, body: "<html>"},
		{fault: fakebox.Fault{Kind: fakebox.FaultBare500}, status: 500, body: `{"error":"Internal Server Error"`},
		{fault: fakebox.Fault{Kind: fakebox.FaultDropRequest}, err: io.EOF},
		{fault: fakebox.Fault{Kind: fakebox.FaultLoseReply}, ran: true, err: io.EOF},
		{fault: fakebox.Fault{Kind: fakebox.FaultCutBody}, ran: true, status: 200, body: `{"ok":true`, err: io.ErrUnexpectedEOF},
		{fault: fakebox.Fault{Kind: fakebox.FaultTrickle, Delay: time.Microsecond}, ran: true, status: 200, body: `"oomKilled":false}`},
		{fault: fakebox.Fault{Kind: fakebox.FaultDelay, Delay: time.Millisecond, After: true}, ran: true, status: 200, body: `"oomKilled":false}`},
	} {
		c.inject(test.fault)
		a, err := c.attempt(b.line("POST /commands"), `{"command":"touch ran"}`)
		ran := b.command("rm ran").want(200).at("success") == "true"
		if ran != test.ran || a.status != test.status || !strings.Contains(a.body, test.body) || !errors.Is(err, test.err) {
			t.Errorf("%+v: ran %t, status %d, error %v, body %s", test, ran, a.status, err, a.body)
		}
	}
}

func TestADelayedRequestIsCarriedOutAfterItsClientHasGone(t *testing.T) {
	t.Parallel()
	c := start(t, fakebox.Options{})
	b := c.create("")
	c.inject(fakebox.Fault{Kind: fakebox.FaultDelay, Route: "command", Delay: time.Second})
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(c.URL(), "http://"))
	if err != nil {
		t.Fatal(err)
	}
	const body = `{"command":"touch late"}`
	fmt.Fprintf(conn, "POST /api/v1/sandboxes/%s/commands HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", b.id, c.APIKey(), len(body), body)
	conn.Close()
	eventually(t, "it runs", func() bool { return b.do("GET /files?path=late", "").status == 200 })
}

func TestALateRequestIsCarriedOutAfterItsError(t *testing.T) {
	t.Parallel()
	c := start(t, fakebox.Options{})
	b := c.create("")
	appendLate := func(delay time.Duration) {
		c.inject(fakebox.Fault{Kind: fakebox.FaultLateRequest, Route: "command", Delay: delay})
		a, err := c.attempt(b.line("POST /commands"), `{"command":"echo late >>order"}`)
		if err != nil || a.status != 502 {
			t.Fatalf("status %d, error %v", a.status, err)
		}
	}
	appendLate(0)
	b.sh("echo next >>order")
	equal(t, "delivered", c.DeliverLateRequests(), 1)
	equal(t, "order", b.sh("cat order; rm order"), "next\nlate")
	c.do("POST /_fakebox/faults/deliver", "").want(200, "delivered=0")

	appendLate(time.Millisecond)
	eventually(t, "it runs", func() bool { return b.do("GET /files?path=order", "").status == 200 })
}

func TestFaultsAreMatchedByRouteBoxSkipAndCount(t *testing.T) {
	t.Parallel()
	inBothDialects(t, fakebox.Options{}, func(c client) {
		b, other := c.create(""), c.create("")
		c.do("POST /_fakebox/faults", `{"kind":"error","route":"get","boxId":"`+b.id+`","skip":1,"count":2,
			"status":429,"code":"rate_limited","retryAfter":"1500ms","retryable":true,"details":{"window":"hour"}}`).want(200)
		other.get()
		b.sh("true")
		b.get()
		a := b.do("GET", "").want(429, "type=§.error", "error.details.window=hour", "error.details.retryable=true", "error.details.retryAfterSeconds=2")
		equal(c.t, "Retry-After", a.header.Get("Retry-After"), "2")
		b.do("GET", "").want(429)
		b.get()

		c.inject(fakebox.Fault{Kind: fakebox.FaultBare500, Count: -1})
		for range 3 {
			b.do("GET", "").want(500)
		}
		c.do("DELETE /_fakebox/faults", "").want(200)
		b.get()
	})
}

func TestABadFaultIsExplained(t *testing.T) {
	t.Parallel()
	c := start(t, fakebox.Options{})
	for body, want := range map[string]string{
		`{"kind":"flood"}`: "unknown fault kind", `{"kind":"error","route":"exec"}`: "unknown route", `{"kind":"delay"}`: "needs a delay",
		`{"kind":"delay","delay":"soon"}`: "must be a duration", `{"kind":"error","status":200}`: "between 400 and 599",
		`{"kind":"refuse_stop","route":"get"}`: "cannot strike", `{"kind":"lose_machine","boxId":"bx_none"}`: "no box",
	} {
		c.do("POST /_fakebox/faults", body).want(400, "message~"+want)
	}
}

func TestARefusedStopLeavesTheBoxRunning(t *testing.T) {
	t.Parallel()
	inBothDialects(t, fakebox.Options{}, func(c client) {
		b := c.create(`{"ttlSeconds":null}`)
		c.inject(fakebox.Fault{Kind: fakebox.FaultRefuseStop, Count: -1})
		b.do("POST /stop", "").want(pick(c, 202, 400), pick(c, "status=archiving", "error.details.box.state=ready"))
		c.Advance(time.Hour)
		b.sh("true")
		b.get("§.state=idle", "§.error~snapshot failed", pick(c, "§.stop.status=failing", "§.stop=absent"))
		b.do("POST /stop", `{"force":true}`).want(202)
		b.get("§.state=archived", "§.error=null")
	})
}

func TestBoatRetriesAFailingStopAndForcesItAfterThreeDays(t *testing.T) {
	t.Parallel()
	c := start(t, fakebox.Options{})
	c.StopClock()
	once, always := c.create(""), c.create("")
	c.inject(fakebox.Fault{Kind: fakebox.FaultRefuseStop, BoxID: once.id})
	c.inject(fakebox.Fault{Kind: fakebox.FaultRefuseStop, BoxID: always.id, Count: -1})
	c.Advance(time.Hour)
	once.get("§.state=idle", "§.lastSnapshotStatus=failed")
	c.Advance(time.Minute)
	once.get("§.state=archived", "§.stop.forced=false")
	c.Advance(3 * day)
	always.get("§.state=archived", "§.stop.forced=true")
}

func TestAnAcceptedCreateCanDisappear(t *testing.T) {
	t.Parallel()
	inBothDialects(t, fakebox.Options{}, func(c client) {
		c.inject(fakebox.Fault{Kind: fakebox.FaultCancelCreate})
		b := box{c, c.do("POST /¶", "").want(202, "§.state=provisioning").at("§.id")}
		c.do("GET /¶", "").want(200, "¶=[]")
		b.get(pick(c, "§.state=cancelled", "§.state=error"), "§.name=absent", "§.error~No machine")
		b.do("GET", "").want(404)
	})
}

func TestALostMachineKeepsOnlyItsLastSnapshot(t *testing.T) {
	t.Parallel()
	inBothDialects(t, fakebox.Options{}, func(c client) {
		c.StopClock()
		b := c.create("")
		b.sh("touch saved")
		c.Advance(time.Minute)
		waiting := b.commandInFlight("sleep 600")
		c.inject(fakebox.Fault{Kind: fakebox.FaultLoseMachine, BoxID: b.id})
		(<-waiting).want(502)
		b.get("§.state=error")
		b.resume()
		b.prints("ls", "saved")
		c.inject(fakebox.Fault{Kind: fakebox.FaultLoseMachine, Route: "command"})
		b.command("true").want(409, pick(c, "code=sandbox_not_ready", "code=machine_not_running"))
	})
}

func TestAWarmResumeKeepsProcessesAndCostsNoStart(t *testing.T) {
	t.Parallel()
	c := start(t, fakebox.Options{})
	b := c.create("")
	pid := b.detach("until test -e go; do sleep 0.01; done")
	c.inject(fakebox.Fault{Kind: fakebox.FaultWarmResume, Count: 2})
	b.stop()
	b.command("true").want(409)
	b.do("POST /resume", "").want(200, "§.state=ready")
	equal(t, "the starts", c.Starts(), 1)
	b.sh("touch go")
	eventually(t, "the job ends", func() bool { return b.do("GET /commands/"+pid, "").at("exitCode") == "0" })

	b.stop()
	c.Advance(10 * time.Minute)
	b.resume()
	b.do("GET /commands/"+pid, "").want(200, "status=lost")
}

func TestAWriteCanBeInvisibleToCommands(t *testing.T) {
	t.Parallel()
	c := start(t, fakebox.Options{})
	b := c.create("")
	c.inject(fakebox.Fault{Kind: fakebox.FaultHiddenWrite})
	b.write("f", "under").want(200)
	b.do("GET /files?path=f", "").want(200, "content=under")
	b.prints("ls", "")
	b.sh("printf over > f")
	b.do("GET /files?path=f", "").want(200, "content=over")
}

func TestPagesCanBeShorterThanTheLimit(t *testing.T) {
	t.Parallel()
	c := start(t, fakebox.Options{})
	c.create("")
	c.create("")
	c.inject(fakebox.Fault{Kind: fakebox.FaultShortPages})
	c.do("GET /¶", "").want(200, "¶.#=1", "pageInfo.hasMore=true", "pageInfo.limit=100")
	c.do("GET /¶", "").want(200, "¶.#=2")
}

func TestTheRequestLogHoldsNoKeys(t *testing.T) {
	t.Parallel()
	c := start(t, fakebox.Options{APIKey: "boat_private"})
	c.do("GET /¶/boat_private?key=boat_private", "").want(404)
	c.asLegacy().do("GET /¶", "").want(200)
	log := c.do("GET /_fakebox/requests", "").want(200, "requests.#=2", "requests.0.route=get", "requests.0.status=404",
		"requests.1.route=sandboxes", "requests.1.path=/api/box/v1/boxes")
	equal(t, "the key being in the log", strings.Contains(log.body, "boat_private"), false)
	requests := c.Requests()
	equal(t, "the requests overlapping", requests[1].Start.Before(requests[0].End), false)
}
