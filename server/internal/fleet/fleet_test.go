package fleet

import (
	"testing"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
)

func TestLimitsShapeAStart(t *testing.T) {
	type options = boxclient.StartOptions
	inherited := boxclient.Box{Size: "large", TTL: 900}
	for name, c := range map[string]struct {
		limits      Limits
		given, want options
		adjusted    Adjustments
	}{
		"none":           {given: options{TTL: boxclient.NoAutoStop}, want: options{TTL: boxclient.NoAutoStop}, adjusted: Adjustments{NeverStops: true}},
		"never, capped":  {Limits{MaxTTLSeconds: 60}, options{TTL: boxclient.NoAutoStop}, options{TTL: 60}, Adjustments{TTLCutTo: 60}},
		"inherited time": {Limits{MaxTTLSeconds: 1000}, options{}, options{TTL: 900}, Adjustments{}},
		"inherited size": {Limits{AllowedSizes: []string{"large"}}, options{}, options{Size: "large"}, Adjustments{}},
		"no secrets":     {Limits{ForceNoEnv: true}, options{}, options{NoEnv: true}, Adjustments{NoEnvForced: true}},
	} {
		var adjusted Adjustments
		if got, err := c.limits.apply(c.given, inherited, &adjusted); err != nil || got != c.want || adjusted != c.adjusted {
			t.Errorf("%s: got %+v, %+v, %v", name, got, adjusted, err)
		}
	}
	if _, err := (Limits{AllowedSizes: []string{"small"}}).apply(options{}, inherited, &Adjustments{}); failure.OutcomeOf(err) != failure.NotDone {
		t.Errorf("an inherited size that is not allowed gave %v", err)
	}
}

func TestProcAddresses(t *testing.T) {
	for text, want := range map[string]string{
		"0100007F": "127.0.0.1", "00000000": "0.0.0.0", "00000000000000000000000001000000": "::1", "0000000000000000FFFF00000100007F": "127.0.0.1",
	} {
		var got procAddress
		if err := got.UnmarshalText([]byte(text)); err != nil || got.ip.String() != want {
			t.Errorf("%s is %s (%v), want %s", text, got.ip, err, want)
		}
	}
	if new(procAddress).UnmarshalText([]byte("0100")) == nil {
		t.Error("took half an address")
	}
}
