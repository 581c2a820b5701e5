"""Wires the terminal, the live fleet and the console together.

The first frame needs only the kit. Everything that knows the fleet is slow to import, and loads behind it.
"""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

from textual import events

from console.ui.kit.keymap import CONFIRMING_KEYS, hint
from console.ui.kit.lines import KEY, Ink
from console.ui.kit.pane import Placeholder
from console.ui.kit.pane_app import PaneApp, in_thread
from console.workspace.options import Options
from store.errors import UserError

if TYPE_CHECKING:
    from console.ui.console import Console


class ConsoleApp(PaneApp):
    def __init__(
        self, options: Options, hint: str | None = None, on_loaded: Callable[[], None] = lambda: None
    ) -> None:
        super().__init__(self._draw_console)
        self.refusal: UserError | None = None
        """Why the workspace could not be opened."""
        self._options, self._hint, self._on_loaded = options, hint, on_loaded
        self._console: Console | None = None
        self._loading = Placeholder(
            [[("Reading the workspace…", Ink.BOLD)], (), [(str(options.root), Ink.MUTED)]]
        )

    def on_mount(self) -> None:
        self.redraw()
        self.call_after_refresh(self.run_worker, self._run_console)

    async def on_event(self, event: events.Event) -> None:
        key = event.key if isinstance(event, events.Key) else None
        is_loading = self._console is None
        if key == "ctrl+c" or (is_loading and key == "q"):
            self.exit()
        elif not (is_loading and key in CONFIRMING_KEYS):  # a yes typed blind confirms nothing
            await super().on_event(event)

    async def _run_console(self) -> None:
        await in_thread(import_module, "console.ui.console")
        from console.ui.console import open_console

        try:
            async with open_console(self, self._options, self._hint) as self._console:
                self.redraw()
                self._on_loaded()
                await self._console.take_keys()
        except UserError as error:
            self.refusal = error
            self.exit(return_code=error.exit_code)

    def _draw_console(self) -> None:
        if self._console:
            self._console.draw()
        else:
            area = self.layout.between([[("agent-console", KEY)], ()], [hint("q", "Quit")])
            self.layout.show({self._loading: area})
