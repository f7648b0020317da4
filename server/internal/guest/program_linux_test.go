package guest_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox/fakeboxtest"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
)

func newShell(t *testing.T) (guest.Shell, *fakebox.Server) {
	t.Helper()
	fake := fakeboxtest.Start(t, fakebox.Options{APIKey: "test-key"})
	api, err := boxclient.New(boxclient.Config{APIKey: "test-key", BaseURL: fake.BoatURL()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(api.Close)
	box, err := api.Create(t.Context(), boxclient.CreateRequest{})
	if err != nil {
		t.Fatal(err)
	}
	return guest.Shell{API: api, BoxID: box.ID}, fake
}

type echo struct {
	Out struct {
		Data []byte `sh:"data"`
	} `sh:"out"`
}

func TestArgumentsStayText(t *testing.T) {
	shell, _ := newShell(t)
	type item struct {
		Name string `sh:"name"`
	}
	type args struct {
		Text  string        `sh:"text"`
		Items []item        `sh:"item"`
		Wait  time.Duration `sh:"wait"`
		Flag  bool          `sh:"flag"`
	}
	var everyByte []byte
	for b := range 255 {
		everyByte = append(everyByte, byte(b+1))
	}
	const hostile = "'$(touch x)\\x41\"\n"
	program := guest.Program[args, echo]{Parts: []string{`emit out "data=$(printf '%s|' "$text" "${item_name[@]}" "$wait" "$flag" | base64 -w0)"; finish`}}
	reply, err := program.Run(t.Context(), shell, args{string(everyByte), []item{{hostile}, {""}}, 2 * time.Second, true})
	if want := string(everyByte) + "|" + hostile + "||2000|1|"; err != nil || string(reply.Answer.Out.Data) != want {
		t.Errorf("got %q, %v", reply.Answer.Out.Data, err)
	}
	if _, err := program.Run(t.Context(), shell, args{Text: strings.Repeat("x", 200_000)}); !errors.Is(err, guest.ErrTooLong) {
		t.Errorf("arguments that are too long gave %v", err)
	}
}

func TestALineThatComesAsTheTimeEndsIsHeardWhole(t *testing.T) {
	shell, _ := newShell(t)
	program := guest.Program[struct{}, echo]{Parts: []string{`open_pipe pipe
		for ((i = 0; i < 500; i++)); do
			printf 'a line\nthe next\n' >&"$pipe"
			printf -v brief 0.%06d $((i % 50 + 1))
			for _ in 1 2; do
				for limit in "$brief" 1; do hear "$pipe" "$limit" && all+="$heard|" && break; done
			done
			[[ $all == *'a line|the next|' ]] || break
		done
		emit out "data=$(printf %s "$all" | base64 -w0)"; finish`}}
	reply, err := program.Run(t.Context(), shell, struct{}{})
	if got := string(reply.Answer.Out.Data); err != nil || got != strings.Repeat("a line|the next|", 500) {
		t.Errorf("heard %d bytes that end in %q, %v", len(got), got[max(0, len(got)-40):], err)
	}
}

func TestOutcomes(t *testing.T) {
	shell, fake := newShell(t)
	for _, c := range []struct {
		source           string
		readOnly, resent bool
		want             failure.Outcome
	}{
		{source: "refuse no", want: failure.NotDone},
		{source: "refuse no", resent: true, want: failure.Unknown},
		{source: "exit", want: failure.Unknown},
		{source: "emit out; finish", want: failure.Unknown},
		{source: "exit", readOnly: true, want: failure.NotDone},
	} {
		if c.resent {
			if err := fake.Inject(fakebox.Fault{Kind: fakebox.FaultLoseReply, Route: "command"}); err != nil {
				t.Fatal(err)
			}
		}
		_, err := guest.Program[struct{}, echo]{Parts: []string{c.source}, ReadOnly: c.readOnly}.Run(t.Context(), shell, struct{}{})
		if err == nil || failure.OutcomeOf(err) != c.want {
			t.Errorf("%+v gave %v, of outcome %d", c, err, failure.OutcomeOf(err))
		}
	}
}

func TestPayloadsArriveWhole(t *testing.T) {
	shell, fake := newShell(t)
	program := guest.Program[struct{}, echo]{Parts: []string{`receive got || refuse "$problem"; emit out "data=$(base64 -w0 got)"; finish`}}
	for _, payload := range []guest.Payload{
		{}, {Data: []byte("a\x00%s\\c\xff\n")}, {Data: []byte("short"), ByFileAPI: true}, {Data: []byte(strings.Repeat("\x00語", 50_000))},
	} {
		reply, err := program.RunWith(t.Context(), shell, struct{}{}, payload)
		if err != nil || string(reply.Answer.Out.Data) != string(payload.Data) {
			t.Errorf("%d bytes came back as %d: %v", len(payload.Data), len(reply.Answer.Out.Data), err)
		}
	}

	if err := fake.Inject(fakebox.Fault{Kind: fakebox.FaultError, Route: "writeFile", Status: 403, Code: "forbidden", Count: -1}); err != nil {
		t.Fatal(err)
	}
	if reply, err := program.RunWith(t.Context(), shell, struct{}{}, guest.Payload{Data: []byte("a"), ByFileAPI: true}); err != nil || string(reply.Answer.Out.Data) != "a" {
		t.Errorf("without the file API, got %q, %v", reply.Answer.Out.Data, err)
	}
	if _, err := program.RunWith(t.Context(), shell, struct{}{}, guest.Payload{Data: []byte("a"), Secret: true}); !guest.Refused(err, guest.NoPayload) {
		t.Errorf("a secret must not go through the shell, and gave %v", err)
	}
}
