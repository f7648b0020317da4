package tools

import (
	"context"
	"fmt"
	"strings"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/fleet"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/toolkit"
)

type accountTools struct{ *Deps }

func (t accountTools) list() []toolkit.Tool {
	return []toolkit.Tool{
		toolkit.New(toolkit.Spec{
			Name: "box_account", Title: "Show usage and limits", Access: toolkit.ReadOnly, Invoking: "Checking the account…", Invoked: "Checked the account",
			Description: "Show running boxes and their cap, this month's spending, the rate now, starts left, balance, and this server's own limits.",
		}, t.account),
	}
}

const maxAccountBoxes = 50

type startsLeft struct {
	Minute *int `json:"minute"`
	Hour   *int `json:"hour"`
	Day    *int `json:"day"`
}

type serverLimits struct {
	ReadOnly        bool     `json:"read_only"`
	ForceNoEnv      bool     `json:"force_no_env"`
	MaxTTLSeconds   int      `json:"max_ttl_seconds,omitempty"`
	MaxRunning      int      `json:"max_running,omitempty"`
	AllowedSizes    []string `json:"allowed_sizes,omitempty"`
	AllowPublicURLs bool     `json:"allow_public_urls"`
	MonthlyBudget   float64  `json:"monthly_budget_dollars,omitempty"`
}

type accountResult struct {
	Running          int          `json:"running"`
	MaxRunning       *int         `json:"max_running" doc:"The plan's cap. Here and below, null is unlimited or not reported"`
	Boxes            []box        `json:"boxes"`
	StartsLeft       startsLeft   `json:"starts_left"`
	BalanceDollars   *float64     `json:"balance_dollars"`
	SpentDollars     float64      `json:"spent_dollars" doc:"Machine time this calendar month (UTC), at list price"`
	DollarsPerHour   float64      `json:"dollars_per_hour"`
	CommittedDollars float64      `json:"committed_dollars" doc:"What running boxes will add before they stop or the month ends"`
	Estimated        bool         `json:"estimated,omitempty" doc:"The API gave no figure for some of these three"`
	IncludedHours    *float64     `json:"included_hours_left,omitempty" doc:"In hours of a default box"`
	NextStartDollars *float64     `json:"next_start_dollars,omitempty"`
	Plan             string       `json:"plan,omitempty"`
	ServerLimits     serverLimits `json:"server_limits"`
	toolkit.WithNote
}

func orUnknown[T any](value *T) string {
	if value == nil {
		return "n/a"
	}
	return fmt.Sprint(*value)
}

func (r *accountResult) Summary() string {
	return fmt.Sprintf("%s running (cap %s) at %s an hour; %s spent this month; balance in dollars: %s", plural(r.Running, "box", "boxes"), orUnknown(r.MaxRunning),
		money(r.DollarsPerHour, false), money(r.SpentDollars, r.Estimated), orUnknown(r.BalanceDollars))
}

func (r *accountResult) Details() string {
	l := r.ServerLimits
	return lines(r.Boxes, box.String) +
		fmt.Sprintf("Plan: %s; included hours left: %s; fee for the next start in dollars: %s\n", r.Plan, orUnknown(r.IncludedHours), orUnknown(r.NextStartDollars)) +
		fmt.Sprintf("Running boxes are committed to %s more this month\n", money(r.CommittedDollars, false)) +
		fmt.Sprintf("Starts left: %s this minute, %s this hour, %s today\n", orUnknown(r.StartsLeft.Minute), orUnknown(r.StartsLeft.Hour), orUnknown(r.StartsLeft.Day)) +
		fmt.Sprintf("Server limits (0 or empty is none): read_only %t, force_no_env %t, max_ttl_seconds %d, max_running %d, allowed_sizes [%s], allow_public_urls %t, monthly_budget_dollars %g\n",
			l.ReadOnly, l.ForceNoEnv, l.MaxTTLSeconds, l.MaxRunning, strings.Join(l.AllowedSizes, ", "), l.AllowPublicURLs, l.MonthlyBudget)
}

func (r *accountResult) showSpending(s fleet.Spending) {
	r.SpentDollars, r.DollarsPerHour, r.CommittedDollars = inDollars(s.Spent), inDollars(s.PerHour), inDollars(s.Committed)
	r.Estimated = s.SpentEstimated || s.RateEstimated
	if s.SpentEstimated {
		r.AddNote("spent_dollars is an estimate, since the API gave no figure: it takes each box to have run without a pause, and lacks deleted boxes.")
	}
	if s.RateEstimated {
		r.AddNote("dollars_per_hour is an estimate, from the vendor's published prices.")
	}
}

func (t accountTools) account(ctx context.Context, _ struct{}) (*accountResult, error) {
	account, err := t.Fleet.Account(ctx)
	if err != nil {
		return nil, err
	}
	r, running, plan := &accountResult{}, account.Running, account.Plan
	if account.PlanHidden {
		r.AddNote("The plan's limits and the balance are not known: the API key lacks the account.read scope.")
	}
	r.Running, r.Boxes = len(running), t.showBoxes(running[:min(len(running), maxAccountBoxes)])
	r.MaxRunning, r.StartsLeft, r.Plan = plan.MaxRunning, startsLeft(plan.StartsLeft), t.Redactor.Identifier(plan.Tier)
	r.BalanceDollars, r.IncludedHours, r.NextStartDollars = plan.BalanceDollars, plan.IncludedHours, plan.NextStartDollars
	l := t.Fleet.Limits
	r.ServerLimits = serverLimits{
		ReadOnly: t.ReadOnly, ForceNoEnv: l.ForceNoEnv, MaxTTLSeconds: l.MaxTTLSeconds, MaxRunning: l.MaxRunning,
		AllowedSizes: l.AllowedSizes, AllowPublicURLs: !l.RefusePublicURLs, MonthlyBudget: l.MonthlyBudgetDollars,
	}
	r.showSpending(account.Spending)
	if account.TeammatesUp > 0 {
		r.AddNote("%d more are running that are teammates', and are not counted here.", account.TeammatesUp)
	}
	noteExpiringDisks(r, account.Down...)
	if len(running) > maxAccountBoxes {
		r.AddNote("Only the newest %d boxes are shown; box_list has the rest.", maxAccountBoxes)
	}
	if plan.BlockedReason != "" {
		r.AddNote("The vendor blocks new starts: %s.", t.quote(plan.BlockedReason))
	}
	return r, nil
}
