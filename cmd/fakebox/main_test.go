package main

import (
	"io"
	"reflect"
	"strings"
	"testing"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox"
)

func TestHelpNamesEverySetting(t *testing.T) {
	var help strings.Builder
	if err := run(t.Context(), []string{"--help"}, nil, &help); err != nil {
		t.Fatal(err)
	}
	for field := range reflect.TypeFor[settings]().Fields() {
		if name := variableOf(field.Name); !strings.Contains(help.String(), name) {
			t.Errorf("the help leaves out %s", name)
		}
	}
}

func TestABadSettingIsOneLineThatNamesItsVariable(t *testing.T) {
	for setting, want := range map[string]string{
		"FAKEBOX_PLAN=gold":       "FAKEBOX_PLAN must be one of [standard trial unlimited]",
		"FAKEBOX_ADDR=0.0.0.0:0":  "FAKEBOX_API_KEY must be a key of your own",
		"FAKEBOX_ADDR=8080":       "FAKEBOX_ADDR must be a host and port",
		"FAKEBOX_SANDBOX=none":    "FAKEBOX_SANDBOX must be one of [auto container landlock namespaces]",
		"FAKEBOX_DISK_BYTES=lots": "FAKEBOX_DISK_BYTES must be a whole number",
	} {
		err := run(t.Context(), nil, []string{setting}, io.Discard)
		if err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v, want %s", setting, err, want)
		}
	}
}

func TestQuotesSpacesAndEmptyValuesAreTolerated(t *testing.T) {
	got, err := readOptions([]string{`FAKEBOX_PLAN= "trial" `, "FAKEBOX_ADDR=", "FAKEBOX_DISK_BYTES="})
	if want := (fakebox.Options{Addr: "127.0.0.1:8080", Plan: fakebox.PlanTrial}); err != nil || got != want {
		t.Errorf("got %+v, %v, want %+v", got, err, want)
	}
}
