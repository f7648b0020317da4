package tools

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
)

// diagnoseAPI words the API's errors afresh, since many of its messages only repeat the code.
func (d *Deps) diagnoseAPI(box string, err *boxclient.Error) (cause, next string) {
	if err.Starting() {
		return box + " is still starting or restoring its disk", "Call again; the call waits for it."
	}
	switch err.Code {
	case "machine_not_running", "not_ready":
		return box + " is stopped, or not yet running", "Call box_resume: it waits for a box that is starting, and starts a stopped one, which bills."
	case "desktop_not_ready":
		return box + " is still starting", "Call box_get with wait_seconds, then call again."
	case "stopping":
		return box + " is stopping", "Call box_resume once it is needed again; that waits for the stop."
	case "not_found":
		return box + " does not exist in this account, or was deleted", "Call box_list to see the boxes."
	case "snapshot_not_found":
		return "there is no such saved snapshot", "Call box_snapshot_list to see them."
	case "named_snapshot_limit":
		return "the account has as many saved snapshots as it may", "Call box_snapshot_list, and ask the user which one to overwrite with replace."
	case "trial_saved_snapshots_not_allowed":
		return "a trial account cannot save snapshots", "Call box_fork for a copy. A stopped box keeps its disk for a time, unless its keeps_disk is false."
	case "snapshot_data_expired":
		return "the disk of " + box + " has expired, and was deleted", "Call box_create for a new box."
	case "snapshots_disabled", "snapshots_off_for_account":
		return "snapshots are off for " + box + ", so its disk cannot be copied or saved, and a stop erases it",
			"Push or download its files if it still runs; call box_create for a new box. The user can turn snapshots on in the vendor's dashboard."
	case "private", "owner_only":
		return box + " is a teammate's private box, or only its owner may do this", "Call box_list, and use a box whose owned is true."
	case "machine_provider_required":
		return "this API does not offer that size", "Call again with a smaller size."
	case "trial_auto_stop_required":
		return "a trial account must auto-stop within two hours", "Call again with ttl_seconds of 7200 or less."
	case "trial_machine_class_not_allowed", "machine_class_plan_required":
		return "the account's plan does not include that size", `Call again with size "default" or "small".`
	case "limit_reached", "member_limit_reached", "trial_limit":
		return "the account is running as many boxes as its plan allows", "Call box_account to see them, and reuse one or stop one with box_stop."
	case "rate_limited", "daily_limit_reached":
		return "the account has used up its starts for now (" + d.quote(err.Message) + ")", "Use a box that is running, or try again " + after(err.RetryAfter) + "."
	case "trial_compute_limit_reached":
		return "the trial's hours are spent", "Tell the user; only a paid plan can start more boxes."
	case "idempotency_key_reused":
		return "this request_key was already used with other arguments", "Repeat the first call exactly to get its box, or use a new key for a new box."
	case "idempotency_in_progress":
		return "the first request with this key is still being carried out", ""
	case "api_key_expired":
		return "the API key has expired", "Ask the user to put a new key in BOX_API_KEY and restart the server, or to run `chatgpt-box-mcp connect --reconfigure`."
	case "api_key_action_forbidden":
		return "the API key's scopes do not allow this (" + d.quote(err.Message) + ")", "Ask the user for a key with that scope; tools that use the box's shell need exec."
	}
	return d.diagnoseStatus(err)
}

func (d *Deps) diagnoseStatus(err *boxclient.Error) (cause, next string) {
	const checkURL = "If this goes on, the user should run `chatgpt-box-mcp doctor`."
	said := d.quote(err.Message)
	switch status := err.Status; {
	case errors.Is(err, context.DeadlineExceeded):
		return "the Box API did not answer in time", failure.TryAgain
	case errors.Is(err, context.Canceled):
		return "the call was cancelled, or the server is shutting down", failure.TryAgain
	case status == 0:
		return "no usable answer came from the Box API (" + d.quote(strings.TrimPrefix(err.Error(), "box API: ")) + "). " + checkURL, failure.TryAgain
	case status == http.StatusUnauthorized:
		return "the Box API rejected the API key", "Ask the user to check BOX_API_KEY and restart the server, or to run `chatgpt-box-mcp connect --reconfigure`. Never ask for the key itself."
	case status == http.StatusPaymentRequired:
		return "the account needs a plan or funds (" + said + ")", "Ask the user to check billing in the vendor's dashboard, or BOX_ORG if an organization pays. Do not retry."
	case status == http.StatusForbidden:
		return "the account or key may not do this (" + said + ")", "Tell the user; repeating the call will not help."
	case status == http.StatusTooManyRequests || err.RetryAfter > 0:
		return "the Box API is busy (" + said + ")", "Try again " + after(err.RetryAfter) + "."
	case status >= http.StatusInternalServerError:
		return "the Box API failed (" + said + ")", failure.TryAgain
	case err.Code == "":
		return "the answer did not come from the Box API (" + said + ")", "Ask the user to check BOX_API_BASE_URL with `chatgpt-box-mcp doctor`."
	case status == http.StatusConflict:
		return "the Box API refused: " + said, "Call box_get to see the box's state."
	}
	return "the Box API refused: " + said, "Correct the call before you repeat it."
}

func after(wait time.Duration) string {
	if wait <= 0 {
		return "later"
	}
	return fmt.Sprintf("in %s", max(wait.Round(time.Second), time.Second))
}
