package main

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"time"
)

//go:embed origin.sh
var originScript string

const fixPatch = `*** Begin Patch
*** Update File: lib/price.sh
@@ price() {
-  echo $(($1 + $2))
+  echo $(($1 * $2))
*** Update File: lib/tax.sh
@@ with_tax() {
-  echo $(($1 * 102 / 100))
+  echo $(($1 * 120 / 100))
*** End Patch`

const discountPatch = `*** Begin Patch
*** Add File: lib/discount.sh
+discounted() { echo $(($1 * 90 / 100)); }
*** Update File: test.sh
 source lib/tax.sh
+source lib/discount.sh
*** End Patch`

func play(ctx context.Context, n *narrator) error {
	n.say(`## "Create a one-hour small box."`)
	id := n.call(ctx, "box_create", arguments{Name: "demo", Size: "small", TTLSeconds: 3600}, "; usable").Box.ID

	n.say("## The box has no network, so a repository to clone is made inside it. It has two bugs.")
	n.call(ctx, "box_write_file", arguments{BoxID: id, Path: "origin.sh", Content: originScript}, "wrote")
	tools := n.call(ctx, "box_execute_command", arguments{BoxID: id, Command: "bash origin.sh"}, "succeeded").Stdout

	fixTheTests(ctx, n, id, strings.Contains(tools, "git"))
	if strings.Contains(tools, "python3") {
		showThePage(ctx, n, id)
	} else {
		n.say("## Skipped: the dev server needs python3 in /usr/bin.")
	}

	n.say(`## "Stop it for the night." Later: "Carry on, and give me a copy to experiment in."`)
	n.call(ctx, "box_stop", arguments{BoxID: id}, "is archived")
	n.call(ctx, "box_resume", arguments{BoxID: id}, "; usable")
	n.call(ctx, "box_read_file", arguments{BoxID: id, Path: "shop/lib/tax.sh"}, "* 120 / 100")
	fork := n.call(ctx, "box_fork", arguments{BoxID: id}, "; usable").Box.ID
	n.call(ctx, "box_execute_command", arguments{BoxID: fork, Cwd: "shop", Command: "bash test.sh"}, "succeeded")

	n.say("All %d calls did what they should.", n.calls)
	return n.err
}

func fixTheTests(ctx context.Context, n *narrator, id string, hasGit bool) {
	clone := "git clone -q origin shop"
	if !hasGit {
		clone = "cp -r origin shop"
	}
	n.say(`## "Clone the repository and run its tests."`)
	n.call(ctx, "box_execute_command", arguments{BoxID: id, Command: clone + " && cd shop && bash test.sh"}, "exit code 1", "FAIL")

	n.say(`## "Fix the failures, and show me the diff."`)
	n.call(ctx, "box_project", arguments{BoxID: id, Path: "shop"}, "whole cents", "shop/test.sh")
	n.call(ctx, "box_search_files", arguments{BoxID: id, Path: "shop", Pattern: "echo $(("}, "lib/price.sh", "lib/tax.sh")
	n.call(ctx, "box_read_file", arguments{BoxID: id, Files: []file{{"shop/lib/price.sh"}, {"shop/lib/tax.sh"}}, LineNumbers: true}, "UNIT_CENTS", "20 percent")
	fix := n.call(ctx, "box_edit_files", arguments{BoxID: id, Cwd: "shop", Patch: fixPatch}, "changed 2 files").ChangeID
	n.call(ctx, "box_execute_command", arguments{BoxID: id, Cwd: "shop", Command: "bash test.sh"}, "succeeded")
	review := arguments{BoxID: id, Path: "shop"}
	if !hasGit {
		review = arguments{BoxID: id, ChangeID: fix}
	}
	n.call(ctx, "box_diff", review, "2 files changed, +2 -2", "+  echo $(($1 * $2))")

	n.say(`## "Add a discount." Then: "No, take that back."`)
	discount := n.call(ctx, "box_edit_files", arguments{BoxID: id, Cwd: "shop", Patch: discountPatch}, "changed 2 files").ChangeID
	n.call(ctx, "box_undo", arguments{BoxID: id, ChangeID: discount}, "-source lib/discount.sh")
	n.call(ctx, "box_diff", review, "2 files changed, +2 -2")
}

func showThePage(ctx context.Context, n *narrator, id string) {
	n.say(`## "Start the dev server and show me the page."`)
	port, err := freePort(ctx)
	if err != nil {
		n.err = err
		return
	}
	n.call(ctx, "box_job_start", arguments{BoxID: id, Cwd: "shop", Command: fmt.Sprintf("python3 -m http.server --bind 127.0.0.1 %d", port)}, "running")
	url := n.call(ctx, "box_expose_port", arguments{BoxID: id, Port: port}, "and listening").URL
	if n.err != nil {
		return
	}
	n.say("→ GET that link, as the user's browser would")
	page, err := fetch(ctx, url)
	if err != nil {
		n.err = fmt.Errorf("fetching the page: %w", err)
		return
	}
	n.show("the link", page, "<h1>Shop</h1>")
}

// freePort matters under the landlock sandbox, where boxes share the host's ports.
func freePort(ctx context.Context) (int, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return 0, fmt.Errorf("finding a free port: %w", err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}

func fetch(ctx context.Context, url string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	jar, err := cookiejar.New(nil)
	if err != nil {
		return "", err
	}
	resp, err := (&http.Client{Jar: jar, Timeout: 10 * time.Second}).Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	page, err := io.ReadAll(io.LimitReader(resp.Body, 4096))
	return string(page), err
}
