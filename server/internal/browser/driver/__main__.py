"""Usage: driver CHROME WORK RECORD MILLISECONDS <REQUEST

Makes one visit within that time, and leaves its report in the folder RECORD. WORK holds the profile. The caller passes
the lock on it as descriptor 9, which is free again once Chrome has gone.
"""

import contextlib
import gzip
import json
import os
import shutil
import signal
import sys
import time
from pathlib import Path

from devtools import Chrome, GoneError, Json
from login import Login
from visit import NotOpenedError, Visit
from window import Window

KEPT_REPORTS = 20
KEPT_RECORDS = 1000


def start(program: str, work: Path, deadline: float) -> Chrome:
    """Chrome's sandbox needs user namespaces, which a container or root does not have."""
    unsandboxed = work / "no-sandbox"
    while True:
        sandbox = not unsandboxed.exists()
        chrome = Chrome(program, work / "profile", work / "scratch", sandbox)
        try:
            chrome.call(deadline, "Browser.getVersion")
            return chrome
        except (GoneError, TimeoutError) as error:
            chrome.close(0)
            log = chrome.log.read_text(errors="replace")
            if (
                not sandbox
                or isinstance(error, TimeoutError)
                or not any(word in log.lower() for word in ("sandbox", "namespace", "zygote"))
            ):
                raise RuntimeError("it did not start in time" if isinstance(error, TimeoutError) else log[-1000:]) from None
            unsandboxed.touch()


def browse(program: str, work: Path, record: Path, seconds: float, report: Json) -> None:
    request, end = json.load(sys.stdin.buffer), time.monotonic() + seconds
    # Looking at the page and closing Chrome each have time of their own, whatever the page does.
    steps_end, look_end = end - min(10, seconds * 0.45), end - min(3, seconds * 0.15)
    chrome = start(program, work, steps_end)
    try:
        window = Window(chrome, request["width"], request["height"], steps_end)
        visit, login = Visit(window, request, report), Login(work / "login.json")
        visit.open(login)
        for folder in (record, work / "records" / record.name):
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "started").touch()
        visit.do_steps()
        record.mkdir(parents=True, exist_ok=True)  # the user may have cleaned the home directory meanwhile
        window.deadline = look_end
        readable = visit.look(record / "screenshot.png")
        window.deadline = end
        login.save(window, readable)
    finally:
        chrome.close(max(end - 0.3, time.monotonic() + 0.3))


def prune(records: Path) -> None:
    def age(record: Path) -> float:
        request = record / "request"
        return -(request if request.exists() else record).stat().st_mtime

    newest_first = sorted(records.iterdir(), key=age)
    for record in newest_first[KEPT_REPORTS:KEPT_RECORDS]:
        for name in ("report", "screenshot.png"):
            (record / name).unlink(missing_ok=True)
    for record in newest_first[KEPT_RECORDS:]:
        shutil.rmtree(record)


def main() -> None:
    program, work, record, seconds = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[4]) / 1000
    signal.alarm(int(seconds) + 20)  # a last resort: Chrome ends when its pipe closes
    os.set_inheritable(9, False)
    shutil.rmtree(work / "scratch", ignore_errors=True)
    (work / "scratch").mkdir(exist_ok=True)
    report: Json = {}
    try:
        browse(program, work, record, seconds, report)
    except NotOpenedError as error:
        report["not_opened"] = str(error)
    except Exception as error:
        report["broken"] = "it did not start in time" if isinstance(error, TimeoutError) else str(error) or repr(error)
    # Compressed, so that a search of the home directory does not find the page's words.
    (record / "report.new").write_bytes(gzip.compress(json.dumps(report).encode()))
    (record / "report.new").replace(record / "report")
    shutil.rmtree(work / "scratch", ignore_errors=True)
    with contextlib.suppress(OSError):
        prune(record.parent)
        prune(work / "records")


main()
