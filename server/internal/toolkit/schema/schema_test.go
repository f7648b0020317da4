package schema_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/toolkit/schema"
)

type item struct {
	Path string `json:"path" arg:"required"`
}

type arguments struct {
	Name  string `json:"name" arg:"required" min:"1" max:"3"`
	Size  string `json:"size" enum:"small,large" default:"small"`
	ID    string `json:"id" pattern:"^bx_[0-9]+$" like:"an id such as bx_1"`
	Limit int    `json:"limit" min:"1" max:"9" default:"5"`
	Wait  *int   `json:"wait" default:"30"`
	Force bool   `json:"force"`
	Items []item `json:"items" max:"2"`
}

func decode(text string) (got arguments, unknown []string, err error) {
	unknown, err = schema.Arguments[arguments]().Decode(json.RawMessage(text), &got)
	return got, unknown, err
}

func TestDecodeFillsInDefaults(t *testing.T) {
	for text, want := range map[string]arguments{
		`{"name":"語語語"}`:                                    {Name: "語語語", Size: "small", Limit: 5},
		`{"name":"a","size":null,"limit":null,"wait":null}`: {Name: "a", Size: "small", Limit: 5},
		`{"name":"a","size":"large","id":"bx_7","limit":9.0,"wait":0,"force":true,"items":[{"path":"p"}]}`: {
			Name: "a", Size: "large", ID: "bx_7", Limit: 9, Wait: new(0), Force: true, Items: []item{{"p"}},
		},
	} {
		got, unknown, err := decode(text)
		if diff := cmp.Diff(want, got); diff != "" || unknown != nil || err != nil {
			t.Errorf("%s: unknown %q, error %v\n%s", text, unknown, err, diff)
		}
	}
}

func TestDecodeNamesUnknownArguments(t *testing.T) {
	_, unknown, err := decode(`{"name":"a","z":1,"b":2,"items":[{"path":"p","mode":3}]}`)
	if diff := cmp.Diff([]string{"items[0].mode", "b", "z"}, unknown); diff != "" || err != nil {
		t.Errorf("error %v\n%s", err, diff)
	}
}

func TestErrorsSayWhatIsAcceptedAndQuoteNoValue(t *testing.T) {
	for text, want := range map[string]string{
		``:                                "name is required: a string of 1 to 3 characters",
		`["secret"]`:                      "the arguments must be a JSON object",
		`{"name":"secret"}`:               "name must be a string of 1 to 3 characters, and it has 6",
		`{"name":"a","size":"secret"}`:    "size must be one of small, large",
		`{"name":"a","id":"secret"}`:      "id must be an id such as bx_1",
		`{"name":"a","limit":10}`:         "limit must be a whole number of 1 to 9",
		`{"name":"a","limit":1.5}`:        "limit must be a whole number of 1 to 9",
		`{"name":"a","wait":1e30}`:        "wait must be a whole number",
		`{"name":"a","force":"secret"}`:   "force must be true or false",
		`{"name":"a","items":[{},{},{}]}`: "items must be a list of at most 2 items",
		`{"name":"a","items":[7]}`:        "items[0] must be an object",
		`{"name":"a","items":[{}]}`:       "items[0].path is required: a string",
	} {
		if _, _, err := decode(text); err == nil || err.Error() != want {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}

func TestANullableFieldTellsNullFromAbsent(t *testing.T) {
	type lease struct {
		TTL *int `json:"ttl" arg:"nullable"`
	}
	for text, want := range map[string]*int{`{}`: new(60), `{"ttl":null}`: nil, `{"ttl":5}`: new(5)} {
		got := lease{TTL: new(60)}
		_, err := schema.Arguments[lease]().Decode(json.RawMessage(text), &got)
		if diff := cmp.Diff(want, got.TTL); diff != "" || err != nil {
			t.Errorf("%s: error %v\n%s", text, err, diff)
		}
	}
}

func TestPublishedSchemas(t *testing.T) {
	type page struct {
		Sort  string `json:"sort" enum:"up,down" default:"up" doc:"The order."`
		Limit int    `json:"limit" arg:"required" min:"1"`
	}
	type result struct {
		At   time.Time `json:"at"`
		Code *int      `json:"code"`
		Tags []string  `json:"tags,omitempty"`
	}
	for want, s := range map[string]*schema.Schema{
		`{"type":"object","properties":{}}`: schema.Arguments[struct{}](),
		`{"type":"object","properties":{"sort":{"type":"string","description":"The order.","default":"up","enum":["up","down"]},` +
			`"limit":{"type":"integer","minimum":1}},"required":["limit"]}`: schema.Arguments[page](),
		`{"type":"object","properties":{"at":{"type":"string"},"code":{"anyOf":[{"type":"integer"},{"type":"null"}]},` +
			`"tags":{"type":"array","items":{"type":"string"}}},"required":["at","code"]}`: schema.Result[result](),
	} {
		if got, err := json.Marshal(s); string(got) != want || err != nil {
			t.Errorf("error %v\n got %s\nwant %s", err, got, want)
		}
	}
}
