"""A program in a real pseudo-terminal, seen through a terminal emulator."""

import fcntl
import os
import re
import select
import struct
import subprocess
import sys
import termios
from pathlib import Path

import pyte

from tests.support.waiting import wait_for

PROGRAM = str(Path(sys.executable).with_name("agent-console"))

_KEYS = {"enter": "\r", "escape": "\x1b", "tab": "\t", "space": " ", "backspace": "\x7f", "ctrl+c": "\x03"}
_KEYS |= {"up": "\x1b[A", "down": "\x1b[B", "right": "\x1b[C", "left": "\x1b[D"}
_KEYS |= {"pageup": "\x1b[5~", "pagedown": "\x1b[6~"}
# The kitty keyboard protocol and mode queries. Terminals ignore those that they lack; pyte prints them.
_UNKNOWN_TO_PYTE = re.compile(rb"\x1b\[[<>][0-9]*u|\x1b\[\?[0-9]+\$p")


def _take_as_controlling_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


class Terminal:
    """Use it in a `with` block. `env` adds to the environment; a value of None removes a name.

    With `controlling=False` the kernel sends no SIGHUP when the terminal goes, as if the signal were ignored.
    """

    def __init__(self, *arguments, program=PROGRAM, size=(80, 24), env=None, cwd=None, controlling=True):
        self.screen = pyte.Screen(*size)
        self.output = b""
        self._stream = pyte.ByteStream(self.screen)
        self._master, self._slave = os.openpty()
        self._set_size(*size)
        self._modes = termios.tcgetattr(self._slave)
        settings = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "LANG": "C.UTF-8"}
        settings |= dict.fromkeys(("NO_COLOR", "LC_ALL", "LC_CTYPE", "COLUMNS", "LINES"))
        merged = {**os.environ, **settings, **(env or {})}
        self.process = subprocess.Popen(
            [program, *map(str, arguments)],
            stdin=self._slave,
            stdout=self._slave,
            stderr=self._slave,
            env={name: value for name, value in merged.items() if value is not None},
            cwd=cwd,
            start_new_session=True,
            preexec_fn=_take_as_controlling_terminal if controlling else None,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            if self.process.poll() is None:
                self.process.terminate()
                self.wait_for_exit()
        finally:
            self.process.kill()
            self.process.wait()
            self.drop()

    def read(self, timeout=0.0):
        """Take in what the program has written, waiting so long for it to begin. Gives the new bytes."""
        data = b""
        while self._master is not None and select.select([self._master], [], [], 0 if data else timeout)[0]:
            data += os.read(self._master, 65536)
        self.output += data
        self._stream.feed(_UNKNOWN_TO_PYTE.sub(b"", data))
        return data

    @property
    def text(self):
        self.read()
        rows = (self.screen.buffer[y] for y in range(self.screen.lines))
        return "\n".join("".join(row[x].data for x in range(self.screen.columns)).rstrip() for row in rows)

    def see(self, *texts, timeout=90):
        wait_for(
            lambda: all(text in self.text for text in texts), lambda: f"{texts} in\n{self.text}", timeout
        )

    def see_no(self, text, timeout=90):
        wait_for(lambda: text not in self.text, lambda: f"{text!r} to leave\n{self.text}", timeout)

    def settle(self, quiet=0.2):
        """Read until the program has been quiet for so long."""
        while self.read(quiet):
            pass

    def press(self, *keys):
        """Named keys, or text to type."""
        for key in keys:
            os.write(self._master, _KEYS.get(key, key).encode())
            if key == "escape":
                self.read(0.5)  # a key that follows at once would read as Alt and that key

    def resize(self, columns, lines):
        self.screen.resize(lines, columns)
        self._set_size(columns, lines)

    def drop(self):
        """Close the terminal under the program, as a lost SSH connection does."""
        if self._master is not None:
            os.close(self._master)
            os.close(self._slave)
            self._master = None

    def wait_for_exit(self, timeout=90):
        wait_for(lambda: self.read() is None or self.process.poll() is not None, "the program's end", timeout)
        self.read()
        return self.process.returncode

    @property
    def is_restored(self):
        left_alternate_screen = self.output.rfind(b"\x1b[?1049l") >= self.output.rfind(b"\x1b[?1049h")
        same_modes = termios.tcgetattr(self._slave) == self._modes
        return left_alternate_screen and same_modes and not self.screen.cursor.hidden

    def _set_size(self, columns, lines):
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("HHHH", lines, columns, 0, 0))
