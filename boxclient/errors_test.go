package boxclient

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func errorShapes() map[string]Error {
	return map[string]Error{
		`{"code":"sandbox_starting","message":"m","requestId":"req_1","error":{"code":"x"}}`: {Status: 409, Code: "starting", Message: "m", RequestID: "req_1"},
		`{"error":{"code":"box_stopping","message":"m"}}`:                                    {Status: 409, Code: "stopping", Message: "m"},
		`{"error":"api_key_expired","message":"m"}`:                                          {Status: 403, Code: "api_key_expired", Message: "m"},
		`{"error":"Internal Server Error","message":"m"}`:                                    {Status: 500, Message: "m", Uncertain: true},
		`<html>Bad gateway</html>`:                                                           {Status: 502, Message: "Bad Gateway", Uncertain: true},
		`{"code":"sandbox_direct_failed","message":"box_restoring"}`:                         {Status: 502, Code: "direct_failed", Message: "box_restoring"},
		`{"code":"IP_RATE_LIMIT_EXCEEDED","message":"m","retryAfter":7}`:                     {Status: 429, Code: "ip_rate_limit_exceeded", Message: "m", RetryAfter: 7 * time.Second},
		`{"code":"rate_limited","message":"m","error":{"details":{"retryAfterSeconds":90}}}`: {Status: 429, Code: "rate_limited", Message: "m", RetryAfter: 90 * time.Second},
		`{"code":"idempotency_in_progress","message":"m","status":"odd"}`:                    {Status: 409, Code: "idempotency_in_progress", Message: "m", Uncertain: true},
	}
}

func TestDecodeError(t *testing.T) {
	for body, want := range errorShapes() {
		if diff := cmp.Diff(want, *decodeError(want.Status, nil, []byte(body)), cmpopts.IgnoreUnexported(Error{})); diff != "" {
			t.Errorf("%s\n%s", body, diff)
		}
	}
	header := http.Header{"Retry-After": {"30"}}
	for body, want := range map[string]time.Duration{"": 30 * time.Second, `{"retryAfter":5}`: 5 * time.Second} {
		if got := decodeError(429, header, []byte(body)).RetryAfter; got != want {
			t.Errorf("with a header and %q, the wait is %s, want %s", body, got, want)
		}
	}
}

func FuzzDecodeError(f *testing.F) {
	for body, want := range errorShapes() {
		f.Add(want.Status, "1", body)
	}
	f.Add(429, "-9", `{"retryAfter":1e308}`)
	f.Fuzz(func(t *testing.T, status int, retryAfter, body string) {
		err := decodeError(status, http.Header{"Retry-After": {retryAfter}}, []byte(body))
		if err.Status != status || err.RetryAfter < 0 || err.RetryAfter > maxRetryAfter || err.Code != strings.ToLower(err.Code) || (err.Starting() && err.Uncertain) {
			t.Errorf("got %#v", err)
		}
	})
}
