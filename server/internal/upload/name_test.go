package upload_test

import (
	"strings"
	"testing"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/upload"
)

func TestSafeName(t *testing.T) {
	for name, want := range map[string]string{
		"__init__.py":                      "__init__.py",
		"data.tar.gz":                      "data.tar.gz",
		"Sales report (1).csv":             "Sales_report_1.csv",
		"Shot at 9.41\u202fAM.png":         "Shot_at_9.41_AM.png",
		"re\u0301sume\u0301 東京.pdf":        "résumé_東京.pdf",
		"../../.ssh/authorized_keys":       "authorized_keys",
		`C:\Users\me\a.txt`:                "a.txt",
		".env":                             "file.env",
		"-rf":                              "rf",
		"$(id);\n\x00\u202e.sh":            "id.sh",
		"🙂.png":                            "file.png",
		"..":                               "",
		strings.Repeat("東", 200) + ".json": strings.Repeat("東", 65) + ".json",
	} {
		if got := upload.SafeName(name); got != want {
			t.Errorf("%q gave %q, want %q", name, got, want)
		}
	}
}
