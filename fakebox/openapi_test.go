package fakebox_test

import (
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/pb33f/libopenapi"
	validator "github.com/pb33f/libopenapi-validator"
	"github.com/pb33f/libopenapi-validator/config"
	"github.com/pb33f/libopenapi-validator/paths"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox"
)

func TestEveryOperationMatchesTheOpenAPISubsets(t *testing.T) {
	t.Parallel()
	inBothDialects(t, fakebox.Options{}, func(c client) {
		text, err := os.ReadFile(pick(c, "testdata/boat-v1.subset.yaml", "testdata/box-v1.subset.yaml"))
		if err != nil {
			c.t.Fatal(err)
		}
		document, err := libopenapi.NewDocument(text)
		if err != nil {
			c.t.Fatal(err)
		}
		model, err := document.BuildV3Model()
		if err != nil {
			c.t.Fatal(err)
		}
		check := validator.NewValidatorFromV3Model(&model.Model, config.WithFormatAssertions())
		left := map[string]bool{}
		for item := range model.Model.Paths.PathItems.ValuesFromOldest() {
			for operation := range item.GetOperations().ValuesFromOldest() {
				left[operation.OperationId] = true
			}
		}
		equal(c.t, "the number of operations", len(left), pick(c, 40, 28))

		c.observe = func(request *http.Request, response *http.Response) {
			_, problems := check.ValidateHttpRequestSync(request)
			_, more := check.ValidateHttpResponse(request, response)
			for _, p := range append(problems, more...) {
				c.t.Errorf("%s %s: %s: %v", request.Method, request.URL.Path, p.Message, p.SchemaValidationErrors)
			}
			item, _, _ := paths.FindPath(request, &model.Model, nil)
			id := item.GetOperations().GetOrZero(strings.ToLower(request.Method)).OperationId
			if response.StatusCode < 300 {
				delete(left, id)
			}
			if log := c.Requests(); !c.legacy {
				equal(c.t, "the route's name in the log", log[len(log)-1].Route, id)
			}
		}
		useEveryOperation(c)
		if len(left) > 0 {
			c.t.Errorf("these operations never succeeded: %v", left)
		}
	})
}

func useEveryOperation(c client) {
	c.do("GET /me", "").want(200)
	c.do("GET /limits?org=team_a", "").want(200, "teamId=team_a")
	b := c.create(`{"type":"small","ttlSeconds":600,"env":{"A":"b"},"setupScript":"true","org":"team_a"}`)
	c.do("GET /¶?limit=1&sort=asc&state=ready", "").want(200, "¶.#=1")
	b.do("PATCH", `{"name":"renamed","ttlSeconds":null}`).want(200)
	b.do("PUT /files", `{"path":"d/f","content":"aGk=","encoding":"base64"}`).want(200)
	b.do("GET /files?path=d/f", "").want(200)
	b.do("GET /files?path=missing", "").want(400)
	b.do("GET /artifacts?path=d/f", "").want(200)
	commandID := b.command("ln -s d link; echo out").want(200).at("commandId")
	b.command("kill $$").want(200)
	pid := b.detach("sleep 600")
	b.do("GET /commands/"+pid+"?tailBytes=10", "").want(200)
	b.do("GET /commands/4000000", "").want(200)
	if err := c.AddEvent(b.id, fakebox.Event{Type: "prompt"}); err != nil {
		c.t.Fatal(err)
	}
	b.do("GET /events?type=prompt", "").want(200, "events.#=1")
	for range 2 {
		b.do("POST /desktop?vnc=1", `{"publicAccess":false}`).want(200)
	}
	b.do("POST /host", `{"port":3000}`).want(200)
	c.Advance(time.Minute)
	c.do("GET /snapshots", "").want(200)
	b.do("GET /snapshots", "").want(200)
	snapshot := "/snapshots/" + b.do("GET /snapshots/latest", "").want(200).at("snapshot.id")
	for _, read := range []string{"/tree", "/files?path=d/f", "/files?path=d"} {
		c.do("GET "+snapshot+read, "").want(200)
	}
	for _, shelf := range pick(c, []string{"/named-snapshots", "/saved-snapshots"}, []string{"/named-snapshots"}) {
		c.do("POST "+shelf, `{"§Id":"`+b.id+`","name":"kept"}`).want(202)
		c.do("GET "+shelf, "").want(200, "snapshots.#=1")
		c.do("GET "+shelf+"/kept", "").want(200)
		c.do("DELETE "+shelf+"/kept", "").want(200)
	}
	if !c.legacy {
		for _, line := range []string{
			"GET /commands/" + pid + "?stdoutOffset=0", "DELETE /commands/" + pid, "GET /command-history",
			"GET /command-history/" + commandID, "GET /command-history/" + commandID + "/logs",
			"GET /files/list", "GET /files/info?path=link", "GET /usage",
		} {
			b.do(line, "").want(200)
		}
	}
	b.fork(`{"noEnv":true}`)
	if stop := b.do("POST /stop", "{}").want(202); !c.legacy {
		b.do("GET /stops/"+stop.at("operation.id"), "").want(200)
	}
	b.do("POST /stop", "").want(pick(c, 200, 400))
	b.resume()
	deletion := b.do("DELETE", "", "X-Ascii-Confirm-Delete", b.id).want(202).at("operation.id")
	c.do("GET /deletion-operations/"+deletion, "").want(200)
}
