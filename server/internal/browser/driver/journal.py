"""What a page reported while it was open: its console, its dialogs and its requests."""

import json
import re
import time
from dataclasses import dataclass, field

from devtools import Json

MAX_ENTRIES = 20
MAX_ENTRY_CHARS = 600
# A request that is older than this may be a long poll, so nothing waits for it.
REQUEST_WAIT = 2.0


@dataclass
class Entries:
    """The first distinct messages, with how often each came."""

    counts: dict[str, int] = field(default_factory=dict)
    omitted: int = 0

    def add(self, text: str) -> None:
        text = text[: 10 * MAX_ENTRY_CHARS]
        # Warnings must leave room for an error that follows them.
        if text in self.counts or len(self.counts) < (MAX_ENTRIES // 2 if text.startswith("warning") else MAX_ENTRIES):
            self.counts[text] = self.counts.get(text, 0) + 1
        else:
            self.omitted += 1


@dataclass
class Request:
    label: str
    loader: str
    began: float = field(default_factory=time.monotonic)
    answered: bool = False


class Journal:
    def __init__(self) -> None:
        self.console = Entries()
        self.failures = Entries()
        self.requests: dict[str, Request] = {}
        self.active_at = time.monotonic()
        self.passwords: list[re.Pattern[str]] = []

    def record(self, method: str, params: Json) -> None:
        if method == "Runtime.consoleAPICalled" and params["type"] in ("error", "warning", "assert"):
            self.console.add(f"{params['type']}: {format_console(params['args'])}{place(params.get('stackTrace', {}))}")
        elif method == "Runtime.exceptionThrown":
            details = params["exceptionDetails"]
            text = f"{details['text']} {describe(details.get('exception', {}))}"
            self.console.add(text if "\n    at " in text else text + place({"callFrames": [details]}))
        elif method == "Log.entryAdded":
            entry = params["entry"]
            if entry["level"] in ("error", "warning") and not entry["text"].startswith("Failed to load resource"):
                self.console.add(f"{entry['level']}: {entry['text']}")
        elif method.startswith("Network."):
            self.record_request(method, params)

    def record_request(self, method: str, params: Json) -> None:
        if method == "Network.requestWillBeSent":
            url = params["request"]["url"]
            # Chrome asks for an icon by itself, and a worker's script is answered out of our sight.
            if not url.startswith(("data:", "blob:")) and not url.endswith("/favicon.ico") and params["loaderId"]:
                self.requests[params["requestId"]] = Request(f"{params['request']['method']} {url}", params["loaderId"])
        request = self.requests.get(params.get("requestId", ""))
        if request is None:
            return
        if method == "Network.responseReceived":
            request.answered = True
            if params["response"]["status"] >= 400:
                self.failures.add(f"{params['response']['status']} {request.label}")
        elif method == "Network.loadingFailed" and not params.get("canceled") and "RESPONSE_CODE" not in params["errorText"]:
            reason = params.get("corsErrorStatus", {}).get("corsError") or params.get("blockedReason") or params["errorText"]
            self.failures.add(f"{reason} {request.label}")
        if method in ("Network.loadingFailed", "Network.loadingFinished"):
            del self.requests[params["requestId"]]
        if method != "Network.dataReceived":
            self.active_at = time.monotonic()

    def keep_only(self, loader: str) -> None:
        """Forgets the requests of a page that has been left."""
        self.requests = {key: request for key, request in self.requests.items() if request.loader == loader}

    def is_quiet(self, seconds: float) -> bool:
        now = time.monotonic()
        return now - self.active_at >= seconds and all(r.answered or now - r.began > REQUEST_WAIT for r in self.requests.values())

    def record_unanswered(self) -> None:
        for request in self.requests.values():
            if not request.answered and time.monotonic() - request.began > REQUEST_WAIT / 2:
                self.failures.add(f"no answer yet to {request.label}")

    def hide(self, password: str) -> None:
        """Masks a password as it is, and as an address, JSON or the outline spells it. Each encoder escapes other characters."""
        words = ("".join(map(spellings, word)) for word in password.split())
        self.passwords.append(re.compile(r"(?:\s|\+|%20)+".join(words)))

    def show(self, text: str, length: int = MAX_ENTRY_CHARS) -> str:
        """Masks typed passwords, and cuts between words, so that any other secret is left whole for masking or left out."""
        for password in self.passwords:
            text = password.sub("[password]", text)
        return text if len(text) <= length else re.sub(r"(?s)(?<![\w-])[\w-]*.\Z", "", text[: length + 1], flags=re.ASCII) + "…"

    def show_all(self, entries: Entries) -> list[str]:
        return [self.show(text) + (f" ({count} times)" if count > 1 else "") for text, count in entries.counts.items()]


def spellings(char: str) -> str:
    in_address = "".join(f"%{byte:02X}" for byte in char.encode())
    return "(?:" + "|".join(map(re.escape, dict.fromkeys([in_address, json.dumps(char)[1:-1], char]))) + ")"


def describe(value: Json) -> str:
    if "value" in value:
        return value["value"] if isinstance(value["value"], str) else json.dumps(value["value"])
    if "preview" in value and value.get("subtype") != "error":
        return "{" + ", ".join(f"{p['name']}: {p.get('value', p['type'])}" for p in value["preview"]["properties"]) + "}"
    return "\n".join(str(value.get("description", value.get("type", ""))).split("\n")[:4])


def format_console(arguments: list[Json]) -> str:
    first, *rest = [describe(argument) for argument in arguments] or [""]

    def fill(match: re.Match[str]) -> str:
        value = rest.pop(0) if rest else match[0]
        return "" if match[0] == "%c" else value

    return " ".join([re.sub("%[sdifoOc]", fill, first), *rest])


def place(stack: Json) -> str:
    frames = [frame for frame in stack.get("callFrames", []) if frame.get("url")]
    return f" ({frames[0]['url']}:{frames[0]['lineNumber'] + 1})" if frames else ""
