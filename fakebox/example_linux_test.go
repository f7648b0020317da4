package fakebox_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"strings"
	"time"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox"
)

// In a test, fakeboxtest.Start(t, options) does both the start and the clean-up.
func Example() {
	ctx := context.Background()
	s, err := fakebox.Start(ctx, fakebox.Options{})
	if err != nil {
		log.Panic(err)
	}
	defer s.Close()

	type answer struct {
		Sandbox      struct{ ID string }
		Stdout, Code string
	}
	post := func(path, body string) (a answer) {
		request, _ := http.NewRequestWithContext(ctx, http.MethodPost, s.BoatURL()+path, strings.NewReader(body))
		request.Header.Set("Authorization", "Bearer "+s.APIKey())
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			log.Panic(err)
		}
		defer response.Body.Close()
		if err := json.NewDecoder(response.Body).Decode(&a); err != nil {
			log.Panic(err)
		}
		return a
	}

	commands := "/sandboxes/" + post("/sandboxes", `{"ttlSeconds":600}`).Sandbox.ID + "/commands"
	fmt.Print(post(commands, `{"command":"echo $((6 * 7))"}`).Stdout)

	if err := s.Inject(fakebox.Fault{Kind: fakebox.FaultError, Route: "command", Status: 502, Code: "sandbox_direct_failed"}); err != nil {
		log.Panic(err)
	}
	fmt.Println(post(commands, `{"command":"true"}`).Code)

	s.Advance(10 * time.Minute)
	fmt.Println(post(commands, `{"command":"true"}`).Code)
	// Output:
	// 42
	// sandbox_direct_failed
	// machine_not_running
}
