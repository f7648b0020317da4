package guest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const testMarker = "0123456789abcdef0123456789abcdef"

func frame(body string) string {
	return fmt.Sprintf("\n%s begin\n%s%[1]s end %[3]d\n", testMarker, body, len(strings.ReplaceAll(body, "\n", "")))
}

type testLine struct {
	Size int        `sh:"size"`
	Data []byte     `sh:"data"`
	At   *time.Time `sh:"at"`
}

type testAnswer struct {
	Main  testLine   `sh:"main"`
	Extra *testLine  `sh:"extra"`
	Items []testLine `sh:"item"`
	More  bool       `sh:"more"`
}

func TestAnAnswerMustBeWhole(t *testing.T) {
	const body = "main size=7 data=aGk=\n"
	whole := frame(body)
	if got, ok := unframe("motd"+whole+"logout", testMarker); !ok || got != body {
		t.Errorf("got %q, %t", got, ok)
	}
	// The first byte only ends any line that came before.
	for i := 1; i < len(whole); i++ {
		if _, ok := unframe(whole[:i], testMarker); ok {
			t.Errorf("accepted the first %d bytes", i)
		}
	}
	if _, ok := unframe(strings.Replace(whole, "aGk=", "aG", 1), testMarker); ok {
		t.Error("accepted an answer with a hole in it")
	}
}

func TestAnswersAreReadByLabel(t *testing.T) {
	var got testAnswer
	refusal, err := decodeAnswer("item size=1 data= at=\nmain data=aGk= at=1798189200.5 size=7\nmore\nitem size=2 data=$'\\350\\200'\n", &got)
	want := testAnswer{
		Main:  testLine{Size: 7, Data: []byte("hi"), At: new(time.UnixMilli(1798189200500))},
		Items: []testLine{{Size: 1, Data: []byte{}}, {Size: 2, Data: []byte{0o350, 0o200}}}, More: true,
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil || refusal != nil {
		t.Errorf("%v, %v:\n%s", refusal, err, diff)
	}
	if refusal, err = decodeAnswer("refused reason=missing index=2\n", &testAnswer{}); err != nil || refusal.Reason != "missing" || *refusal.Index != 2 {
		t.Errorf("a refusal needs no other line, and gave %v, %v", refusal, err)
	}
}

func TestMissingOrMalformedFieldsAreErrors(t *testing.T) {
	for body, want := range map[string]string{
		"more":                       "main line is missing",
		"main data=":                 "size is missing",
		"main size= data=":           "size is malformed",
		"main size=-1 data=":         "size is malformed",
		"main size=1 data=a":         "data is malformed",
		`main size=1 data=$'\35'`:    "data is malformed",
		"main size=1 data= at=NaN":   "at is malformed",
		"main size=1 data= at=1e300": "at is malformed",
		"main 1 aGk":                 "no label",
		"other":                      "unknown kind",
		"refused reason=":            "reason is malformed",
	} {
		if _, err := decodeAnswer(body+"\n", &testAnswer{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", body, err, want)
		}
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add("noise", "main size=99999999999999999999 data===== at=NaN", "bye")
	f.Add(testMarker+" begin\n", "main size=1 data= at=5", testMarker+" end 0\n")
	f.Fuzz(func(t *testing.T, before, body, after string) {
		got, ok := unframe(before+frame(body+"\n")+after, testMarker)
		if !strings.Contains(before+body, testMarker) && (!ok || got != body+"\n") {
			t.Fatalf("lost a whole answer: %q", got)
		}
		var answer testAnswer
		if _, err := decodeAnswer(got, &answer); err == nil && (answer.Main.Size < 0 || (answer.Main.At != nil && answer.Main.At.Year() > 3000)) {
			t.Errorf("out of range: %+v", answer)
		}
	})
}
