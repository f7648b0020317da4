package main

import (
	"strings"
	"testing"
)

func TestABudgetAsPeopleTypeIt(t *testing.T) {
	for text, want := range map[string]float64{
		"20": 20, "7.50": 7.5, "$20": 20, `"$ 0.25"`: 0.25, "20$": 20,
		"0": 0, "-5": 0, "1,000": 0, "7,50": 0, "NaN": 0, "inf": 0, "1e3": 0, "$": 0, "twenty": 0,
	} {
		got, err := load(t, "BOX_MCP_MONTHLY_BUDGET_DOLLARS="+text)
		switch {
		case want > 0 && (err != nil || got.MonthlyBudget != want):
			t.Errorf("%s gave %v, %v", text, got.MonthlyBudget, err)
		case want == 0 && (err == nil || !strings.Contains(err.Error(), "BOX_MCP_MONTHLY_BUDGET_DOLLARS must be an amount above 0")):
			t.Errorf("%s should be refused, and gave %v", text, err)
		}
	}
}
