"""Carries out a step with the mouse and keyboard events that a person's would cause."""

import time

from devtools import Json, RefusedError
from window import Window

# How long a step waits for its target to appear and to become usable.
TARGET_WAIT = 5.0
WAIT_STEP_LIMIT = 20.0
# Longer text is pasted.
MAX_TYPED_CHARS = 200
# A shorter password would mask half of the page.
MIN_MASKED_CHARS = 4


class StepError(Exception):
    def __init__(self, problem: str, detail: str = "") -> None:
        self.problem, self.detail = problem, detail


def checked(answer: Json) -> Json:
    if "problem" in answer:
        raise StepError(answer["problem"], answer.get("detail", ""))
    return answer


def find(window: Window, target: str, action: str) -> Json:
    """Waits until the target is there, can be used, and has stopped moving."""
    give_up = window.within(WAIT_STEP_LIMIT if action == "wait" else TARGET_WAIT)
    last: Json = {}
    while True:
        try:
            found = window.run("find", target, action)
        except RefusedError:  # the page was replaced under us
            found = {"problem": "missing"}
        if time.monotonic() + 0.3 >= give_up or (found == last and found.get("problem") in (None, "ambiguous")):
            return checked(found)
        last = found
        window.pause(0.1 if "problem" in found else 0.03)


def click_at(window: Window, found: Json) -> None:
    point = {"x": found["x"], "y": found["y"]}
    window.input("Input.dispatchMouseEvent", point | {"type": "mouseMoved"})
    for event in ("mousePressed", "mouseReleased"):
        window.input("Input.dispatchMouseEvent", point | {"type": event, "button": "left", "clickCount": 1})


def press_key(window: Window, key: Json) -> None:
    window.input("Input.dispatchKeyEvent", key | {"type": "keyDown"})
    window.input("Input.dispatchKeyEvent", key | {"type": "keyUp", "text": ""})


def key_for(char: str) -> Json:
    """A field that admits only some keys may go by their codes."""
    code = "Key" + char.upper() if char.isalpha() else "Digit" + char if char.isdigit() else "Space" if char == " " else ""
    return {"key": char, "text": char, "code": code, "windowsVirtualKeyCode": ord(char.upper()) if code else 0}


def type_text(window: Window, target: str, text: str) -> str:
    if target:
        found = find(window, target, "type")
        if found["kind"] == "picker":
            checked(window.run("pick", text))
            return str(found["what"])
        click_at(window, found)
    field = checked(window.run("focusedField", bool(target)))
    if field["kind"] == "password" and len(text.strip()) >= MIN_MASKED_CHARS:
        window.journal.hide(text)
    if target and text[:1] in ("", "\n"):
        press_key(window, {"key": "Backspace", "code": "Backspace", "windowsVirtualKeyCode": 8})
    for piece in text if len(text) <= MAX_TYPED_CHARS else [text]:
        if piece == "\n":
            press_key(window, {"key": "Enter", "code": "Enter", "windowsVirtualKeyCode": 13, "text": "\r"})
        elif len(piece) == 1 and " " <= piece <= "~":
            press_key(window, key_for(piece))
        else:
            window.input("Input.insertText", {"text": piece})
    return str(field["what"])


def perform(window: Window, step: Json) -> str:
    """Returns what the step acted on."""
    action, target, text = step["action"], step["target"], step["text"]
    if action == "type":
        return type_text(window, target, text)
    found = find(window, target, action) if target else {"what": ""}
    if action == "click":
        click_at(window, found)
    elif action == "press":
        if target:
            window.run("focus")
        press_key(window, step["key"])
    elif action == "select" and found["kind"] == "select":
        checked(window.run("selectOption", text))
    elif action == "select":
        click_at(window, found)
        try:
            click_at(window, find(window, text, "click"))
        except StepError:
            raise StepError("opened_only", found["what"]) from None
    elif action == "scroll":
        window.run("scroll", bool(target), text)
    elif not target:
        if time.monotonic() + step["seconds"] > window.deadline:
            raise StepError("out_of_time")
        window.pause(step["seconds"])
    return str(found["what"])
