package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
)

// TestMemoryIsBoundedWhateverArrives sends many costly calls at once, over each transport. It runs alone, to end within its calls' budget.
func TestMemoryIsBoundedWhateverArrives(t *testing.T) {
	if testing.Short() {
		t.Skip("it sends about a gigabyte; package budget tests the bound quickly")
	}
	s := startBox(t, setup{})
	s.sh("yes 'a line of 😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀' | head -c 4900000 >big")
	call := func(tool, members string) string {
		return callLine("1", tool, fmt.Sprintf(`{"box_id":%q,%s}`, s.boxID, members))
	}
	edit := `{"path":"big","old_text":"` + strings.Repeat("x", 1_000_000) + `","new_text":""}`
	loads := []struct {
		name, line, want string
		count            int
	}{
		{"large writes", call("box_write_file", `"path":"f","content":"`+strings.Repeat(`\ud83d\ude00`, 1_000_000)+`"`), `"size":4000000`, 8},
		{"large edits of a large file", call("box_edit_files", `"edits":[`+strings.Repeat(edit+",", 14)+edit+`]`), "Nothing was changed", 8},
		{"many small values", call("box_edit_files", `"edits":[`+strings.Repeat("0,", 7_500_000)+`0]`), "edits must be", 2},
		{"a _meta of many maps", requestLine("tools/list", `"_meta":{"a":[`+strings.Repeat("{},", 80_000)+`{}]}`), "box_list", 40},
		{"large answers", call("box_read_file", `"path":"big","max_characters":100000`), "a line of", 100},
	}

	overHTTP, url := spawnHTTP(t, s.baseURL(), "BOX_API_KEY="+apiKey)
	w := s.newWire(t)
	for _, load := range loads {
		answers := make([]string, 2*load.count)
		var group sync.WaitGroup
		for i := range load.count {
			group.Go(func() { _, answers[i] = send(t, http.MethodPost, url+"/mcp", strings.NewReader(load.line)) })
		}
		group.Wait()
		group.Go(func() {
			for range load.count {
				_, _ = io.WriteString(w.server.stdin, load.line+"\n") // a failure shows in receive
			}
		})
		for i := range load.count {
			answers[load.count+i] = string(w.receive().Result)
		}
		group.Wait()

		served := 0
		for _, answer := range answers {
			if strings.Contains(answer, load.want) {
				served++
			} else if !strings.Contains(answer, "busy with other large messages") { // as a slow machine may be
				t.Errorf("%s: got %.300s", load.name, answer)
			}
		}
		peaks := []float64{memory(t, overHTTP, "VmHWM"), memory(t, w.server, "VmHWM")}
		t.Logf("%s: %d of %d served; peaks so far, over HTTP and stdio: %.0f MB", load.name, served, len(answers), peaks)
		if served <= load.count || !raceDetector && max(peaks[0], peaks[1]) >= 256 {
			t.Errorf("%s went wrong", load.name)
		}
	}
}
