package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module, sdk = "github.com/chatgptboxmcp/chatgpt-box-mcp/", "github.com/modelcontextprotocol/go-sdk/"

// TestImportRules checks what each package depends on, directly or not. The longest prefix that fits is its rule.
func TestImportRules(t *testing.T) {
	t.Parallel()
	allowed := map[string][]string{
		"boxclient":           {},
		"server":              {"server/internal/", "boxclient", sdk},
		"server/internal/":    {"server/internal/", "boxclient", sdk},
		"fakebox":             {"fakebox"},
		"cmd/fakebox":         {"fakebox"},
		"cmd/chatgpt-box-mcp": {"cmd/chatgpt-box-mcp/internal/", "server", "boxclient", sdk},
		"cmd/demo":            {""},
		"e2e":                 {""},
	}
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"...").Output()
	must(t, err)
	contains(t, string(out), module+"cmd/chatgpt-box-mcp ")
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		name, rule := strings.TrimPrefix(paths[0], module), ""
		for prefix := range allowed {
			if strings.HasPrefix(name, prefix) && len(prefix) > len(rule) {
				rule = prefix
			}
		}
		if rule == "" {
			t.Errorf("%s has no place in the layout", name)
		}
		for _, path := range paths[1:] {
			dependency, ours := strings.CutPrefix(path, module)
			permitted := slices.ContainsFunc(allowed[rule], func(prefix string) bool { return strings.HasPrefix(dependency, prefix) })
			if (ours || strings.HasPrefix(path, sdk)) && !permitted {
				t.Errorf("%s must not depend on %s", name, dependency)
			}
		}
	}
}
