package boxclient

import (
	"context"
	"io"
	"net/http"
)

// MeterAnswers makes the client call reserve, with the request's context, for the bytes of each answer that it takes
// into memory. reserve may wait, and its error fails the attempt. Call it before the client's first request.
func (c *Client) MeterAnswers(reserve func(ctx context.Context, bytes int) error) {
	c.http.Transport = meteredTransport{next: c.http.Transport, reserve: reserve}
}

type meteredTransport struct {
	next    http.RoundTripper
	reserve func(context.Context, int) error
}

func (t meteredTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	reserve := func(bytes int) error { return t.reserve(req.Context(), bytes) }
	if resp.ContentLength < 0 {
		resp.Body = meteredBody{ReadCloser: resp.Body, reserve: reserve}
	} else if err := reserve(int(min(resp.ContentLength, maxBodyBytes))); err != nil {
		resp.Body.Close()
		return nil, err
	}
	return resp, nil
}

func (t meteredTransport) CloseIdleConnections() {
	(&http.Client{Transport: t.next}).CloseIdleConnections()
}

type meteredBody struct {
	io.ReadCloser
	reserve func(int) error
}

func (b meteredBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if refused := b.reserve(n); refused != nil {
		return n, refused
	}
	return n, err
}
