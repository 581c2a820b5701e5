"""Care of the terminal: leave when it is gone, restore it when told to stop, and leak nothing into it."""

import asyncio
import os
import select
import signal
import threading
import traceback
from contextlib import suppress

from rich.text import Text
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver

from console.ui.kit.lines import Ink, printable
from console.ui.kit.look import look_for
from store.text import clean

_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_HANGUP_CHECK_MS = 250
_GRACE_SECONDS = 0.7


class _Screenful:
    """Standard output, for Textual's writer. That thread dies of a failed write, and the app then hangs."""

    def write(self, text: str) -> None:
        left = text.encode(errors="replace")
        with suppress(OSError):
            while left:
                left = left[os.write(1, left) :]

    def flush(self) -> None:
        """Nothing is buffered."""


class _Driver(LinuxDriver):
    def start_application_mode(self) -> None:
        self._file = _Screenful()  # type: ignore[assignment]
        super().start_application_mode()  # type: ignore[no-untyped-call]


class TerminalApp(App[None], inherit_bindings=False):
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    AUTO_FOCUS = None

    def __init__(self) -> None:
        super().__init__(driver_class=_Driver, ansi_color=True)
        self.look = look_for(os.environ)
        self._window_title: str | None = None

    def run_in_terminal(self) -> int:
        """Run without the mouse, which leaves selecting text to the terminal. Gives the exit code."""
        left = threading.Event()
        handlers = {number: signal.getsignal(number) for number in _STOP_SIGNALS}
        try:
            asyncio.run(self._run_guarded(left))
        finally:
            left.set()
            for number, handler in handlers.items():
                signal.signal(number, handler)
        return self.return_code or 0

    async def _run_guarded(self, left: threading.Event) -> None:
        for number in _STOP_SIGNALS:
            asyncio.get_running_loop().add_signal_handler(number, self.exit, None, 128 + number)
        threading.Thread(target=_leave_on_hangup, args=(left,), name="hangup", daemon=True).start()
        await self.run_async(mouse=False)

    def on_unmount(self) -> None:
        if self._window_title is not None:
            self._send(_RESTORE_TITLE)

    def set_window_title(self, title: str) -> None:
        if title != self._window_title:
            spelled = self.look.strip([(printable(title), Ink.TEXT)]).text
            self._send(f"{_SAVE_TITLE if self._window_title is None else ''}\x1b]2;{spelled}\x07")
            self._window_title = title

    def _send(self, sequence: str) -> None:
        if self._driver is not None and not self.is_headless:
            self._driver.write(sequence)

    def _fatal_error(self) -> None:
        """Textual's own report prints local variables, which may hold secrets."""
        self.panic(Text(clean("".join(traceback.format_exception(self._exception)))))


def _leave_on_hangup(left: threading.Event) -> None:
    """Textual spins on a dead terminal, and no SIGHUP need arrive to tell it."""
    terminal = select.poll()
    terminal.register(0, select.POLLHUP)
    while not terminal.poll(_HANGUP_CHECK_MS):
        if left.is_set():
            return
    if not left.is_set():
        os.kill(os.getpid(), signal.SIGHUP)  # an orderly exit first: our caller may have to clean up
    if not left.wait(_GRACE_SECONDS):
        os._exit(128 + signal.SIGHUP)
