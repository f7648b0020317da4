package guest

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
)

const (
	// maxCommandBytes is a little under the 131,071 bytes that Linux allows one argument.
	maxCommandBytes = 130_000
	// maxInlineBytes leaves room for a program and its other arguments.
	maxInlineBytes = 96_000
)

// prelude drops what a profile has exported that could be taken for a variable of ours, or changes what bash and our
// tools do.
const prelude = "unset BOX_MCP_CODE BOX_MCP_RUN POSIXLY_CORRECT BASH_COMPAT BASH_ENV TMOUT FUNCNEST EXECIGNORE CDPATH GREP_OPTIONS QUOTING_STYLE\n" +
	"for name in " + lowerCaseNames + `; do [[ $name == *_proxy ]] || unset "$name"; done; unset name` + "\n" +
	`export LC_ALL=C PATH="/usr/bin:/bin:$PATH"` + "\n"

// Command returns the shell command that runs bash source with the fields of some structs as its variables.
//
// A field's sh tag is its variable. A bool is 1 or 0, a [time.Duration] or [Wait] is milliseconds, a slice is an
// array, and a []byte is for printf %b. A struct's fields get its tag as a prefix, and a slice of structs gives an array
// for each field. A string must hold no NUL.
//
// The code travels in the environment, and so does the word eval: "pkill -f" must find no word of ours to match.
// The exec keeps ~/.bash_logout from running, and -p keeps out BASH_ENV and inherited functions. Bash starts and
// parses faster in the C locale, so that has a line of its own. The rest lets a profile have aliases, read-only variables and set -e.
func Command(parts []string, args ...any) string {
	var code strings.Builder
	code.WriteString(prelude)
	for _, fields := range args {
		assign(&code, "", reflect.ValueOf(fields))
	}
	for _, part := range parts {
		for line := range strings.Lines(part) {
			// The parts' source lines are there for ShellCheck.
			if line = strings.TrimLeft(line, " "); line != "\n" && !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "source ") {
				code.WriteString(line)
			}
		}
	}
	return `\command export LC_ALL=C BOX_MCP_RUN=eval BOX_MCP_CODE || :` + "\nBOX_MCP_CODE='" + strings.ReplaceAll(code.String(), "'", `'\''`) +
		`'; \exec "$BASH" -pc '$BOX_MCP_RUN "$BOX_MCP_CODE"'`
}

// FitsInCommand reports whether data can travel inside a command.
func FitsInCommand(data []byte) bool {
	return len(data) <= maxInlineBytes && len(escape(string(data))) <= maxInlineBytes
}

func assign(code *strings.Builder, name string, v reflect.Value) {
	join := func(field reflect.StructField) string { return strings.Trim(name+"_"+field.Tag.Get("sh"), "_") }
	array := func(name string, item func(i int) reflect.Value) {
		words := make([]string, v.Len())
		for i := range words {
			words[i] = word(item(i))
		}
		fmt.Fprintf(code, "%s=(%s)\n", name, strings.Join(words, " "))
	}
	switch t := v.Type(); {
	case t.Kind() == reflect.Pointer:
		if !v.IsNil() {
			assign(code, name, v.Elem())
		}
	case t.Kind() == reflect.Struct && t != reflect.TypeFor[Wait]():
		for field, value := range v.Fields() {
			assign(code, join(field), value)
		}
	case t.Kind() != reflect.Slice || t.Elem().Kind() == reflect.Uint8:
		fmt.Fprintf(code, "%s=%s\n", name, word(v))
	case t.Elem().Kind() == reflect.Struct:
		for field := range t.Elem().Fields() {
			array(join(field), func(i int) reflect.Value { return v.Index(i).FieldByIndex(field.Index) })
		}
	default:
		array(name, v.Index)
	}
}

func word(v reflect.Value) string {
	milliseconds := func(d time.Duration) string { return strconv.FormatInt(max(d.Milliseconds(), 0), 10) }
	switch value := v.Interface().(type) {
	case Wait:
		return milliseconds(time.Until(value.until))
	case time.Duration:
		return milliseconds(value)
	case []byte:
		return "'" + escape(string(value)) + "'"
	case bool:
		if value {
			return "1"
		}
		return "0"
	}
	if v.Kind() == reflect.String {
		return "$'" + escape(v.String()) + "'"
	}
	return strconv.FormatInt(v.Int(), 10)
}

// escape leaves only characters that mean nothing to a shell, and spells every other byte as \xHH.
func escape(text string) string {
	const digits = "0123456789abcdef"
	escaped := make([]byte, 0, len(text)+len(text)/2)
	for _, b := range []byte(text) {
		if 'a' <= b|0x20 && b|0x20 <= 'z' || '+' <= b && b <= ':' || b == ' ' || b == '_' {
			escaped = append(escaped, b)
		} else {
			escaped = append(escaped, '\\', 'x', digits[b>>4], digits[b&15])
		}
	}
	return string(escaped)
}
