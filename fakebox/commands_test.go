package fakebox_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/fakebox"
)

func TestCommandsRunInALoginBashWithNoInput(t *testing.T) {
	t.Parallel()
	b := start(t, fakebox.Options{}).create("")
	b.prints(`shopt -q login_shell && test "$PWD" = "$HOME" && cat && echo $USER $BOX_ID $BOAT_ID $(umask)`, "user "+b.id+" "+b.id+" 0022")
	b.command("echo out; echo err >&2; exit 7").want(200, "ok=true", "success=false", "exitCode=7", "stdout=out\n", "stderr=err\n")
	b.command(`printf 'a\xffb'`).want(200, "stdout=a\uFFFDb")
}

func TestTheLoginShellCanAddOutputUnlessTheCommandExecs(t *testing.T) {
	t.Parallel()
	b := start(t, fakebox.Options{}).create("")
	b.sh("echo 'echo hello' > .profile; echo 'echo bye' > .bash_logout")
	b.prints("echo work; exit", "hello\nwork\nbye")
	b.prints("exec echo work", "hello\nwork")
}

func TestATimeoutIsA200(t *testing.T) {
	t.Parallel()
	inBothDialects(t, fakebox.Options{}, func(c client) {
		c.create("").do("POST /commands", `{"command":"sleep 600; true","timeoutSeconds":1}`).
			want(200, "timedOut=true", "success=false", "signal=SIGTERM", pick(c, "exitCode=143", "exitCode=null"))
	})
}

func TestAChildThatKeepsTheOutputOpenHoldsTheCall(t *testing.T) {
	t.Parallel()
	b := start(t, fakebox.Options{}).create("")
	b.prints("(while kill -0 $$ 2>/dev/null; do sleep 0.01; done; echo late) & echo early", "early\nlate")
	b.do("POST /commands", `{"command":"sleep 600 &","timeoutSeconds":1}`).want(200, "timedOut=true")
}

func TestADetachedChildOutlivesTheCallButNotAStopOrAFork(t *testing.T) {
	t.Parallel()
	b := start(t, fakebox.Options{}).create("")
	b.sh("setsid flock held sleep 600 </dev/null >/dev/null 2>&1 & while flock -n held true; do sleep 0.01; done")
	b.command("flock -n held true").want(200, "exitCode=1")
	pid, waiting := b.detach("echo logged; sleep 600"), b.commandInFlight("sleep 600")
	eventually(t, "it logs", func() bool { return b.do("GET /commands/"+pid, "").at("stdout") != "" })
	b.stop()
	(<-waiting).want(502, "code=sandbox_direct_failed", "error.details.retryable=absent")
	b.resume()
	for _, b := range []box{b, b.fork("")} {
		b.do("GET /commands/"+pid, "").want(200, "status=lost", "known=false", "exitCode=null", "stdout=logged\n")
	}
}

func TestOutputKeepsItsLastEightMiB(t *testing.T) {
	t.Parallel()
	b := start(t, fakebox.Options{}).create("")
	const limit = 8 << 20
	a := b.command(fmt.Sprintf(`fill() { head -c $1 /dev/zero | tr '\0' x; }; printf start; fill %d; printf end; fill %d >&2`, 2*limit, limit))
	want := fmt.Sprintf(`"stdout":"%send","stderr":"%s","stdoutTruncated":true,"stderrTruncated":false`, strings.Repeat("x", limit-3), strings.Repeat("x", limit))
	equal(t, "the tails being in the answer", strings.Contains(a.body, want), true)
}

func TestACommandMustFitOneLinuxArgument(t *testing.T) {
	t.Parallel()
	b := start(t, fakebox.Options{}).create("")
	b.sh("#" + strings.Repeat("x", 131070))
	b.command("#"+strings.Repeat("x", 131071)).want(400, "code=sandbox_direct_failed", "message~E2BIG")
}

func TestCwdIsRelativeAndMustExist(t *testing.T) {
	t.Parallel()
	b := start(t, fakebox.Options{}).create("")
	const body = `{"command":"pwd","cwd":"a dir"}`
	b.do("POST /commands", body).want(400, "message~existing directory")
	b.sh("mkdir 'a dir'")
	b.do("POST /commands", body).want(200, "stdout~/a dir\n", "cwd=/home/user/a dir")
}

func TestDetachedCommandsHaveAStatusAndLogs(t *testing.T) {
	t.Parallel()
	inBothDialects(t, fakebox.Options{}, func(c client) {
		b := c.create("")
		pid := b.detach(`printf 'ab\xc3'; until test -e go; do sleep 0.01; done; printf '\xa9d'; echo $$ >&2; exit 4`)
		status := func(query string) answer { return b.do("GET /commands/"+pid+query, "") }
		eventually(c.t, "it prints", func() bool { return status("").at("stdout") != "" })
		status("").want(200, "status=running", "running=true", "exitCode=null")
		if !c.legacy {
			status("?stdoutOffset=1").want(200, "stdout=b", "stdoutNextOffset=2", "more=false")
		}
		b.sh("touch go")
		eventually(c.t, "it exits", func() bool { return status("").at("status") == "exited" })
		status("").want(200, "exitCode=4", "stdout=abéd", "stderr="+pid+"\n")
		status("?tailBytes=1").want(200, "stdout=d", "stdoutTruncated=true")
		status("?stdoutOffset=2").want(200, pick(c, "stdout=éd", "stdout=abéd"))
		status("?tailBytes=524289").want(pick(c, 200, 400))
		b.prints("cat .ascii/processes/"+pid+".log", "abéd")
	})
}

func TestBoatKillsAWholeProcessTree(t *testing.T) {
	t.Parallel()
	b := start(t, fakebox.Options{}).create("")
	pid, bystander := b.detach("setsid -f flock held sleep 600; sleep 600"), b.detach("sleep 600")
	b.sh("while flock -n held true; do sleep 0.01; done")
	b.do("DELETE /commands/"+pid, "").want(200, "signaled=true", "running=false", "command.status=killed")
	b.sh("flock -w 20 held true")
	b.do("DELETE /commands/"+pid, "").want(200, "signaled=false")
	b.do("GET /commands/"+bystander, "").want(200, "running=true")
}

func TestBoatKeepsCommandsAndOutputUnlessMonitoringIsOff(t *testing.T) {
	t.Parallel()
	c := start(t, fakebox.Options{})
	b := c.create("")
	first := b.command("echo secret; echo oops >&2").at("commandId")
	pid := b.detach("echo cut short; sleep 600")
	eventually(t, "it logs", func() bool { return b.do("GET /commands/"+pid, "").at("stdout") != "" })
	b.stop()
	newest := b.do("GET /command-history?limit=1", "").want(200, "commands.0.mode=detached")
	b.do("GET /command-history/"+newest.at("commands.0.commandId")+"/logs", "").want(200, "data=cut short\n")
	for _, query := range []string{"cursor=" + newest.at("nextCursor"), "q=secret", "mode=sync"} {
		b.do("GET /command-history?"+query, "").want(200, "commands.#=1", "commands.0.commandId="+first, "commands.0.stdoutBytes=7", "nextCursor=null")
	}
	b.do("GET /command-history/"+first+"/logs?offset=1&limit=3", "").want(200, "data=ecr", "nextOffset=4", "size=7", "done=false")
	b.do("GET /command-history/"+first+"/logs?stream=stderr&encoding=base64", "").want(200, "data=b29wcwo=", "done=true")
	c.create(`{"monitoring":false}`).do("GET /command-history", "").want(409, "code=monitoring_off")
}

func TestBoatStreamsACommandAsLinesOfJSON(t *testing.T) {
	t.Parallel()
	b := start(t, fakebox.Options{}).create("")
	const body = `{"command":"printf '\\xc3'; sleep 0.02; printf '\\xa9'; exit 2","stream":true}`
	a := b.do("POST /commands", body).want(200)
	equal(t, "the content type", a.header.Get("Content-Type"), "application/x-ndjson")
	started, rest, _ := strings.Cut(a.body, "\n")
	equal(t, "a started line", strings.HasPrefix(started, `{"type":"started","commandId":"cmd_`), true)
	equal(t, "the rest", rest, `{"type":"stdout","data":"é"}`+"\n"+`{"type":"exit","exitCode":2,"success":false,"timedOut":false}`+"\n")
	b.stop()
	b.do("POST /commands", body).want(409, "code=machine_not_running")
}
