"""One visit: opens the page, does the steps, and reports what is then there."""

import base64
import contextlib
import time
from pathlib import Path

from devtools import GoneError, Json, RefusedError
from login import Login
from steps import StepError, perform
from window import Window

MAX_OUTLINE_CHARS = 6000
MAX_SCREENSHOT_HEIGHT = 15000


class NotOpenedError(Exception):
    """No page came, so no step was tried."""


class Visit:
    """Fills in a report as it goes, so that whatever ends it leaves what is known. Report in report.go has the fields."""

    def __init__(self, window: Window, request: Json, report: Json) -> None:
        self.window, self.request, self.report = window, request, report
        self.show = window.journal.show

    def open(self, login: Login) -> None:
        url, window = self.request["url"], self.window
        if url.startswith("~/"):
            url = Path.home().as_uri() + url[1:]
        with login.restored(window):
            try:
                answer = window.call("Page.navigate", {"url": url}, wait=window.deadline - time.monotonic())
            except TimeoutError:
                raise NotOpenedError("no_answer") from None
            except RefusedError as error:
                raise NotOpenedError(str(error)) from None
            error_text = "download" if answer.get("isDownload") else answer.get("errorText", "")
            if error_text and error_text not in ("net::ERR_HTTP_RESPONSE_CODE_FAILURE", "net::ERR_INVALID_AUTH_CREDENTIALS"):
                raise NotOpenedError(error_text)
            window.chrome.wait(window.deadline, lambda: not window.tab.navigating)

    def do_steps(self) -> None:
        window, done = self.window, self.report.setdefault("done", [])
        try:
            window.settle(0.3)
            for step in self.request["steps"]:
                if time.monotonic() >= window.deadline:
                    raise StepError("out_of_time")
                done.append(self.show(perform(window, step)))
                window.settle(0.3 if len(done) == len(self.request["steps"]) else 0.1)
        except (StepError, TimeoutError, RefusedError, GoneError) as error:
            if len(done) < len(self.request["steps"]):
                failed = error if isinstance(error, StepError) else StepError("interrupted", str(error))
                self.report["failure"] = {"problem": failed.problem, "detail": self.show(failed.detail)}

    def look(self, screenshot: Path) -> bool:
        """Reports whether the page could be read."""
        window, page = self.window, None
        try:
            self.report["still_loading"] = window.stop_loading()
            for _ in range(3):
                try:
                    window.call("Page.getFrameTree", wait=(window.deadline - time.monotonic()) / 3)
                except TimeoutError:
                    self.report["hung"] = True
                    window.stop_scripts()
                except RefusedError:
                    window.pause(0.1)
                with contextlib.suppress(TimeoutError, RefusedError):
                    page = window.run("outline", wait=(window.deadline - time.monotonic()) / 2)
                    break
            self.report["status"] = window.tab.status
            if page:
                self.describe(page)
            if self.request["screenshot"]:
                with contextlib.suppress(TimeoutError, RefusedError, OSError):
                    self.capture(screenshot, page["height"] if page and self.request["full_page"] else 0)
        except GoneError:
            self.report["crashed"] = True
        journal = window.journal
        self.report |= {
            "console": journal.show_all(journal.console),
            "failed_requests": journal.show_all(journal.failures),
            "omitted_entries": journal.console.omitted + journal.failures.omitted,
        }
        return page is not None

    def describe(self, page: Json) -> None:
        """A page that is too long is given from where the window is, so that scrolling pages through it."""
        lines = [self.show(line, MAX_OUTLINE_CHARS - 2) + "\n" for line in page["lines"]]
        first = last = min(page["firstInView"], len(lines))
        room = MAX_OUTLINE_CHARS
        while last < len(lines) and len(lines[last]) <= room:
            room, last = room - len(lines[last]), last + 1
        while first > 0 and last == len(lines) and len(lines[first - 1]) <= room:
            room, first = room - len(lines[first - 1]), first - 1
        self.report["page"] = {
            "url": self.show(page["url"], 2000),
            "title": self.show(page["title"], 200),
            "outline": "".join(lines[first:last]),
            "lines_above": first,
            "lines_below": len(lines) - last,
            "unread": page["cut"],
            "height": page["height"],
        }

    def capture(self, path: Path, page_height: int) -> None:
        options: Json = {"format": "png"}
        if page_height > self.window.height:
            height = min(page_height, MAX_SCREENSHOT_HEIGHT, 40_000_000 // self.window.width)
            options |= {
                "captureBeyondViewport": True,
                "clip": {"x": 0, "y": 0, "width": self.window.width, "height": height, "scale": 1},
            }
        self.report["screenshot_bytes"] = path.write_bytes(
            base64.b64decode(self.window.call("Page.captureScreenshot", options)["data"])
        )
