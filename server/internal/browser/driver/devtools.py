"""Starts Chrome, speaks its DevTools protocol over a pipe, and ends it with all that it started."""

import contextlib
import ctypes
import fcntl
import json
import os
import select
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Json = dict[str, Any]

FLAGS = [
    "--headless=new",
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--no-default-browser-check",
    "--password-store=basic",  # a keyring would ask for its own password
    "--allow-insecure-localhost",
    "--hide-scrollbars",
    "--mute-audio",
    "--disable-gpu",
    "--enable-unsafe-swiftshader",  # WebGL with no GPU
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-component-update",
    "--disable-component-extensions-with-background-pages",
    "--disable-default-apps",
    "--disable-domain-reliability",
    "--disable-extensions",
    "--disable-sync",
    "--disable-features=Translate,MediaRouter,OptimizationHints,AutofillServerCommunication,NetworkTimeServiceQuerying,"
    "BackForwardCache,HttpsUpgrades,SpareRendererForSitePerProcess,"
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI",  # each is a page of its own to render
]
PR_SET_CHILD_SUBREAPER = 36


class RefusedError(Exception):
    """Chrome answered a command with an error."""


class GoneError(Exception):
    """Chrome, or the process of its page, has ended."""


class Chrome:
    def __init__(self, program: str, profile: Path, scratch: Path, sandbox: bool) -> None:
        # Chrome's crash handler leaves its process group. As a subreaper we inherit it, and so can end it.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        their_input, self.output = os.pipe()
        self.input, their_output = os.pipe()

        def attach_pipes() -> None:
            for number, end in enumerate([fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 10) for end in (their_input, their_output)], 3):
                os.dup2(end, number)

        # The caller holds the profile's lock, so a lock of Chrome's own is left from a crash.
        for stale in profile.glob("Singleton*"):
            stale.unlink()
        environment = {name: value for name, value in os.environ.items() if name not in ("DISPLAY", "WAYLAND_DISPLAY")}
        # TMPDIR is relative because Chrome puts a socket there, whose path must be short.
        environment |= {"TMPDIR": ".", "XDG_CONFIG_HOME": str(scratch), "XDG_CACHE_HOME": str(profile / "cache")}
        self.log = scratch / "chrome.log"
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [
                    program,
                    *FLAGS,
                    f"--user-data-dir={profile}",
                    f"--disk-cache-dir={scratch}",
                    *([] if sandbox else ["--no-sandbox"]),
                ],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=scratch,
                env=environment,
                close_fds=False,
                preexec_fn=attach_pipes,
                start_new_session=True,
            )
        os.close(their_input)
        os.close(their_output)
        self.on_event: Callable[[str, Json, str], None] = lambda method, params, session: None
        self.unread = bytearray()
        self.sent = 0
        self.answers: dict[int, Json | None] = {}

    def send(self, method: str, params: Json | None = None, session: str = "") -> int:
        """Sends a command, and returns its number without waiting."""
        self.sent += 1
        message = {"id": self.sent, "method": method, "params": params or {}} | ({"sessionId": session} if session else {})
        data = json.dumps(message).encode() + b"\0"
        try:
            while data:
                data = data[os.write(self.output, data) :]
        except BrokenPipeError:
            raise GoneError from None
        return self.sent

    def call(
        self, deadline: float, method: str, params: Json | None = None, session: str = "", unless: Callable[[], bool] = bool
    ) -> Json:
        """Sends a command and handles events until it is answered, or until unless() says that it never will be."""
        number = self.send(method, params, session)
        self.answers[number] = None
        self.wait(deadline, lambda: self.answers[number] is not None or unless())
        answer = self.answers.pop(number)
        if answer is None and not unless():
            raise TimeoutError
        if answer is None or "error" in answer:
            raise RefusedError(answer["error"]["message"] if answer else "the tab has closed")
        return dict(answer["result"])

    def wait(self, deadline: float, done: Callable[[], bool] = bool) -> bool:
        """Handles events until done() or the deadline, and reports which."""
        while not done():
            left = deadline - time.monotonic()
            if left <= 0:
                return False
            if select.select([self.input], [], [], min(left, 0.025))[0]:
                self.receive()
        return True

    def receive(self) -> None:
        data = os.read(self.input, 1 << 20)
        if not data:
            raise GoneError
        self.unread += data
        if b"\0" not in data:
            return
        *whole, self.unread = self.unread.split(b"\0")
        for text in whole:
            message = json.loads(text.decode(errors="replace"))
            if "method" in message:
                self.on_event(message["method"], message.get("params", {}), message.get("sessionId", ""))
            elif message["id"] in self.answers:
                self.answers[message["id"]] = message

    def close(self, deadline: float) -> None:
        """Asks first, since Chrome stores cookies and local storage as it closes."""
        self.on_event = lambda method, params, session: None
        with contextlib.suppress(GoneError):
            self.send("Browser.close")
            self.wait(deadline, lambda: self.process.poll() is not None)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(max(deadline - time.monotonic(), 0))
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):
            while True:
                for child in children():
                    os.kill(child, signal.SIGKILL)
                os.wait()
        os.close(self.input)
        os.close(self.output)


def children() -> list[int]:
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(stat.parent.name))
    return found
