"""Wires the terminal, the live fleet and the console together.

The first frame needs only the kit. Everything that knows the fleet is slow to import, and loads behind it.
"""

from collections.abc import Callable
from concurrent.futures import Future
from importlib import import_module
from typing import TYPE_CHECKING

from textual import events

from console.ui.kit.pane_app import PaneApp, in_thread
from console.ui.loading import LoadingScreen
from console.workspace.options import Options
from store.errors import UserError

if TYPE_CHECKING:
    from console.ui.console import Console


class ConsoleApp(PaneApp):
    def __init__(
        self,
        options: Options,
        hint: str | None = None,
        on_loaded: Callable[[], None] = lambda: None,
        first_rows: Future[dict[str, object] | None] | None = None,
    ) -> None:
        super().__init__(self._draw_console)
        self.refusal: UserError | None = None
        """Why the workspace could not be opened."""
        self._options, self._hint, self._on_loaded = options, hint, on_loaded
        self._console: Console | None = None
        self._loading = LoadingScreen(options.root)
        self._first_rows = first_rows

    def on_mount(self) -> None:
        if self._first_rows and self._first_rows.done():
            self._loading.take(self._first_rows.result())
        elif self._first_rows:
            self._first_rows.add_done_callback(lambda asked: self.soon(self._loading.take, asked.result()))
        self.redraw()
        self.call_after_refresh(self.run_worker, self._run_console)

    async def on_event(self, event: events.Event) -> None:
        key = event.key if isinstance(event, events.Key) else None
        is_loading = self._console is None
        if key == "ctrl+c" or (is_loading and key == self._key_to_quit_loading):
            self.exit()
            return
        await super().on_event(event)
        if is_loading and key:
            self.redraw()

    @property
    def _key_to_quit_loading(self) -> str:
        """After other keys, a `q` may be part of a text."""
        return "q" if self.typed.empty() else "ctrl+c"

    async def _run_console(self) -> None:
        await in_thread(import_module, "console.ui.console")
        from console.ui.console import open_console

        try:
            async with open_console(self, self._options, self._hint) as self._console:
                with self.batch_update():  # or the first rows would blink
                    self.redraw()
                    await self.layout.settled()
                self._on_loaded()
                await self._console.take_keys()
        except UserError as error:
            self.refusal = error
            self.exit(return_code=error.exit_code)

    def _draw_console(self) -> None:
        if self._console:
            self._console.draw()
        else:
            self._loading.draw(self.layout, self._key_to_quit_loading)
