package fakebox_test

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox"
)

func TestAutoStopIsADeadlineThatCommandsDoNotMove(t *testing.T) {
	t.Parallel()
	inBothDialects(t, fakebox.Options{}, func(c client) {
		b, forever := c.create(""), c.create(`{"ttlSeconds":null}`)
		child := forever.fork("")
		c.Advance(50 * time.Minute)
		b.sh("echo last > words")
		b.get("§.state=idle")
		c.Advance(10 * time.Minute)
		b.get("§.state=archived", "§.archiveAfter=null", "§.url=null", "§.desktopAvailable=true")
		child.get("§.state=archived")
		forever.get("§.state=ready", "§.archiveAfter=null")

		b.resume()
		c.Advance(30 * time.Minute)
		b.prints("cat words", "last")
		b.do("PATCH", `{"ttlSeconds":300}`).want(200)
		c.Advance(5 * time.Minute)
		b.get("§.state=archived")
		b.resume()
		c.Advance(5 * time.Minute)
		b.get("§.state=archived")
	})
}

func TestOnlyBoatClampsALongTTL(t *testing.T) {
	t.Parallel()
	c := start(t, fakebox.Options{})
	c.do("POST /¶", `{"ttlSeconds":1e12}`).want(202, "ttlSeconds=2592000")
	c.asLegacy().do("POST /¶", `{"ttlSeconds":2592001}`).want(400, "code=invalid_ttl")
	c.asLegacy().do("POST /¶", `{"ttlSeconds":"infinite"}`).want(202, "ttlSeconds=null")
}

func TestStoppingAStoppedBoxIsAnErrorOnlyOnTheLegacyBase(t *testing.T) {
	t.Parallel()
	c := start(t, fakebox.Options{})
	b := c.create("")
	b.stop()
	b.do("POST /stop", "").want(200, "status=archived", "§.stop.status=completed", "§.stop.requestedAt=null")
	box{c.asLegacy(), b.id}.do("POST /stop", "").want(400, "code=stop_failed", "error.details.box.state=archived")
}

func TestAStoppedDiskExpiresAfterFourteenDaysOnBoat(t *testing.T) {
	t.Parallel()
	c := start(t, fakebox.Options{})
	b, old := c.create(""), c.asLegacy().create("")
	c.Advance(14 * day)
	b.get("§.dataExpiredAt=null")
	c.Advance(time.Hour)
	c.do("GET /¶?dataExpired=true", "").want(200, "¶.#=1", "¶.0.id="+b.id, "¶.0.snapshotAvailable=false")
	b.do("POST /resume", "").want(409, "code=snapshot_data_expired")
	b.do("POST /fork", "").want(409, "code=snapshot_data_expired")
	old.resume()
}

func TestWithoutNoEnvABoxGetsTheAccountsSecret(t *testing.T) {
	t.Parallel()
	c := start(t, fakebox.Options{})
	const show = `echo "${ACCOUNT_SECRET-none} $MINE"`
	b := c.create(`{"env":{"MINE":"a b"}}`)
	b.get("§.holdsCreatorLogins=true", "§.environment=base")
	b.prints(show, "pretend-account-secret a b")
	b.fork(`{"noEnv":true}`).prints(show, "none a b")

	b.stop()
	b.do("POST /resume", `{"noEnv":true,"env":{"MINE":"c"}}`).want(202)
	b.get("§.holdsCreatorLogins=false", "§.environment=null")
	b.prints(show+`; test "$ASCII_TOKEN"`, "none c")
	b.fork(`{"noEnv":false}`).prints(show, "none c")
}

func TestAnIdempotencyKeyGivesTheSameBoxForADay(t *testing.T) {
	t.Parallel()
	inBothDialects(t, fakebox.Options{}, func(c client) {
		var twins sync.WaitGroup
		for range 8 {
			twins.Go(func() { _, _ = c.attempt("POST /¶", "{}", "Idempotency-Key", "k") })
		}
		twins.Wait()
		first, spent := box{c, c.do("GET /¶", "").want(200, "¶.#=1").at("¶.0.id")}, c.Starts()
		c.do("POST /¶", "{}", "Idempotency-Key", "k").want(202, "§.id="+first.id, "status=ready")
		equal(c.t, "the starts after a replay", c.Starts(), spent)
		c.do("POST /¶", `{"noEnv":true}`, "Idempotency-Key", "k").want(409, "code=idempotency_key_reused")
		c.do("POST /¶", "", "Idempotency-Key", strings.Repeat("k", 256)).want(400)
		child := first.do("POST /fork", "", "Idempotency-Key", "f").want(202).at("id")
		first.do("POST /fork", "", "Idempotency-Key", "f").want(202, "id="+child)
		c.Advance(day)
		c.do("POST /¶", "{}", "Idempotency-Key", "k").want(202, "status=provisioning")
	})
}

func TestListsArePagedAndAMalformedCursorIsIgnored(t *testing.T) {
	t.Parallel()
	inBothDialects(t, fakebox.Options{}, func(c client) {
		a, b, newest := c.create(""), c.create(""), c.create("")
		first := c.do("GET /¶?limit=2", "").want(200, "¶.0.id="+newest.id, "¶.1.id="+b.id, "pageInfo.hasMore=true")
		cursor := first.at("pageInfo.nextCursor")
		equal(c.t, "the cursor", cursor, base64.StdEncoding.EncodeToString([]byte(first.at("¶.1.createdAt")+":"+b.id)))
		c.do("GET /¶?cursor="+url.QueryEscape(cursor), "").want(200, "¶.#=1", "¶.0.id="+a.id, "pageInfo.nextCursor=null")
		c.do("GET /¶?sort=asc&cursor="+url.QueryEscape(cursor), "").want(200, "¶.#=1", "¶.0.id="+newest.id)
		c.do("GET /¶?cursor=AAAA", "").want(200, "¶.#=3")
	})
}

func TestListsAreFiltered(t *testing.T) {
	t.Parallel()
	c := start(t, fakebox.Options{})
	web := c.create(`{"name":"web-1","labels":{"app":"shop","tier":"web"}}`)
	db := c.create(`{"name":"db","labels":{"app":"shop"},"org":"team_ops"}`)
	db.stop()
	for query, want := range map[string]box{
		"state=archived,error": db, "name=db": db, "namePrefix=web": web, "label=app=shop&label=tier=web": web,
		"stoppedBefore=2999-01-01T00:00:00Z": db, "org=ops": db, "org=personal": web,
	} {
		c.do("GET /¶?"+query, "").want(200, "¶.#=1", "¶.0.id="+want.id)
	}
	web.fork("").get("§.labels={}")
}

func TestUpdateCutsLongNamesAndKeepsSubdomainsUnique(t *testing.T) {
	t.Parallel()
	c := start(t, fakebox.Options{})
	a, b := c.create(""), c.create("")
	a.stop()
	a.do("PATCH", `{"subdomain":"shop","name":"`+strings.Repeat("é", 130)+`"}`).want(200, "§.name="+strings.Repeat("é", 120), "§.subdomain=shop")
	b.do("PATCH", `{"subdomain":"shop"}`).want(409, "code=subdomain_taken")
}

func TestDeleteNeedsItsConfirmHeader(t *testing.T) {
	t.Parallel()
	inBothDialects(t, fakebox.Options{Timing: fakebox.TimingRealistic}, func(c client) {
		b := c.create("")
		c.Advance(time.Minute)
		b.do("DELETE", "").want(409, "code=delete_confirmation_required", "error.details.targetId="+b.id)
		op := b.do("DELETE", "", "X-Ascii-Confirm-Delete", b.id).want(202, "operation.kind=§").at("operation.id")
		b.do("GET", "").want(404)
		b.do("DELETE", "", "X-Ascii-Confirm-Delete", b.id).want(202, "operation.id="+op, "operation.status=blocked")
		c.Advance(6 * time.Hour)
		c.do("GET /deletion-operations/"+op, "").want(200, "operation.status=completed")
	})
}

func TestSetupScriptsRunInTheBackgroundAfterFirstFiles(t *testing.T) {
	t.Parallel()
	c := start(t, fakebox.Options{})
	good := c.create(`{"files":[{"path":"in/seed","content":"grown"}],"setupScript":"until test -e go; do sleep 0.01; done; cp in/seed out"}`)
	bad := c.create(`{"setupScript":"echo broken >&2; exit 3"}`)
	good.get("§.setupStatus=running")
	good.sh("touch go")
	eventually(t, "both scripts end", func() bool {
		return good.get().at("§.setupStatus") == "done" && bad.get().at("§.setupStatus") == "failed"
	})
	good.prints("cat out", "grown")
	bad.get("§.setupError~exited with 3. broken")
}

func TestBoatRunsThePreStopHookUnlessForced(t *testing.T) {
	t.Parallel()
	c := start(t, fakebox.Options{})
	b := c.create("")
	b.sh(`mkdir .boat; printf '#!/bin/sh\necho ran >> hook\n' > .boat/pre-stop; chmod +x .boat/pre-stop`)
	b.do("POST /stop", "").want(202)
	eventually(t, "it stops", func() bool { return b.get().at("§.state") == "archived" })
	b.resume()
	b.sh("touch unsaved")
	b.do("POST /stop", `{"force":true}`).want(202, "forced=true")
	b.resume()
	b.prints("ls; cat hook", "hook\nran")
}

func TestEventsAreEmptyUntilSomeAreAdded(t *testing.T) {
	t.Parallel()
	inBothDialects(t, fakebox.Options{}, func(c client) {
		b := c.create("")
		b.sh("true")
		b.stop()
		tag := b.do("GET /events", "").want(200, "events=[]", "pageInfo.limit=100").header.Get("ETag")
		b.do("GET /events", "", "If-None-Match", tag).want(pick(c, 304, 200))
		for _, kind := range []string{"prompt", "response", "steer", "usage_limit", "compaction_complete"} {
			c.do("POST /_fakebox/boxes/"+b.id+"/events", `{"type":"`+kind+`","conversationId":"`+kind+`","data":{"n":1}}`).want(200)
		}
		first := b.do("GET /events?sort=asc&limit=3", "", "If-None-Match", tag).want(200, "events.0.type=prompt", "events.0.data.n=1")
		b.do("GET /events?sort=asc&cursor="+url.QueryEscape(first.at("pageInfo.nextCursor")), "").want(200, "events.#=2", "events.0.type=usage_limit")
		b.do("GET /events?type=prompt,steer", "").want(200, "events.#=2", "events.0.type=steer")
		b.do("GET /events?conversation=steer", "").want(200, pick(c, "events.#=1", "events.#=5"))
		if c.AddEvent(b.id, fakebox.Event{Type: "prompt", Data: json.RawMessage("[]")}) == nil || c.AddEvent("bx_none", fakebox.Event{Type: "prompt"}) == nil {
			c.t.Error("a bad event was accepted")
		}
	})
}

func TestResetForgetsEverythingAndEndsCallsInFlight(t *testing.T) {
	t.Parallel()
	c := start(t, fakebox.Options{})
	b := c.create("")
	waiting := b.commandInFlight("sleep 600")
	c.inject(fakebox.Fault{Kind: fakebox.FaultBare500})
	c.do("POST /_fakebox/reset", "").want(200)
	(<-waiting).want(502)
	c.do("GET /_fakebox/requests", "").want(200, "requests=[]", "starts=0")
	c.do("GET /¶", "").want(200, "¶=[]")
	c.create("").sh("true")
}

// commandInFlight returns once the script is running.
func (b box) commandInFlight(script string) <-chan answer {
	b.c.t.Helper()
	result := make(chan answer, 1)
	go func() {
		a, _ := b.c.attempt(b.line("POST /commands"), `{"timeoutSeconds":600,"command":`+quote("touch flying; "+script)+`}`)
		a.c = b.c
		result <- a
	}()
	eventually(b.c.t, "the command starts", func() bool { return b.do("GET /files?path=flying", "").status == 200 })
	return result
}

func TestABusyBoxStillReadsIdle(t *testing.T) {
	t.Parallel()
	b := start(t, fakebox.Options{}).create("")
	b.detach("while :; do :; done")
	b.get("§.state=idle")
}
