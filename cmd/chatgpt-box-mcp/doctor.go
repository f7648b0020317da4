package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
)

const doctorTimeout = 20 * time.Second

// report prints one line a check.
type report struct {
	out    io.Writer
	failed bool
}

func (r *report) line(verdict, check, format string, args ...any) {
	r.failed = r.failed || verdict == "FAIL"
	fmt.Fprintf(r.out, "%-4s  %-8s  %s\n", verdict, check, fmt.Sprintf(format, args...))
}

func (r *report) skip(checks ...string) {
	for _, check := range checks {
		r.line("skip", check, "not checked, because of the failure above")
	}
}

// doctor only reads: it lists at most one box.
func doctor(ctx context.Context, s settings, settingsErr error, out io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, doctorTimeout)
	defer cancel()
	r := &report{out: out}
	switch {
	case settingsErr != nil:
		r.line("FAIL", "settings", "%v", settingsErr)
		r.skip("api", "dialect", "key")
		return errReported
	case len(s.unknown) > 0:
		r.line("FAIL", "settings", "%s is not a setting and has no effect: correct it from --help", strings.Join(s.unknown, ", "))
	default:
		r.line("ok", "settings", "valid; the transport is %s", s.Transport)
	}
	if err := checkAPI(ctx, s.boxConfig(), r); err != nil {
		return err
	}
	if r.failed {
		return errReported
	}
	return nil
}

func checkAPI(ctx context.Context, config boxclient.Config, r *report) error {
	hasKey := config.APIKey != ""
	if !hasKey {
		config.APIKey = "none" // a refusal still shows that the API answers
	}
	api, err := boxclient.New(config)
	if err != nil {
		return err
	}
	defer api.Close()
	_, err = api.List(ctx, "", boxclient.Page{Limit: 1})
	failure, _ := errors.AsType[*boxclient.Error](err)
	if failure == nil {
		failure = &boxclient.Error{Status: http.StatusOK}
	}

	switch status := failure.Status; {
	case status == 0:
		r.line("FAIL", "api", "no usable answer from %s (%v): check BOX_API_BASE_URL and the network", api.BaseURL(), errors.Unwrap(failure))
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests:
		r.line("FAIL", "api", "%s answered HTTP %d: try again later", api.BaseURL(), status)
	default:
		r.line("ok", "api", "%s answers", api.BaseURL())
		checkDialectAndKey(api.Dialect(), hasKey, failure, r)
		return nil
	}
	r.skip("dialect", "key")
	return nil
}

func checkDialectAndKey(dialect boxclient.Dialect, hasKey bool, failure *boxclient.Error, r *report) {
	switch failure.Status {
	case http.StatusOK, http.StatusPaymentRequired, http.StatusForbidden:
		if dialect == boxclient.DialectBox {
			r.line("ok", "dialect", "box, which is past its announced sunset; unset BOX_API_BASE_URL to use boat")
		} else {
			r.line("ok", "dialect", "%s", dialect)
		}
	case http.StatusUnauthorized:
		r.line("skip", "dialect", "%s; it cannot be confirmed without a key that works", dialect)
	default:
		r.line("FAIL", "dialect", "this URL does not list boxes in the %s dialect (HTTP %d): unset BOX_API_DIALECT, and end BOX_API_BASE_URL in /api/v1, or /api/box/v1 for the legacy API",
			dialect, failure.Status)
		r.skip("key")
		return
	}

	switch {
	case !hasKey:
		r.line("FAIL", "key", "not set: create one in the vendor's dashboard, and set BOX_API_KEY")
	case failure.Status == http.StatusOK:
		r.line("ok", "key", "accepted")
	case failure.Status == http.StatusUnauthorized || failure.Code == "api_key_expired":
		r.line("FAIL", "key", "rejected or expired: create a new one in the vendor's dashboard, and set BOX_API_KEY")
	case failure.Status == http.StatusPaymentRequired:
		r.line("FAIL", "key", "the account has no plan or funds: see to billing, or set BOX_ORG to the wallet that pays")
	default:
		r.line("FAIL", "key", "may not list boxes: give it the full-sandbox scopes, and check BOX_ORG")
	}
}
