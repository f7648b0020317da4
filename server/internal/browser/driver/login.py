"""Keeps what Chrome forgets when it closes: session cookies and session storage."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path

from devtools import GoneError, Json, RefusedError
from window import Window

COOKIE_FIELDS = (
    "name",
    "value",
    "domain",
    "path",
    "secure",
    "httpOnly",
    "sameSite",
    "sourceScheme",
    "sourcePort",
    "partitionKey",
)


class Login:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.kept: Json = {"cookies": [], "storage": {}}
        with contextlib.suppress(OSError, ValueError):
            self.kept = json.loads(path.read_text())

    @contextlib.contextmanager
    def restored(self, window: Window) -> Iterator[None]:
        """Storage is filled only in the page that opens within this block, so that a later logout holds."""
        for cookie in self.kept["cookies"]:
            window.chrome.send("Storage.setCookies", {"cookies": [cookie]})
        storage = json.dumps(self.kept["storage"])
        source = f"try {{ for (const [k, v] of {storage}[location.origin] ?? []) sessionStorage.setItem(k, v) }} catch {{}}"
        script = window.call(
            "Page.addScriptToEvaluateOnNewDocument", {"source": f"if (top === self) {source}", "worldName": "login"}
        )
        window.chrome.call(window.deadline, "Storage.getCookies")  # answered once they are set
        yield
        window.chrome.send("Page.removeScriptToEvaluateOnNewDocument", script, window.tab.session)

    def save(self, window: Window, readable: bool) -> None:
        with contextlib.suppress(TimeoutError, RefusedError, GoneError):
            cookies = window.chrome.call(window.within(2), "Storage.getCookies")["cookies"]
            self.kept["cookies"] = [{name: c[name] for name in COOKIE_FIELDS if name in c} for c in cookies if c["session"]]
            if readable:
                self.kept["storage"] |= window.run("session", wait=2)
        with contextlib.suppress(OSError):
            self.path.write_text(json.dumps(self.kept))
