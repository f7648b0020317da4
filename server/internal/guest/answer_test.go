package guest

import (
	"fmt"
	"strings"
	"testing"
)

const testMarker = "0123456789abcdef0123456789abcdef"

func frame(body string) string {
	return fmt.Sprintf("\n%s begin\n%s%[1]s end %[3]d\n", testMarker, body, len(strings.ReplaceAll(body, "\n", "")))
}

func TestAnAnswerMustBeWhole(t *testing.T) {
	whole := frame("chunk 7 aGk=\njob a  b\n")
	answer, ok := parseAnswer("motd"+whole+"logout", testMarker)
	if chunk := answer.Line("chunk"); !ok || chunk.Int(0) != 7 || string(chunk.Bytes(1)) != "hi" || answer.Line("job").String(2) != "b" {
		t.Errorf("got %+v, %t", answer, ok)
	}
	// The first byte only ends any line that came before.
	for i := 1; i < len(whole); i++ {
		if _, ok := parseAnswer(whole[:i], testMarker); ok {
			t.Errorf("accepted the first %d bytes", i)
		}
	}
	if _, ok := parseAnswer(strings.Replace(whole, "aGk=", "aG", 1), testMarker); ok {
		t.Error("accepted an answer with a hole in it")
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add("noise", "job a running - 1798189200.5 NaN\nstdout 99999999999999999999\nstdout_chunk -1 ====", "bye")
	f.Add(testMarker+" begin\n", "", testMarker+" end 0\n")
	f.Fuzz(func(t *testing.T, before, body, after string) {
		answer, ok := parseAnswer(before+frame(body+"\n")+after, testMarker)
		if !strings.Contains(before+body, testMarker) && (!ok || len(answer.lines) != strings.Count(body, "\n")+1) {
			t.Fatalf("lost a whole answer: %+v", answer)
		}
		for _, line := range answer.lines {
			for i := range len(line) + 1 {
				if _, err := line.Time(i).MarshalJSON(); err != nil || line.Int(i) < 0 || len(line.Bytes(i)) > len(line.String(i)) {
					t.Errorf("field %d of %q is out of range", i, line)
				}
			}
		}
	})
}

func TestProcAddresses(t *testing.T) {
	for text, want := range map[string]string{
		"0100007F": "127.0.0.1", "00000000": "0.0.0.0", "00000000000000000000000001000000": "::1", "0000000000000000FFFF00000100007F": "127.0.0.1",
	} {
		if got := parseProcAddress(text).String(); got != want {
			t.Errorf("%s is %s, want %s", text, got, want)
		}
	}
}
