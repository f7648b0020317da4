"""The browser's tabs, of which the newest is the one that is driven."""

import contextlib
import json
import pkgutil
import time
from dataclasses import dataclass

from devtools import Chrome, GoneError, Json, RefusedError
from journal import Journal

PAGE_SCRIPT = (pkgutil.get_data("__main__", "page.js") or b"").decode()
# How long a page gets to arrive after a click, to load its images and scripts, and to answer a command.
NAVIGATION_WAIT = 20.0
LOAD_WAIT = 10.0
ANSWER_WAIT = 15.0


@dataclass
class Tab:
    session: str
    frame: str
    status: int = 0
    loading_since: float | None = None
    navigating: bool = False  # the server has not answered yet, and until it does the tab takes no command
    crashed: bool = False


class Window:
    def __init__(self, chrome: Chrome, width: int, height: int, deadline: float) -> None:
        self.chrome, self.width, self.height, self.deadline = chrome, width, height, deadline
        self.journal = Journal()
        self.tabs: list[Tab] = []
        self.statuses: dict[str, int] = {}
        chrome.on_event = self.on_event
        chrome.send("Browser.setDownloadBehavior", {"behavior": "deny", "eventsEnabled": True})
        attach = {"autoAttach": True, "waitForDebuggerOnStart": True, "flatten": True, "filter": [{"type": "page"}]}
        chrome.call(deadline, "Target.setAutoAttach", attach)
        chrome.call(deadline, "Target.createTarget", {"url": "about:blank"})
        chrome.wait(deadline, lambda: bool(self.tabs))
        self.call("Page.getFrameTree", wait=deadline - time.monotonic())

    @property
    def tab(self) -> Tab:
        if not self.tabs or self.tabs[-1].crashed:
            raise GoneError
        return self.tabs[-1]

    def on_event(self, method: str, params: Json, session: str) -> None:
        self.journal.record(method, params)
        tab = next((tab for tab in self.tabs if tab.session == session), None)
        if method == "Target.attachedToTarget":
            self.adopt(Tab(params["sessionId"], params["targetInfo"]["targetId"]))
        elif method == "Target.detachedFromTarget":
            self.tabs = [tab for tab in self.tabs if tab.session != params["sessionId"]]
        elif method == "Browser.downloadWillBegin":
            self.journal.console.add(f"download, not saved: {params['suggestedFilename']}")
        elif method == "Page.javascriptDialogOpening":
            self.journal.console.add(f"{params['type']} dialog, accepted: {params['message']}")
            self.chrome.send(
                "Page.handleJavaScriptDialog", {"accept": True, "promptText": params.get("defaultPrompt", "")}, session
            )
        elif tab and method == "Inspector.targetCrashed":
            tab.crashed = True
        elif tab and params.get("frameId", params.get("frame", {}).get("id")) == tab.frame:
            self.follow_loading(tab, method, params)

    def follow_loading(self, tab: Tab, method: str, params: Json) -> None:
        if method == "Network.requestWillBeSent" and params.get("type") == "Document":
            tab.navigating = True
        elif method == "Network.responseReceived" and params["type"] == "Document":
            self.statuses[params["loaderId"]] = params["response"]["status"]
        elif method == "Page.frameNavigated":
            loader = params["frame"]["loaderId"]
            tab.status, tab.loading_since, tab.navigating = self.statuses.pop(loader, 0), time.monotonic(), False
            self.journal.keep_only(loader)
        elif method == "Page.frameStoppedLoading":
            tab.loading_since, tab.navigating = None, False

    def adopt(self, tab: Tab) -> None:
        if self.tabs:
            self.journal.console.add("a new tab opened, and is followed")
        self.tabs.append(tab)
        self.journal.active_at = time.monotonic()
        size = {"width": self.width, "height": self.height, "deviceScaleFactor": 1, "mobile": False}
        commands: dict[str, Json] = {f"{domain}.enable": {} for domain in ("Page", "Runtime", "Log", "Network", "Inspector")}
        commands |= {
            "Network.setCacheDisabled": {"cacheDisabled": True},
            "Emulation.setDeviceMetricsOverride": size,
            "Emulation.setFocusEmulationEnabled": {"enabled": True},
            "Page.setInterceptFileChooserDialog": {"enabled": True},
            "Runtime.runIfWaitingForDebugger": {},
        }
        for method, params in commands.items():
            self.chrome.send(method, params, tab.session)

    def within(self, seconds: float) -> float:
        return min(time.monotonic() + seconds, self.deadline)

    def call(self, method: str, params: Json | None = None, wait: float = ANSWER_WAIT) -> Json:
        tab = self.tab
        return self.chrome.call(self.within(wait), method, params, tab.session, lambda: tab.crashed or tab not in self.tabs)

    def input(self, method: str, params: Json) -> None:
        """An event that closes its tab gets no answer."""
        tab = self.tab
        try:
            self.call(method, params)
        except RefusedError:
            if tab in self.tabs:
                raise

    def run(self, function: str, *arguments: str | bool, wait: float = ANSWER_WAIT) -> Json:
        """Calls a function of page.js."""
        world = self.call("Page.createIsolatedWorld", {"frameId": self.tab.frame, "worldName": "driver"}, wait)
        code = f"if (!Object.hasOwn(globalThis, 'driver')) {{{PAGE_SCRIPT}}} driver.{function}(...{json.dumps(arguments)})"
        answer = self.call(
            "Runtime.evaluate", {"expression": code, "contextId": world["executionContextId"], "returnByValue": True}, wait
        )
        if "exceptionDetails" in answer:
            raise RefusedError(answer["result"].get("description", ""))
        return dict(answer["result"]["value"])

    def pause(self, seconds: float) -> None:
        self.chrome.wait(self.within(seconds))

    def settle(self, quiet: float) -> None:
        """Waits until the page has loaded and its requests have rested for a moment, or it is plain that they will not."""
        began = self.journal.active_at = time.monotonic()
        give_up = self.within(NAVIGATION_WAIT)
        load_wait = min(LOAD_WAIT, (self.deadline - began) / 2)

        def is_settled() -> bool:
            nonlocal began
            now, tab = time.monotonic(), self.tab
            if tab.navigating or (tab.loading_since is not None and now - tab.loading_since < load_wait):
                began = now
                return False
            return self.journal.is_quiet(quiet) or now - began > 2

        self.chrome.wait(give_up, is_settled)

    def stop_loading(self) -> bool:
        """Chrome draws nothing while it waits for a page or a style sheet. Reports whether it was waiting."""
        self.journal.record_unanswered()
        if not self.tab.navigating and self.tab.loading_since is None:
            return False
        self.chrome.send("Page.stopLoading", {}, self.tab.session)
        return True

    def stop_scripts(self) -> None:
        """Ends a script that does not yield, and those that would take its place."""
        session = self.tab.session
        self.chrome.send("Emulation.setScriptExecutionDisabled", {"value": True}, session)
        for _ in range(3):
            self.chrome.send("Runtime.terminateExecution", {}, session)
            with contextlib.suppress(TimeoutError, RefusedError):
                self.call("Page.getFrameTree", wait=0.5)
                return
