package rpcline

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
)

func read(t *testing.T, input string, limit int) []Line {
	t.Helper()
	reader := bufio.NewReaderSize(strings.NewReader(input), 16)
	var lines []Line
	for {
		line, err := Read(reader, limit, func(int) error { return nil })
		if errors.Is(err, io.EOF) {
			return lines
		}
		if err != nil {
			t.Fatal(err)
		}
		lines = append(lines, line)
	}
}

func oversizedIDs() map[string]string {
	return map[string]string{
		`{"id":1,"method":"a"}`:                        "1",
		`{"params":{"id":1,"a":["}"]} , "id" : "x,}"}`: `"x,}"`,
		`{"a":"\",\"id\":1,\\","id":-2.5}`:             "-2.5",
		`{"id":3,"params":{"cut off`:                   "3",
		`{"id":null,"method":"a"}`:                     "",
		`[{"id":1},{"id":2}]`:                          "",
	}
}

func TestFindsTheIDOfAnOversizedLine(t *testing.T) {
	for input, want := range oversizedIDs() {
		if lines := read(t, input, 4); len(lines) != 1 || string(lines[0].ID) != want || lines[0].Problem == "" {
			t.Errorf("%s gave %+v, want id %s", input, lines, want)
		}
	}
}

func TestArgumentsStandApart(t *testing.T) {
	const meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"v"}`
	line := Parse([]byte(`{"params":{"name":"a", "arguments":{"b":1}, ` + meta + `},"jsonrpc":"2.0","method":"tools/call"}`))
	if string(line.Params) != `{"name":"a",`+meta+`}` || string(line.Arguments) != `{"b":1}` || line.Version != "v" || line.Problem != "" {
		t.Errorf("got %+v", line)
	}
}

func FuzzRead(f *testing.F) {
	for input := range oversizedIDs() {
		f.Add(input)
	}
	f.Add(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a"}} ` + "\r\n\n{}")
	f.Fuzz(func(t *testing.T, input string) {
		for _, limit := range []int{60, 1 << 20} {
			lines := read(t, input+"\n"+`{"jsonrpc":"2.0","id":"last","method":"ping"}`, limit)
			for _, line := range lines {
				var id any
				if line.ID != nil && (!json.Valid(line.ID) || bytes.ContainsAny(line.ID, "\n\r") || (json.Unmarshal(line.ID, &id) == nil && id == nil)) {
					t.Errorf("cannot answer to id %q", line.ID)
				}
				if line.Problem == "" && line.Batch == nil && (line.Method == "" || (line.Params != nil && !json.Valid(line.Params))) {
					t.Errorf("let through %+v", line)
				}
			}
			if last := lines[len(lines)-1]; string(last.ID) != `"last"` || last.Problem != "" {
				t.Errorf("the next line was spoilt: %+v", last)
			}
		}
	})
}
