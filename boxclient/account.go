package boxclient

import (
	"cmp"
	"context"
	"net/url"
	"time"
)

// Limits is what an account may still start and spend. A field is nil if the API did not give it, or has no limit.
type Limits struct {
	Tier           string
	BlockedReason  string // why no box can start, if the API says so
	MaxRunning     *int
	StartsLeft     StartsLeft
	BalanceDollars *float64
	// IncludedHours is the plan's remaining time, in hours of a default box. Boat only.
	IncludedHours *float64
	// NextStartDollars is the fee for a start beyond those included. Boat only.
	NextStartDollars *float64
	// HourDollars is the price of an hour of a default box.
	HourDollars *float64
}

// StartsLeft counts the starts that remain in each rolling window. Create, fork and resume spend one each.
type StartsLeft struct {
	Minute, Hour, Day *int
}

// Limits returns the account's limits. The key needs the account.read scope. GET /limits.
func (c *Client) Limits(ctx context.Context) (Limits, error) {
	type window struct {
		Remaining *int `json:"remaining"`
	}
	var a struct {
		envelope
		AccessTier             string   `json:"accessTier"`
		BlockedReason          string   `json:"blockedReason"`
		StartBlockedReason     string   `json:"startBlockedReason"`
		MaxActiveSandboxes     *int     `json:"maxActiveSandboxes"`
		MaxActiveBoxes         *int     `json:"maxActiveBoxes"`
		NextStartDollars       *float64 `json:"nextStartDollars"`
		CreditBalanceSeconds   *float64 `json:"creditBalanceSeconds"`
		CreditSecondsPerDollar float64  `json:"creditSecondsPerDollar"`
		Starts                 struct {
			Minute window `json:"minute"`
			Hour   window `json:"hour"`
			Day    window `json:"day"`
		} `json:"starts"`
		Wallet struct {
			BalanceDollars *float64 `json:"balanceDollars"`
		} `json:"wallet"`
		OveragePrices struct {
			VMHourDollars *float64 `json:"vmHourDollars"`
		} `json:"overagePrices"`
		PlanIncluded struct {
			VMHoursRemaining *float64 `json:"vmHoursRemaining"`
		} `json:"planIncluded"`
	}
	if err := c.do(ctx, get("/limits", nil), &a); err != nil {
		return Limits{}, err
	}
	limits := Limits{
		Tier:             a.AccessTier,
		BlockedReason:    cmp.Or(a.StartBlockedReason, a.BlockedReason),
		MaxRunning:       cmp.Or(a.MaxActiveSandboxes, a.MaxActiveBoxes),
		StartsLeft:       StartsLeft{a.Starts.Minute.Remaining, a.Starts.Hour.Remaining, a.Starts.Day.Remaining},
		BalanceDollars:   a.Wallet.BalanceDollars,
		IncludedHours:    a.PlanIncluded.VMHoursRemaining,
		NextStartDollars: a.NextStartDollars,
		HourDollars:      a.OveragePrices.VMHourDollars,
	}
	if limits.HourDollars == nil && a.CreditSecondsPerDollar > 0 {
		limits.HourDollars = new(time.Hour.Seconds() / a.CreditSecondsPerDollar)
	}
	if c.config.Dialect == DialectBox && a.CreditBalanceSeconds != nil && a.CreditSecondsPerDollar > 0 {
		limits.BalanceDollars = new(*a.CreditBalanceSeconds / a.CreditSecondsPerDollar)
	}
	return limits, nil
}

type wireCost struct {
	Dollars *float64 `json:"dollars"`
}

type costAnswer struct {
	envelope
	wireCost
}

func (a *costAnswer) complete() bool { return a.OK && a.Dollars != nil }

// Cost returns the list price, in dollars, of a box's machine time since a moment. Boat only. GET /sandboxes/{id}/usage.
func (c *Client) Cost(ctx context.Context, id string, since time.Time) (float64, error) {
	if c.config.Dialect == DialectBox {
		return 0, ErrBoatOnly
	}
	var a costAnswer
	if err := c.do(ctx, get(c.boxPath(id, "/usage"), url.Values{"since": {since.UTC().Format(time.RFC3339)}}), &a); err != nil {
		return 0, err
	}
	return *a.Dollars, nil
}
