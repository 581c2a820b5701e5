"""An app made of panes: it queues keys in the order typed, and keeps slow work off the event loop."""

import asyncio
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

from textual import events

from console.ui.kit.layout import Layout
from console.ui.kit.terminal import TerminalApp

T = TypeVar("T")


class PaneApp(TerminalApp):
    CSS = "Screen { layers: panes dialog; overflow: hidden; }"

    def __init__(self, draw: Callable[[], None]) -> None:
        super().__init__()
        self.layout = Layout(self)
        self.typed: asyncio.Queue[events.Key | events.Paste] = asyncio.Queue()
        self._draw = draw

    async def on_event(self, event: events.Event) -> None:
        """Keys go into one queue. Sent through widgets' own queues, `r` and `y` could change places."""
        if isinstance(event, events.Key | events.Paste):
            self.typed.put_nowait(event)
        elif not isinstance(event, events.AppFocus | events.AppBlur):
            await super().on_event(event)

    def on_resize(self, event: events.Resize) -> None:
        self.layout.size = event.size
        self.redraw()

    def redraw(self) -> None:
        if self.screen_stack and self.return_code is None:
            self._draw()

    def soon(self, change: Callable[..., object], *arguments: object) -> None:
        """From any thread, without waiting: make a change on the event loop, and show it."""

        def apply() -> None:
            change(*arguments)
            self.redraw()

        with suppress(RuntimeError):  # the loop has closed
            self.call_later(apply)


async def call(command: Callable[[], object]) -> None:
    """Run a function or a coroutine function to its end."""
    if inspect.iscoroutine(result := command()):
        await result


async def in_thread(work: Callable[..., T], *arguments: object) -> T:
    """Like `asyncio.to_thread`, but on a daemon thread, which never delays quitting."""
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(work(*arguments))
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(result)
