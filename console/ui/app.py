"""Wires the terminal, the live fleet and the console together.

The first frame needs only the kit. Everything that knows the fleet is slow to import, and loads behind it.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from textual import events

from console.ui.kit.dialogs import CONFIRMING_KEYS
from console.ui.kit.keymap import Press
from console.ui.kit.layout import Layout
from console.ui.kit.lines import KEY, Ink
from console.ui.kit.pane import Placeholder
from console.ui.kit.terminal import TerminalApp
from console.workspace.options import Options
from store.errors import UserError

if TYPE_CHECKING:
    from console.fleet.views import Update
    from console.ui.console import Console
    from console.ui.live import LiveView

T = TypeVar("T")
_TICK_SECONDS = 1.0


class ConsoleApp(TerminalApp):
    CSS = "Screen { layers: panes dialog; overflow: hidden; } Canvas { layer: panes; }"

    def __init__(
        self, options: Options, hint: str | None = None, on_loaded: Callable[[], None] = lambda: None
    ) -> None:
        super().__init__()
        self.options, self.hint = options, hint
        self.refusal: UserError | None = None
        """Why the workspace could not be opened."""
        self._on_loaded = on_loaded
        self._console: Console | None = None
        self._fleet: LiveView | None = None
        self._taken = threading.Event()
        self._typed_ahead: list[events.Key] | None = []
        self._loading = Placeholder(
            [[("Reading the workspace…", Ink.BOLD)], (), [(str(options.root), Ink.MUTED)]]
        )

    def on_mount(self) -> None:
        self.layout = Layout(self.screen, self.size)
        self._draw()
        self.call_after_refresh(self.in_background, self._open, self._opened, self._refuse)

    def on_unmount(self) -> None:
        if self._fleet:
            self._fleet.stop()
        self._taken.set()

    def on_resize(self, event: events.Resize) -> None:
        if hasattr(self, "layout"):
            self.layout.size = event.size
            self._draw()

    async def on_event(self, event: events.Event) -> None:
        """Keys are handled at once. Sent through widgets' queues, `r` and `y` could change places."""
        if isinstance(event, events.Key):
            self._take_key(event)
        elif isinstance(event, events.Paste) and self._console:
            self._console.press(Press("paste", event.text))
            self._draw()
        elif not isinstance(event, events.AppFocus | events.AppBlur):
            await super().on_event(event)

    def in_background(
        self, work: Callable[[], T], then: Callable[[T], Any], refused: Callable[[UserError], Any]
    ) -> None:
        """On a thread that never delays quitting."""

        def run() -> None:
            try:
                self.soon(then, work())
            except UserError as error:
                self.soon(refused, error)
            except Exception as error:
                self._fail(error)

        threading.Thread(target=run, daemon=True).start()

    def soon(self, change: Callable[[T], Any], value: T) -> None:
        """From any thread: make a change on the loop, and show it."""

        def apply() -> None:
            change(value)
            self._draw()

        with suppress(RuntimeError):  # the loop has closed
            self.call_later(apply)

    def prepare(
        self, work: Callable[[], T], then: Callable[[T], Any], refused: Callable[[UserError], Any]
    ) -> None:
        """As `in_background`, for what opens a dialog: keys typed meanwhile are kept for it."""

        def finish(step: Callable[[Any], Any], result: object) -> None:
            step(result)
            self._release_keys()

        self._typed_ahead = []
        self.in_background(work, partial(finish, then), partial(finish, refused))

    def _release_keys(self) -> None:
        held, self._typed_ahead = self._typed_ahead or [], None
        self._draw()
        for event in held:
            self._take_key(event)

    def _take_key(self, event: events.Key) -> None:
        if event.key == "ctrl+c" or (event.key == "q" and self._console is None):
            self.exit()
        elif self._console is None and event.key in CONFIRMING_KEYS:
            pass  # what was typed before there was anything to see confirms nothing
        elif self._typed_ahead is not None:
            self._typed_ahead.append(event)
        elif self._console:
            self._console.press(self._console.view_state.keymap.read(event))
            self._draw()

    def _open(self) -> "LiveView":
        import console.ui.console  # noqa: F401 - here, so that the loop does not stall on it
        from console.ui.live import LiveView

        return LiveView(self.options)

    def _opened(self, fleet: "LiveView") -> None:
        from console.ui.console import Console

        self._fleet = fleet
        try:
            console = Console(self, fleet)
        except UserError as error:
            self._refuse(error)
            return

        def take(update: "Update") -> None:
            console.take(update)
            self._taken.set()
            if self._console is None:
                self._console = console
                self.set_interval(_TICK_SECONDS, lambda: self.soon(console.tick, fleet.now()))
                self._release_keys()
                self._on_loaded()

        def hand_over(update: "Update") -> None:
            """Waits its turn, so that changes merge rather than queue while the terminal is slow."""
            self._taken.clear()
            self.soon(take, update)
            while self.is_running and not self._taken.wait(_TICK_SECONDS):
                pass

        fleet.start(hand_over, self._fail)

    def _refuse(self, error: UserError) -> None:
        self.refusal = error
        self.exit(return_code=error.exit_code)

    def _fail(self, error: Exception) -> None:
        def crash(error: Exception) -> None:
            raise error

        self.soon(crash, error)

    def _draw(self) -> None:
        if self._console:
            self._console.draw()
        else:
            area = self.layout.between([[("agent-console", KEY)], ()], [[("q", KEY), (" Quit", Ink.MUTED)]])
            self.layout.show({self._loading: area})
