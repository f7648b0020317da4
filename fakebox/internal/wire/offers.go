package wire

// Subscription is the part of the limits that says what the account has bought and used.
type Subscription struct {
	AccountPlan                  string  `json:"accountPlan"`
	Plan                         Text    `json:"plan"`
	PlanName                     Text    `json:"planName"`
	ServiceAccount               bool    `json:"serviceAccount"`
	Unlimited                    bool    `json:"unlimited"`
	GiftLimit                    Text    `json:"giftLimit"`
	TrialLine                    Text    `json:"trialLine"`
	TrialComputeCapSeconds       *int64  `json:"trialComputeCapSeconds"`
	CheckoutRequired             bool    `json:"checkoutRequired"`
	HasPaymentHistory            bool    `json:"hasPaymentHistory"`
	HasSubscription              bool    `json:"hasSubscription"`
	HasSeatPlan                  bool    `json:"hasSeatPlan"`
	Status                       string  `json:"subscriptionStatus"`
	CancelAtPeriodEnd            bool    `json:"subscriptionCancelAtPeriodEnd"`
	TrialEndsAt                  Time    `json:"subscriptionTrialEndsAt"`
	CurrentPeriodEnd             Time    `json:"subscriptionCurrentPeriodEnd"`
	QuotaSeconds                 int64   `json:"subscriptionQuotaSeconds"`
	RemainingSeconds             int64   `json:"subscriptionRemainingSeconds"`
	CreditPurchasedSeconds       int64   `json:"creditPurchasedSeconds"`
	CreditUsedSeconds            int64   `json:"creditUsedSeconds"`
	LiveUsageSeconds             int64   `json:"liveUsageSeconds"`
	Last24hUsageSeconds          int64   `json:"last24hUsageSeconds"`
	PackBalanceSeconds           int64   `json:"packBalanceSeconds"`
	PackBalanceHours             float64 `json:"packBalanceHours"`
	PackBalanceDollars           float64 `json:"packBalanceDollars"`
	Current                      Caps    `json:"currentLimits"`
	MaxCreationRequestsPerMinute int     `json:"maxCreationRequestsPerMinute"`
	MaxCreationRequestsPerDay    *int    `json:"maxCreationRequestsPerDay"`
}

// Offers is the part of the limits that says what is for sale.
type Offers struct {
	Standard       Caps           `json:"standardLimits"`
	Trial          Caps           `json:"trialLimits"`
	Tiers          []Tier         `json:"sandboxPlanTiers"`
	Package        Package        `json:"package"`
	UpgradeEffects UpgradeEffects `json:"upgradeEffects"`
	ContactMessage string         `json:"contactMessage"`
}

// Caps are a plan's limits in brief.
type Caps struct {
	Active    int  `json:"activeSandboxes"`
	PerMinute int  `json:"creationRatePerMinute"`
	PerDay    *int `json:"creationRequestsPerDay"`
}

// Tier is a plan.
type Tier struct {
	Key             string `json:"key"`
	Dollars         int    `json:"dollars"`
	DisplayPrice    string `json:"displayPrice"`
	MaxActive       int    `json:"maxActiveSandboxes"`
	StartsPerMinute int    `json:"startsPerMinute"`
	IncludedSeconds int64  `json:"includedSeconds"`
	Purchasable     bool   `json:"purchasable"`
}

// Package is machine time that is bought on top of a plan.
type Package struct {
	Dollars          int   `json:"dollars"`
	Seconds          int64 `json:"seconds"`
	SecondsPerDollar int   `json:"secondsPerDollar"`
}

// UpgradeEffects says what each purchase would change.
type UpgradeEffects struct {
	StartTrial   Upgrade `json:"startTrial"`
	FirstPayment Upgrade `json:"endTrialOrFirstPayment"`
	Pack         Upgrade `json:"pack"`
}

// Upgrade has only the fields that its purchase changes.
type Upgrade struct {
	CanCreate            bool   `json:"canCreate,omitempty"`
	Active               int    `json:"activeSandboxes,omitempty"`
	PerDay               *int   `json:"creationRequestsPerDay,omitempty"`
	Seconds              int64  `json:"seconds,omitempty"`
	PersistsAcrossMonths bool   `json:"persistsAcrossMonths,omitempty"`
	Note                 string `json:"note"`
}
