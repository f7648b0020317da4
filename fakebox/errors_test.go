package fakebox_test

import (
	"errors"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox"
)

func TestAnErrorRepeatsItselfAndMayBeOnlyItsCode(t *testing.T) {
	t.Parallel()
	inBothDialects(t, fakebox.Options{}, func(c client) {
		a := c.do("GET /¶/bx_23456789", "").want(404, "ok=false", "type=§.error", "status=404", "code=not_found", "message=not_found",
			"error.code=not_found", "error.status=404", `error.details={"error":"not_found"}`)
		equal(c.t, "the content type", a.header.Get("Content-Type"), "application/json;charset=utf-8")
		equal(c.t, "a well-formed request id", regexp.MustCompile(`^req_[0-9a-f]{32}$`).MatchString(a.at("requestId")), true)
		for _, key := range []string{"", "Bearer wrong", c.APIKey()} {
			c.do("GET /me", "", "Authorization", key).want(401, "message=unauthorized")
			c.do("POST /_fakebox/reset", "", "Authorization", key).want(401)
		}
		c.visit(c.URL() + "/healthz").want(200)
	})
}

func TestTheLegacyBaseIsDeprecatedAndHasOnlyItsOwnRoutes(t *testing.T) {
	t.Parallel()
	c := start(t, fakebox.Options{})
	b, old := c.create(`{"labels":{"a":"b"}}`), c.asLegacy()
	a := old.do("GET /boxes/"+b.id, "").want(200, "type=box.info", "box.id="+b.id, "box.labels=absent", "sandbox=absent")
	equal(t, "Sunset", a.header.Get("Sunset"), "Sat, 31 Oct 2026 23:59:59 GMT")
	equal(t, "Deprecation", a.header.Get("Deprecation"), "@1789430400")
	equal(t, "Boat's Sunset", b.get().header.Get("Sunset"), "")
	for _, path := range []string{"/sandboxes", "/saved-snapshots", "/boxes/" + b.id + "/command-history"} {
		old.do("GET "+path, "").want(404)
	}
	c.do("GET /boxes", "").want(404)
	old.create(`{"name":"dropped"}`).get("box.name~Box 2")
	// Text that looks like a key to rename is left alone.
	box{old, b.id}.do("PUT /files", `{"path":"f","content":"{\"sandbox\":1,\"sandboxId\":2}"}`).want(200)
	box{old, b.id}.do("GET /files?path=f", "").want(200, `content={"sandbox":1,"sandboxId":2}`)
}

func TestOtherVendorRoutesSayTheyAreNotEmulated(t *testing.T) {
	t.Parallel()
	inBothDialects(t, fakebox.Options{}, func(c client) {
		b := c.create("")
		for _, line := range []string{b.line("POST /prompt"), b.line("GET /files/search"), b.line("DELETE /files"), "GET /secrets", "PUT /environments/base"} {
			c.do(line, "").want(501, "code=not_emulated", "message~is not emulated")
		}
		c.do("GET /nonsense", "").want(404)
	})
}

func TestBadRequestsAreRefusedBeforeTheStateIsCheckedAndChangeNothing(t *testing.T) {
	t.Parallel()
	c := start(t, fakebox.Options{})
	b := c.create("")
	b.stop()
	before := c.do("GET /¶", "").body
	for _, bad := range []struct{ line, body, code string }{
		{"POST /¶", `{`, "invalid_json"},
		{"POST /¶", `null`, "invalid_json"},
		{"POST /¶", `{} {}`, "invalid_json"},
		{"POST /¶", `{"size":"small"}`, "invalid_request"},
		{"POST /¶", `{"noEnv":"yes"}`, "invalid_request"},
		{"POST /¶", `{"type":"huge"}`, "invalid_type"},
		{"POST /¶", `{"ttlSeconds":0}`, "invalid_ttl"},
		{"POST /¶", `{"ttlSeconds":-1}`, "invalid_ttl"},
		{"POST /¶", `{"ttlSeconds":1.5}`, "invalid_ttl"},
		{"POST /¶", `{"env":{"BOAT_ID":"x"}}`, "invalid_env"},
		{"POST /¶", `{"env":{"A-B":"x"}}`, "invalid_env"},
		{"POST /¶", `{"environment":"other"}`, "unknown_environment"},
		{"POST /¶", `{"labels":{" ":"x"}}`, "invalid_labels"},
		{"POST /¶", `{"name":"` + strings.Repeat("é", 121) + `"}`, "invalid_name"},
		{"POST /¶", `{"setupScript":"` + strings.Repeat("x", 65537) + `"}`, "invalid_setup_script"},
		{"POST /¶", `{"count":2}`, "count_requires_from"},
		{"POST /¶", `{"visibility":"shared"}`, "not_org_sandbox"},
		{"POST /¶", `{"files":[{"path":"/etc/x","content":""}]}`, "invalid_files"},
		{"POST /¶", `{"hostedPorts":[{"port":22}]}`, "invalid_hosted_ports"},
		{"GET /¶?limit=201", "", "invalid_limit"},
		{"GET /¶?state=stopped", "", "invalid_state"},
		{"GET /¶?colour=red", "", "invalid_query"},
		{"GET /snapshots?limit=0", "", "invalid_limit"},
		{"GET /saved-snapshots?limit=1", "", "invalid_query"},
		{"POST /saved-snapshots", `{"sandboxId":"` + b.id + `","name":"latest"}`, "invalid_name"},
		{b.line("PATCH"), `{}`, "no_changes"},
		{b.line("PATCH"), `{"name":"kept?","subdomain":"a-8080"}`, "invalid_subdomain"},
		{b.line("POST /resume"), `{"ttlSeconds":"soon"}`, "invalid_ttl"},
		{b.line("POST /commands"), `{}`, "invalid_command"},
		{b.line("POST /commands"), `{"command":"true","timeoutSeconds":601}`, "invalid_timeout"},
		{b.line("POST /commands"), `{"command":"true","timeoutSeconds":"5"}`, "invalid_timeout"},
		{b.line("POST /commands"), `{"command":"true","cwd":"/tmp"}`, "invalid_cwd"},
		{b.line("GET /commands/x"), "", "invalid_process_id"},
		{b.line("GET /files?path=../other"), "", "invalid_path"},
		{b.line("GET /files?path=/home/user2"), "", "invalid_path"},
		{b.line("GET /files"), "", "invalid_path"},
		{b.line("PUT /files"), `{"path":"f"}`, "invalid_content"},
		{b.line("PUT /files"), `{"path":"f","content":"*","encoding":"base64"}`, "invalid_content"},
		{b.line("POST /host"), `{"port":65536}`, "invalid_port"},
		{b.line("GET /usage?since=yesterday"), "", "invalid_query"},
	} {
		c.do(bad.line, bad.body).want(400, "code="+bad.code, "type=sandbox.error")
	}
	c.do("POST /¶", strings.Repeat(" ", 32<<20+1)).want(413, "code=request_too_large")
	equal(t, "the list", c.do("GET /¶", "").body, before)
	equal(t, "the starts", c.Starts(), 1)
}

func TestOneCodeHasTwoStatusesOnAStoppedBox(t *testing.T) {
	t.Parallel()
	inBothDialects(t, fakebox.Options{}, func(c client) {
		b := c.create("")
		b.stop()
		const code = "code=machine_not_running"
		b.command("true").want(409, code)
		b.do("PUT /files", `{"path":"f","content":""}`).want(409, code)
		b.do("POST /desktop", "").want(400, code)
		b.do("POST /host", `{"port":80}`).want(400, code)
	})
}

func TestBadOptionsAreNamed(t *testing.T) {
	t.Parallel()
	for field, o := range map[string]fakebox.Options{
		"Addr": {Addr: "8080"}, "APIKey": {Addr: ":0"}, "PublicURL": {PublicURL: "localhost/x"}, "Sandbox": {Sandbox: "none"},
		"Network": {Network: "wifi"}, "Plan": {Plan: "gold"}, "Timing": {Timing: "slow"}, "DiskBytes": {DiskBytes: 1, Sandbox: fakebox.SandboxLandlock},
	} {
		_, err := fakebox.Start(t.Context(), o)
		if bad, ok := errors.AsType[*fakebox.OptionError](err); !ok || bad.Field != field {
			t.Errorf("%+v: got %v", o, err)
		}
	}
}

func TestTheDefaultKeyIsNoUseToAReboundPage(t *testing.T) {
	t.Parallel()
	c := start(t, fakebox.Options{})
	c.do("POST /¶", "", "Host", "evil.test:8080").want(403, "code=forbidden")
	c.do("POST /¶", "", "Host", "localhost:8080").want(202)
}

func TestTheDateHeaderFollowsTheClock(t *testing.T) {
	t.Parallel()
	c := start(t, fakebox.Options{})
	c.Advance(10 * day)
	if date, err := http.ParseTime(c.do("GET /me", "").header.Get("Date")); err != nil || time.Until(date) < 9*day {
		t.Errorf("the date is %s (%v)", date, err)
	}
}

func TestNoUserAgentIsBlocked(t *testing.T) {
	t.Parallel()
	c := start(t, fakebox.Options{})
	for _, agent := range []string{"", "Python-urllib/3.12", "curl/8"} {
		c.do("GET /me", "", "User-Agent", agent).want(200)
	}
}

func TestAProxyCanAnswer524WithNoJSON(t *testing.T) {
	t.Parallel()
	c := start(t, fakebox.Options{})
	c.inject(fakebox.Fault{Kind: fakebox.FaultProxyHTML, Status: 524})
	if a := c.do("GET /me", ""); a.status != 524 || !strings.Contains(a.body, "<html") {
		t.Errorf("got %d %s", a.status, a.body)
	}
}
