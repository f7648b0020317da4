package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

var screenshots = flag.String("screenshots", "", "a folder in which the card's tests save what they see")

// cardPolicy is the standard's default for a widget that names no origin.
const cardPolicy = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"

func startChromium(t *testing.T) *rod.Browser {
	t.Helper()
	if testing.Short() {
		t.Skip("it drives a browser")
	}
	bin, err := exec.LookPath("chromium")
	if err != nil {
		skipOutsideCI(t, "it needs chromium")
	}
	// One process for all frames lets the driver reach into the sandboxed one.
	chromium := launcher.New().Bin(bin).Leakless(false).NoSandbox(true).UserDataDir(worldReadableDir(t, "chromium-")).
		Set("disable-features", "site-per-process,IsolateSandboxedIframes,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI").Set("disable-component-update").
		Set("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	url, err := chromium.Launch()
	must(t, err)
	t.Cleanup(chromium.Kill)
	browser := rod.New().ControlURL(url).NoDefaultDevice()
	must(t, browser.Connect())
	return browser
}

type hostOptions struct {
	dark                      bool
	width                     int
	noInput, noResult, noOpen bool // ChatGPT's faults, and a host that opens no links
}

type bridgeMessage struct {
	ID     json.RawMessage `json:"id,omitempty"`
	Method string          `json:"method,omitempty"`
	Params json.RawMessage `json:"params,omitempty"`
	Result any             `json:"result,omitempty"`
	Error  any             `json:"error,omitempty"`
}

// cardHost is a chat that shows one card in a real browser, and passes its calls to the built server.
type cardHost struct {
	t          *testing.T
	s          *session
	options    hostOptions
	input      args
	shown      *mcp.CallToolResult
	page, card *rod.Page

	mu      sync.Mutex
	heard   []string // each request's method and parameters
	failing bool     // tool calls are rejected
}

func showCard(t *testing.T, browser *rod.Browser, s *session, input args, options hostOptions) *cardHost {
	t.Helper()
	input["box_id"] = s.boxID
	h := &cardHost{t: t, s: s, options: options, input: input}
	var err error
	h.shown, err = s.client.CallTool(t.Context(), &mcp.CallToolParams{Name: "box_show", Arguments: input})
	must(t, err)
	uri := convert[struct{ UI struct{ ResourceURI string } }](t, s.tools["box_show"].Meta).UI.ResourceURI
	resource, err := s.client.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri})
	must(t, err)

	routes := http.NewServeMux()
	routes.Handle("/", http.FileServer(http.Dir("testdata/cardhost")))
	routes.HandleFunc("/rpc", h.serveBridge)
	routes.HandleFunc("/card", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", cardPolicy)
		fmt.Fprint(w, resource.Contents[0].Text)
	})
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)

	page, err := browser.Page(proto.TargetCreateTarget{})
	must(t, err)
	t.Cleanup(func() { page.Close() })
	h.page = page.Timeout(4 * patience)
	if options.width == 0 {
		options.width = 640
	}
	must(t, h.page.SetViewport(&proto.EmulationSetDeviceMetricsOverride{Width: options.width, Height: 1600, DeviceScaleFactor: 2}))
	must(t, h.page.Navigate(server.URL))
	eventually(t, "the card has shaken hands", func() bool { return h.count("ui/notifications/initialized") == 1 })
	frame, err := h.page.Element("iframe")
	must(t, err)
	h.card, err = frame.Frame()
	must(t, err)
	return h
}

func (h *cardHost) serveBridge(w http.ResponseWriter, r *http.Request) {
	var m bridgeMessage
	if err := json.NewDecoder(r.Body).Decode(&m); err != nil {
		h.t.Error(err)
	}
	h.mu.Lock()
	h.heard = append(h.heard, m.Method+" "+string(m.Params))
	failing := h.failing
	h.mu.Unlock()

	replies := []bridgeMessage{}
	notify := func(method string, params any) {
		replies = append(replies, bridgeMessage{Method: "ui/notifications/" + method, Params: convert[json.RawMessage](h.t, params)})
	}
	switch m.Method {
	case "":
	case "ui/initialize":
		contains(h.t, string(m.Params), `"protocolVersion":"2026-01-26"`, `"appInfo"`, `"appCapabilities"`)
		capabilities := args{"serverTools": args{}, "updateModelContext": args{}}
		if !h.options.noOpen {
			capabilities["openLinks"] = args{}
		}
		theme := map[bool]string{true: "dark", false: "light"}[h.options.dark]
		replies = append(replies, bridgeMessage{ID: m.ID, Result: args{"hostCapabilities": capabilities, "hostContext": args{"theme": theme}}})
	case "ui/notifications/initialized":
		if !h.options.noInput {
			notify("tool-input", args{"arguments": h.input})
		}
		if !h.options.noResult {
			notify("tool-result", h.shown)
		}
	case "tools/call":
		call := convert[*mcp.CallToolParams](h.t, m.Params)
		reply := bridgeMessage{ID: m.ID, Error: args{"code": -32000, "message": "refused"}}
		if !failing {
			// As in ChatGPT, an error's words do not reach the card, and the card hears of its own calls.
			if result, err := h.s.client.CallTool(r.Context(), call); err == nil && !result.IsError {
				reply = bridgeMessage{ID: m.ID, Result: result}
				notify("tool-input", args{"arguments": call.Arguments})
			}
		}
		replies = append(replies, reply)
	default:
		replies = append(replies, bridgeMessage{ID: m.ID, Result: args{}})
	}
	_ = json.NewEncoder(w).Encode(replies) // the page may have closed
}

func (h *cardHost) requests(prefix string) []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(h.heard), func(line string) bool { return !strings.HasPrefix(line, prefix) })
}

func (h *cardHost) count(prefix string) int { return len(h.requests(prefix)) }
func (h *cardHost) polls() int              { return h.count(`tools/call {"name":"box_card_state"`) }

func (h *cardHost) fail(failing bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.failing = failing
}

// eval returns an expression's value in a frame, as text.
func (h *cardHost) eval(frame *rod.Page, expression string) string {
	h.t.Helper()
	value, err := frame.Eval("async () => String(await (" + expression + "))")
	must(h.t, err)
	return value.Value.Str()
}

func (h *cardHost) text() string { return h.eval(h.card, "document.body.innerText") }

// sees waits until the card shows all the parts.
func (h *cardHost) sees(parts ...string) {
	h.t.Helper()
	var text string
	defer func() {
		if h.t.Failed() {
			h.t.Logf("the card shows:\n%s", text)
		}
	}()
	eventually(h.t, fmt.Sprintf("the card shows %q", parts), func() bool {
		text = h.text()
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
	})
}

func (h *cardHost) buttons() string {
	return h.eval(h.card, `[...document.querySelectorAll("button")].map((b) => b.textContent)`)
}

func (h *cardHost) click(label string) {
	h.t.Helper()
	// A poll may draw the buttons afresh between finding one and clicking it.
	eventually(h.t, label+" is clicked", func() bool {
		h.awaitFit()
		button, err := h.card.ElementR(`button[aria-disabled="false"]`, "^"+label+"$")
		return err == nil && button.Click(proto.InputMouseButtonLeft, 1) == nil
	})
}

func (h *cardHost) awaitFit() {
	h.t.Helper()
	eventually(h.t, "the frame fits the card", func() bool {
		return h.eval(h.card, "Math.abs(innerHeight - document.body.offsetHeight) <= 1") == "true"
	})
}

// staysQuiet lets longer pass, by the card's own timers, than it would wait before its next poll of a job.
func (h *cardHost) staysQuiet() {
	h.t.Helper()
	before := h.polls()
	h.eval(h.card, "new Promise((resolve) => setTimeout(resolve, 2500))")
	equal(h.t, "further polls", h.polls()-before, 0)
}

// looksRight checks that nothing overflows the frame, and saves a picture if asked to.
func (h *cardHost) looksRight(name string) {
	h.t.Helper()
	h.awaitFit()
	equal(h.t, "it fits the width", h.eval(h.card, "document.documentElement.scrollWidth <= innerWidth"), "true")
	if *screenshots != "" {
		size := convert[[2]float64](h.t, json.RawMessage("["+h.eval(h.card, "[innerWidth, innerHeight]")+"]"))
		picture, err := h.page.Screenshot(false, &proto.PageCaptureScreenshot{Clip: &proto.PageViewport{Width: size[0], Height: size[1], Scale: 1}})
		must(h.t, err)
		must(h.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o644))
	}
}
