"""Care of the terminal: leave when it is gone, restore it when told to stop, and leak nothing into it."""

import asyncio
import os
import select
import signal
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from functools import partial

from rich.text import Text
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver
from textual.worker import WorkerFailed

from console.ui.kit.lines import Ink, printable
from console.ui.kit.repeats import Repeats
from console.ui.kit.theme import styles_for
from store.files.holding import defer_suspension
from store.text import clean

_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_HUNG_UP = 128 + signal.SIGHUP
_HANGUP_CHECK_SECONDS = 0.2
_GRACE_SECONDS = 0.7


class _TerminalWriter:
    """Standard output, for Textual's writer. That thread dies of a failed write, and the app then hangs."""

    def __init__(self) -> None:
        self._repeats = Repeats()

    def write(self, text: str) -> None:
        with suppress(OSError):
            size = os.get_terminal_size(1)
            left = self._repeats.without(text, size, time.monotonic()).encode(errors="replace")
            while left:
                left = left[os.write(1, left) :]

    def flush(self) -> None:
        """Nothing is buffered."""


class _Driver(LinuxDriver):
    """Textual has no public way to give it an output, so its minor version is pinned and this is tested."""

    def start_application_mode(self) -> None:
        self._file = _TerminalWriter()  # type: ignore[assignment]
        super().start_application_mode()  # type: ignore[no-untyped-call]
        defer_suspension()  # Textual has just put in its own handlers


class TerminalApp(App[None], inherit_bindings=False):
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    AUTO_FOCUS = None

    def __init__(self) -> None:
        super().__init__(driver_class=_Driver, ansi_color=True)
        self.theme_styles = styles_for(os.environ)
        self._window_title: str | None = None

    def run_in_terminal(self) -> int:
        """Run without the mouse, which leaves selecting text to the terminal. Gives the exit code."""
        left = threading.Event()
        handlers = {number: signal.getsignal(number) for number in _STOP_SIGNALS}
        try:
            asyncio.run(self._run_guarded(left))
        except OSError:
            if not _has_hung_up():  # else Textual failed to read it, and then to tell it so
                raise
        finally:
            left.set()
            for number, handler in handlers.items():
                signal.signal(number, handler)
        return _HUNG_UP if _has_hung_up() else self.return_code or 0

    async def _run_guarded(self, left: threading.Event) -> None:
        loop = asyncio.get_running_loop()
        for number in _STOP_SIGNALS:
            loop.add_signal_handler(number, self.exit, None, 128 + number)
        leave = partial(loop.call_soon_threadsafe, self.exit, context=copy_context())
        threading.Thread(target=_leave_on_hangup, args=(leave, left), name="hangup", daemon=True).start()
        await self.run_async(mouse=False)

    def on_unmount(self) -> None:
        if self._window_title is not None:
            self._send(_RESTORE_TITLE)

    def set_window_title(self, title: str) -> None:
        if title != self._window_title:
            spelled = self.theme_styles.strip([(printable(title), Ink.TEXT)]).text
            self._send(f"{_SAVE_TITLE if self._window_title is None else ''}\x1b]2;{spelled}\x07")
            self._window_title = title

    def _send(self, sequence: str) -> None:
        if self._driver is not None and not self.is_headless:
            self._driver.write(sequence)

    def _fatal_error(self) -> None:
        """Textual's own report prints local variables, which may hold secrets."""
        error = self._exception.error if isinstance(self._exception, WorkerFailed) else self._exception
        self.panic(Text(clean("".join(traceback.format_exception(error)))))


def _has_hung_up() -> bool:
    terminal = select.poll()
    terminal.register(0, select.POLLHUP)
    return any(flags & select.POLLHUP for _, flags in terminal.poll(0))


def _leave_on_hangup(leave: Callable[[], object], left: threading.Event) -> None:
    """Textual spins on a dead terminal, and no SIGHUP need arrive to tell it."""
    while not _has_hung_up():
        if left.wait(_HANGUP_CHECK_SECONDS):
            return
    with suppress(RuntimeError):  # the loop has closed already
        leave()  # in good order first: our caller may have to clean up
    if not left.wait(_GRACE_SECONDS):
        os._exit(_HUNG_UP)
