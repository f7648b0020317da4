// Package guest runs the server's own bash scripts in a box and reads their answers.
//
// A script prints lines of fields between two markers, so that nothing a login shell adds is mistaken for its answer.
// Every script is harmless to run twice, and is sent again when its answer is lost.
package guest

import (
	_ "embed"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"
)

//go:embed lib.sh
var library string

// Script is bash source, in parts that are joined in order after lib.sh.
// The parts' own source lines are there for ShellCheck, and are left out.
type Script []string

// Word is one argument of a script. The constructors keep it to characters that mean nothing to a shell.
type Word struct{ text string }

// Text passes any text as base64. The script reads it with decode.
func Text(s string) Word { return Word{base64.StdEncoding.EncodeToString([]byte(s))} }

// Int passes a number.
func Int[N int | int64](n N) Word { return Word{strconv.FormatInt(int64(n), 10)} }

// Millis passes a duration as whole milliseconds, and one that has run out as 0.
func Millis(d time.Duration) Word { return Int(max(d.Milliseconds(), 0)) }

// Seconds passes a duration as flock, timeout and sleep take it.
func Seconds(d time.Duration) Word { return Word{strconv.FormatFloat(d.Seconds(), 'f', 3, 64)} }

// Name passes an id, hash or keyword as it is. Anything else is a bug in the caller.
func Name(s string) Word {
	if strings.Trim(strings.ToLower(s), "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
		panic(fmt.Sprintf("guest: %q is not a name", s))
	}
	return Word{s}
}

// Command returns the shell command that runs the script with args.
//
// The code travels in the environment: on a command line it would flood ps, and "pkill -f sleep" would match it.
// The exec keeps ~/.bash_logout from running, and -p keeps out BASH_ENV and inherited functions.
// Bash starts sooner in the C locale, so that is set here, and lib.sh keeps the user's own.
func (s Script) Command(args ...Word) string {
	var command strings.Builder
	command.WriteString("export BOX_MCP_LOCALE=\"${LC_ALL-}\" LC_ALL=C BOX_MCP_CODE='unset BOX_MCP_CODE; set --")
	for _, arg := range args {
		command.WriteString(` "` + arg.text + `"`)
	}
	command.WriteString("\n")
	for _, part := range s {
		for line := range strings.Lines(part) {
			line = strings.TrimLeft(line, " ")
			if line != "\n" && !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "source ") {
				command.WriteString(strings.ReplaceAll(line, "'", `'\''`))
			}
		}
	}
	command.WriteString(`'; exec bash -pc 'eval "$BOX_MCP_CODE"'`)
	return command.String()
}
