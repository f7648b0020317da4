package fakebox_test

import (
	"testing"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox"
)

func TestTheTrialRefusesLongTimersLargeMachinesAndSaves(t *testing.T) {
	t.Parallel()
	inBothDialects(t, fakebox.Options{Plan: fakebox.PlanTrial}, func(c client) {
		b := c.create(`{"ttlSeconds":7200}`)
		for _, line := range []string{"POST /¶", b.line("PATCH"), b.line("POST /fork")} {
			c.do(line, `{"ttlSeconds":null}`).want(400, "code=trial_auto_stop_required")
			c.do(line, `{"ttlSeconds":7201}`).want(400, "code=trial_auto_stop_required")
		}
		c.do("POST /¶", `{"type":"large"}`).want(403, "code=trial_machine_class_not_allowed")
		c.do("POST /named-snapshots", `{"§Id":"`+b.id+`","name":"a"}`).want(403, "code=trial_saved_snapshots_not_allowed")
	})
}

func TestTheRunningCapIsItsOwnErrorAndRetriesSpendTheRation(t *testing.T) {
	t.Parallel()
	inBothDialects(t, fakebox.Options{Plan: fakebox.PlanTrial}, func(c client) {
		b := c.create("")
		b.fork("")
		c.do("POST /¶", "").want(429, "code=limit_reached")
		b.do("POST /resume", "").want(409, "code=resume_failed")
		equal(c.t, "the starts", c.Starts(), 4)
		c.do("GET /limits", "").want(200, "canStart=false", "startBlockedReason=limit_reached", "starts.day.used=4", pick(c, "activeSandboxes=2", "activeBoxes=2"))
		b.stop()
		b.resume()
	})
}

func TestStartsAreRationedInRollingWindows(t *testing.T) {
	t.Parallel()
	c := start(t, fakebox.Options{Plan: fakebox.PlanTrial})
	b := c.create("")
	// A resume of a running box spends a start, and costs the test no boot.
	spend := func(n int) {
		for range n {
			b.do("POST /resume", "").want(409)
		}
	}
	spend(4)
	refusal := c.do("POST /¶", "").want(429, "code=rate_limited", "error.details.window=minute", "error.details.limit=5",
		"error.details.starts.minute.remaining=0", "error.details.cause=trial", "error.details.billingUrl~https://", "error.details.wallet.balanceDollars=0")
	equal(t, "Retry-After", refusal.header.Get("Retry-After"), refusal.at("error.details.retryAfterSeconds"))
	equal(t, "the starts", c.Starts(), 5)
	c.Advance(time.Minute)
	c.create("").stop()
	spend(19)
	c.Advance(time.Minute)
	c.asLegacy().do("POST /¶", "").want(429, "error.details.window=hour", "error.details.retryAfterSeconds=absent")
	spend(50)
	c.Advance(2 * time.Hour)
	b.do("POST /resume", "").want(429, "error.details.window=day")
	c.do("GET /limits", "").want(200, "canStart=true", "starts.day.remaining=0", "nextStartDollars=null")
	c.Advance(day)
	b.resume()
}

func TestSpentHoursRefuseStartsWithALink(t *testing.T) {
	t.Parallel()
	c := start(t, fakebox.Options{Plan: fakebox.PlanStandard})
	c.do("GET /limits", "").want(200, "startLimits.perMinute=12", "maxActiveSandboxes=100", "machineTypes.3.available=false")
	c.asLegacy().do("GET /limits", "").want(200, "startLimits.perMinute=10", "boxPlanKey=box_20", "wallet=absent")
	c.do("POST /¶", `{"type":"xlarge"}`).want(403, "code=machine_class_plan_required")
	c.asLegacy().do("POST /¶", `{"type":"xlarge"}`).want(400, "code=machine_provider_required")
	c.StopClock()
	c.create(`{"type":"large","ttlSeconds":null}`).get("§.machineProvider=baremetal")
	c.Advance(2 * day)
	c.do("GET /limits", "").want(200, "creditUsedSeconds=345600", "liveUsageSeconds=345600", "last24hUsageSeconds=172800",
		"subscriptionRemainingSeconds=1654400", "overagePrices.vmHourDollars=0.036")
	c.asLegacy().do("GET /limits", "").want(200, "boxPlanTiers.0.maxActiveBoxes=100", "currentLimits.creationRequestsPerDay=150")
	c.Advance(12 * day)
	c.do("POST /¶", "").want(402, "code=billing_required", "error.details.billingUrl~https://")

	trial := start(t, fakebox.Options{Plan: fakebox.PlanTrial})
	b := trial.create(`{"ttlSeconds":7200}`)
	for range 12 {
		trial.Advance(2 * time.Hour)
		b.resume()
	}
	trial.Advance(2 * time.Hour)
	b.do("POST /resume", "").want(429, "code=trial_compute_limit_reached")
}

func TestUsageIsBilledByTheSecondAndTheSize(t *testing.T) {
	t.Parallel()
	c := start(t, fakebox.Options{})
	b := c.create(`{"type":"large","ttlSeconds":500}`)
	c.Advance(day)
	b.do("GET /usage", "").want(200, "seconds=1000", "dollars=0.01", "running=false")
	b.do("GET /usage?until=1", "").want(200, "seconds=0")
	c.do("GET /¶?include=cost", "").want(200, "¶.0.cost.seconds=1000")
	b.do("DELETE", "", "X-Ascii-Confirm-Delete", b.id).want(202)
	c.do("GET /¶?include=deletedCost", "").want(200, "deletedCost.seconds=1000")
}
