package card

import (
	"io/fs"
	"regexp"
	"strings"
	"testing"
)

func TestPageHasEveryModuleAndLoadsNothing(t *testing.T) {
	text := Resource().Text
	modules, err := fs.Glob(sources, "page/*.mjs")
	if err != nil || len(modules) == 0 {
		t.Fatal(modules, err)
	}
	for _, module := range modules {
		if opening, _, _ := strings.Cut(source(strings.TrimPrefix(module, "page/")), "\n"); !strings.Contains(text, opening) {
			t.Errorf("%s is not in the page", module)
		}
	}
	if found := regexp.MustCompile(`(?m)^(import|export) |innerHTML|insertAdjacentHTML|\bsrc=|href=|url\(|fetch\(`).FindString(text); found != "" {
		t.Errorf("the page has %q", found)
	}
}
