package failure

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/redact"
)

const key = "box_0123456789abcdef"

func TestExplain(t *testing.T) {
	plain := errors.New("it broke")
	refused := &boxclient.Error{Status: 409, Code: "stopping", RequestID: "req_1"}
	lost := &boxclient.Error{Status: 502, Uncertain: true}
	const unknown = "It may have taken effect: check before you repeat it."
	for name, c := range map[string]struct {
		err      error
		readOnly bool
		want     string
	}{
		"an unmarked error":     {err: plain, want: "it broke. " + unknown},
		"the zero outcome":      {err: &Error{Err: plain}, want: "it broke. " + unknown},
		"an unmarked API error": {err: From(refused).WithCause("no"), want: "no. " + unknown + " [API 409 stopping req_1]"},
		"a refused write":       {err: From(FromAPI(refused)).WithCause("no").WithNext(TryAgain), want: "no. Nothing was changed. " + TryAgain + " [API 409 stopping req_1]"},
		"a lost write":          {err: From(FromAPI(lost)).WithCause("lost").WithNext(TryAgain), want: "lost. " + unknown + " [API 502]"},
		"a read before a write": {err: Mark(NotDone, IfUnknown(plain, "It may be written.")), want: "it broke. Nothing was changed."},
		"a commit that stopped": {err: IfUnknown(New(PartlyDone, "full").WithEffect("a was changed."), "Any may be."), want: "full. a was changed."},
		"a wrapped refusal":     {err: fmt.Errorf("edits[1]: %w", Refuse("bad").WithNext("Mend it.")), want: "edits[1]: bad. Nothing was changed. Mend it."},
		"work that was done":    {err: New(Done, "no answer"), want: "no answer. It took effect all the same, so do not repeat it."},
		"a read-only call":      {err: From(plain).WithNext(TryAgain), readOnly: true, want: "it broke. " + TryAgain},
		"a secret":              {err: Refuse("no %s", key), want: "no [redacted]**********. A secret was redacted here. Nothing was changed."},
	} {
		if got := Explain(Call{Name: "tool", ReadOnly: c.readOnly}, c.err, redact.New(key)); got != "tool failed: "+c.want {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestALongCauseLeavesRoomForTheOutcome(t *testing.T) {
	got := Explain(Call{Name: "tool"}, Refuse("%s", strings.Repeat("語", 5000)).WithNext("Send less."), redact.New())
	if utf8.RuneCountInString(got) > MaxChars || !strings.HasSuffix(got, "… Nothing was changed. Send less.") {
		t.Errorf("got %q", got)
	}
}

func TestTypesAndWordsSurviveMarking(t *testing.T) {
	err := Mark(NotDone, From(&boxclient.Error{Status: 404, Code: "not_found"}).WithCause("no such snapshot"))
	if APICode(err) != "not_found" || APIStatus(err) != 404 || !Reworded(err) || err.Error() != "no such snapshot" {
		t.Errorf("got %#v", err)
	}
	if Reworded(Refuse("plain")) || Mark(Done, nil) != nil || FromAPI(nil) != nil || IfUnknown(nil, "x") != nil {
		t.Error("something came of nothing")
	}
}
