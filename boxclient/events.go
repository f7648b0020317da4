package boxclient

import (
	"cmp"
	"context"
	"time"
)

// Event is something that the vendor's own agent did in a box. Commands, starts and stops make none.
type Event struct {
	ID     string
	Type   string
	Time   time.Time
	Status string // of a prompt
	Text   string // the prompt, response or message
}

// EventList is one page of events.
type EventList struct {
	Events     []Event
	NextCursor string // empty on the last page
}

// Events returns a page of a box's events. Types is a comma-separated filter, or empty for all.
// GET /sandboxes/{id}/events.
func (c *Client) Events(ctx context.Context, id, types string, page Page) (EventList, error) {
	var a struct {
		envelope
		PageInfo pageInfo `json:"pageInfo"`
		Events   []struct {
			ID        string `json:"id"`
			Type      string `json:"type"`
			Timestamp int64  `json:"timestamp"`
			Data      struct {
				Status  string `json:"status"`
				Prompt  string `json:"prompt"`
				Content string `json:"content"`
				Message string `json:"message"`
			} `json:"data"`
		} `json:"events"`
	}
	if err := c.do(ctx, get(c.boxPath(id, "/events"), page.query("type", types)), &a); err != nil {
		return EventList{}, err
	}
	list := EventList{NextCursor: a.PageInfo.next()}
	for _, e := range a.Events {
		event := Event{ID: e.ID, Type: e.Type, Status: e.Data.Status, Text: cmp.Or(e.Data.Prompt, e.Data.Content, e.Data.Message)}
		if e.Timestamp != 0 {
			event.Time = time.UnixMilli(e.Timestamp).UTC()
		}
		list.Events = append(list.Events, event)
	}
	return list, nil
}
