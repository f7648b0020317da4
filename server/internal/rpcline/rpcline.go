// Package rpcline reads JSON-RPC requests, one a line, so that a bad line costs only itself.
package rpcline

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// Line is a request, a notification, or a line with a Problem.
type Line struct {
	ID      json.RawMessage // a string or number as it was written; nil if there is none to answer to
	Method  string
	Params  json.RawMessage
	Problem string // quotes nothing from the line
}

// Read returns the next line that is not blank. It keeps no more than limit bytes of it in memory.
func Read(reader *bufio.Reader, limit int) (Line, error) {
	var data []byte
	var oversized *idFinder
	for {
		piece, err := reader.ReadSlice('\n')
		if oversized == nil && len(data)+len(piece) > limit+len("\r\n") {
			oversized = &idFinder{}
			oversized.scan(data)
			data = nil
		}
		if oversized != nil {
			oversized.scan(piece)
		} else {
			data = append(data, piece...)
		}

		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case err != nil && !errors.Is(err, io.EOF):
			return Line{}, err
		case oversized != nil:
			return Line{ID: oversized.id, Problem: fmt.Sprintf("the message is over %d bytes; send less at once", limit)}, nil
		}
		// PowerShell puts a byte order mark before what it pipes.
		if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF"))); len(data) > 0 {
			return parse(data), nil
		}
		if err != nil {
			return Line{}, err
		}
	}
}

func parse(data []byte) Line {
	var members map[string]json.RawMessage
	if json.Unmarshal(data, &members) != nil {
		var finder idFinder
		finder.scan(data)
		return Line{ID: finder.id, Problem: "the message is not one valid JSON object, or is nested too deeply"}
	}
	line := Line{ID: usableID(members["id"]), Params: members["params"]}
	var version string
	switch {
	case members["method"] == nil && (members["result"] != nil || members["error"] != nil):
		return Line{Problem: "the message is a response, and the server sends no requests"}
	case json.Unmarshal(members["jsonrpc"], &version) != nil || version != "2.0":
		line.Problem = `the message must have "jsonrpc":"2.0"`
	case json.Unmarshal(members["method"], &line.Method) != nil || line.Method == "":
		line.Problem = "the message must have a method"
	case line.ID == nil && members["id"] != nil && string(members["id"]) != "null":
		line.Problem = "the id must be a string or a number"
	}
	return line
}

func usableID(raw []byte) json.RawMessage {
	raw = bytes.TrimSpace(raw)
	if !json.Valid(raw) || (raw[0] != '"' && raw[0] != '-' && (raw[0] < '0' || raw[0] > '9')) {
		return nil
	}
	return raw
}
