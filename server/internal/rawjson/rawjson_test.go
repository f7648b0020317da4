package rawjson_test

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/rawjson"
)

func FuzzAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		``, `null`, `{}`, ` [ 1 , {"a":[]} , "b" ] `, `{"a":1,"a":"\u00e9\n","\u0062":{"c":[1,2]}}`, `{"a":1}x`, `{"a":1}{}`, `{"a"}`, `{"a":}`,
		`[1,]`, `[1}`, `{1:2}`, `["\ud83d\ude00","\ud83d","\ud83dx","\ude00\ud83d\n"]`, "[\"a\xffb\xe2\x82\"]",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var wantMembers map[string]json.RawMessage
		isObject := json.Unmarshal(data, &wantMembers) == nil && wantMembers != nil
		members := map[string]json.RawMessage{}
		if ok := rawjson.Members(data, func(name string, value json.RawMessage) { members[name] = value }); ok != isObject || ok && !cmp.Equal(members, wantMembers) {
			t.Errorf("as an object: %t, %q", ok, members)
		}

		whole, inner, wantInner := map[string]json.RawMessage{}, 0, map[string]json.RawMessage{}
		ok := rawjson.Nested(data, func(name string, value json.RawMessage) { whole[name] = value }, "b", func(string, json.RawMessage) { inner++ })
		_ = json.Unmarshal(wantMembers["b"], &wantInner) // it stays empty unless that is an object
		if ok != isObject || ok && (!cmp.Equal(whole, wantMembers) || inner < len(wantInner)) {
			t.Errorf("as a nested object: %t, %q, %d inside", ok, whole, inner)
		}

		var wantItems []json.RawMessage
		isArray := json.Unmarshal(data, &wantItems) == nil && wantItems != nil
		items := []json.RawMessage{}
		if ok := rawjson.Items(data, func(item json.RawMessage) { items = append(items, item) }); ok != isArray || ok && !cmp.Equal(items, wantItems) {
			t.Errorf("as an array: %t, %q", ok, items)
		}
		for _, item := range wantItems {
			var want string
			isString := json.Unmarshal(item, &want) == nil && string(item) != "null"
			if got, ok := rawjson.String(item); got != want || ok != isString {
				t.Errorf("%s as a string: %t, %q", item, ok, got)
			}
		}
	})
}
