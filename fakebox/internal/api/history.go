package api

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox/internal/cloud"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox/internal/wire"
)

const maxSearchLength = 200

func commandHistory(c *call) (any, error) {
	limit := int(c.integer("limit", "invalid_limit", 20, 1, 100))
	mode, search := c.choice("mode", "", "sync", "stream", "detached", "process"), c.query.Get("q")
	c.require(len([]rune(search)) <= maxSearchLength, "invalid_query", "q has at most %d characters.", maxSearchLength)
	b, err := c.box()
	if err != nil {
		return nil, err
	}
	records, err := b.History()
	if err != nil {
		return nil, err
	}
	// The cursor is the id of the last command given. An unknown one gives the first page.
	last := slices.IndexFunc(records, func(r wire.CommandRecord) bool { return r.CommandID == c.query.Get("cursor") })
	records = slices.DeleteFunc(records[last+1:], func(r wire.CommandRecord) bool {
		return mode != "" && r.Mode != mode || !strings.Contains(r.Command, search)
	})
	var next wire.Text
	if size := c.pageSize(limit); len(records) > size {
		records, next = records[:size], wire.Text(records[size-1].CommandID)
	}
	return struct {
		wire.Envelope
		Commands   []wire.CommandRecord `json:"commands"`
		NextCursor wire.Text            `json:"nextCursor"`
	}{wire.OK("command.list"), records, next}, nil
}

func getCommand(c *call) (any, error) {
	b, err := c.box()
	if err != nil {
		return nil, err
	}
	record, _, err := b.Recorded(c.variable("command"), cloud.Stdout, cloud.Slice{})
	return struct {
		wire.Envelope
		Command wire.CommandRecord `json:"command"`
	}{wire.OK("command.info"), record}, err
}

func commandLogs(c *call) (any, error) {
	stream, encoding := cloud.Stdout, c.choice("encoding", "utf8", "base64")
	if c.choice("stream", "stdout", "stderr") == "stderr" {
		stream = cloud.Stderr
	}
	part := cloud.Slice{
		Offset: c.integer("offset", "invalid_query", 0, 0, maxOffset),
		Bytes:  c.integer("limit", "invalid_limit", maxLogPageBytes, 1, maxLogPageBytes),
	}
	b, err := c.box()
	if err != nil {
		return nil, err
	}
	record, log, err := b.Recorded(c.variable("command"), stream, part)
	running := record.Status == "running"
	data, next, more := logPage(log, part.Offset, running)
	if encoding == "base64" {
		data, next = base64.StdEncoding.EncodeToString(log.Data), part.Offset+int64(len(log.Data))
	}
	return struct {
		wire.Envelope
		CommandID  string `json:"commandId"`
		Stream     string `json:"stream"`
		Offset     int64  `json:"offset"`
		NextOffset int64  `json:"nextOffset"`
		Size       int64  `json:"size"`
		Encoding   string `json:"encoding"`
		Data       string `json:"data"`
		Done       bool   `json:"done"`
	}{wire.OK("command.logs"), record.CommandID, stream.String(), part.Offset, next, log.Total, encoding, data, !running && !more}, err
}
