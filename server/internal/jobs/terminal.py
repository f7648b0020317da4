"""Runs a command on a pseudo-terminal, copies what it shows to stdout, and types what input.sh hands over.

Messages come on descriptor 9. Each is answered by a receipt, which is the name of a file in the job's folder.
"""

import contextlib
import fcntl
import hashlib
import os
import select
import signal
import struct
import sys
import termios
import time

MESSAGES = 9
SALT_BYTES = 16
ROWS, COLUMNS = 50, 160
# The kernel drops what a line has beyond 4,095 bytes, so a longer one is passed on in pieces.
# No sooner, since a program that turns to raw mode before it reads them gets a NUL after each piece.
LINE_PIECE = 4000


class Input:
    def __init__(self, message: bytes) -> None:
        key, call, self.secret, sent_at, give_up, offset, eof, self.path = message.split(b" ", 7)
        self.key, self.call = key.decode(), call.decode()
        self.sent_at, self.give_up, self.offset, self.eof = int(sent_at), int(give_up) / 1e6, int(offset), eof == b"1"
        self.text = self.digest = b""
        self.typed = 0
        self.result = ""

    def load(self) -> None:
        if self.path != b"-":
            with open(self.path, "rb") as file:
                sealed = file.read()[SALT_BYTES:]
            pad = hashlib.shake_256(self.secret).digest(len(sealed))
            self.text = bytes(byte ^ pad[i] for i, byte in enumerate(sealed))
        self.digest = hashlib.sha256(self.text + bytes([self.eof])).digest()


class Keyboard:
    """Types each input at most once, and never after one that was sent later."""

    def __init__(self, master: int, slave: int, folder: str) -> None:
        self.master, self.slave, self.folder = master, slave, folder
        self.queue: list[Input] = []
        self.by_call: dict[str, Input] = {}
        self.by_key: dict[str, Input] = {}
        self.newest = 0
        self.column = 0

    def accept(self, message: bytes) -> None:
        try:
            given = Input(message)
            if given.call in self.by_call:
                self.write_receipt(self.by_call[given.call])
                return
            given.load()
        except (OSError, ValueError):
            return  # its sender has gone, with its file
        self.by_call[given.call] = given
        self.queue.append(given)

    def write_receipt(self, given: Input) -> None:
        if given.result:
            name = f"input.{given.key}.{given.call}.{given.result}.{given.offset}.{given.typed}"
            with contextlib.suppress(OSError), open(os.path.join(self.folder, name), "w") as receipt:
                receipt.write("\n")

    def settle(self, result: str) -> None:
        given = self.queue.pop(0)
        given.result, given.text = result, b""
        if result == "typed" or given.typed:
            self.by_key.setdefault(given.key, given)
            self.newest = max(self.newest, given.sent_at)
        self.write_receipt(given)

    def advance(self) -> None:
        while self.queue:
            given = self.queue[0]
            if first := self.by_key.get(given.key):
                given.offset, given.typed = first.offset, first.typed
                repeated = "replayed" if first.result == "typed" else first.result
                self.settle(repeated if first.digest == given.digest else "other_text")
            elif given.sent_at < self.newest:
                self.settle("overtaken")
            elif self.type(given):
                self.settle("typed")
            elif time.time() > given.give_up:
                self.settle("full")
            else:
                return

    def type(self, given: Input) -> bool:
        """Reports whether all of it has gone in."""
        _, _, _, modes, _, _, keys = termios.tcgetattr(self.slave)
        by_lines, end_of_file = modes & termios.ICANON, keys[termios.VEOF]
        if modes & termios.ISIG and given.text == keys[termios.VINTR]:
            termios.tcflush(self.slave, termios.TCIFLUSH)  # as Ctrl-C does, but it cannot pass a full buffer
        try:
            while given.typed < len(given.text):
                if by_lines and self.column >= LINE_PIECE:
                    self.press(end_of_file)  # on a line that is not empty, this only passes it on
                room = LINE_PIECE - self.column if by_lines else LINE_PIECE
                given.typed += self.press(given.text[given.typed : given.typed + room])
            if given.eof:
                if by_lines and self.column:
                    self.press(end_of_file)
                self.press(end_of_file)
        except BlockingIOError:
            return False
        return True

    def press(self, keys: bytes) -> int:
        count = os.write(self.master, keys)
        line_end = max(keys.rfind(key, 0, count) for key in b"\n\r\x03\x04\x15")
        self.column = self.column + count if line_end < 0 else count - line_end - 1
        return count


def start(slave: int) -> int:
    child = os.fork()
    if child == 0:
        os.setsid()
        fcntl.ioctl(slave, termios.TIOCSCTTY, 0)
        for stream in range(3):
            os.dup2(slave, stream)
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.execvp(sys.argv[1], sys.argv[1:])
    return child


def show(master: int) -> bool:
    """Copies what the terminal has to show, and reports whether there was any."""
    try:
        shown = os.read(master, 65536)
    except OSError:
        return False
    sys.stdout.buffer.write(shown)
    sys.stdout.buffer.flush()
    if b"\x1b[6n" in shown:  # line editors wait to be told where the cursor is
        with contextlib.suppress(OSError):
            os.write(master, b"\x1b[1;1R")
    return bool(shown)


def main() -> int:
    os.setsid()
    os.set_inheritable(MESSAGES, False)
    with contextlib.suppress(OSError), open("/proc/self/comm", "w") as name:
        name.write("BOX_MCP_TTY")  # "pkill python" is meant for something else
    try:
        master, slave = os.openpty()
    except OSError as error:
        sys.exit(f"This box cannot open a terminal ({error.strerror}), so nothing ran.")
    os.set_blocking(master, False)
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
    keyboard = Keyboard(master, slave, os.environ.pop("BOX_MCP_DIR"))
    # A cancel signals the command too, and what that prints as it ends must still be copied.
    woken, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    child = start(slave)
    os.close(7)
    os.close(8)

    unread = b""
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        ready, _, _ = select.select([master, MESSAGES, woken], [], [], 0.01 if keyboard.queue else None)
        if woken in ready:
            os.read(woken, 1024)
        if master in ready:
            show(master)
        if MESSAGES in ready:
            *messages, unread = (unread + os.read(MESSAGES, 65536)).split(b"\n")
            for message in messages:
                keyboard.accept(message)
        keyboard.advance()

    while keyboard.queue:
        keyboard.settle("ended")
    os.close(slave)
    give_up = time.time() + 1
    while time.time() < give_up and select.select([master], [], [], 0.05)[0] and show(master):
        pass
    code = os.waitstatus_to_exitcode(ended[1])
    return code if code >= 0 else 128 - code


sys.exit(main())
