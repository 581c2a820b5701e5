"""The console on an open fleet: takes updates and keys, and says what is on the screen."""

import time
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from console.actions.catalog import ACTIONS
from console.fleet.views import Update
from console.ui import bars, forms, pages
from console.ui.action_flow import Acting
from console.ui.bindings import keymap_with
from console.ui.browser import Browser
from console.ui.detail import Detail
from console.ui.footer import footer
from console.ui.inspect import Looking
from console.ui.kit.keymap import Press
from console.ui.live import LiveView
from console.ui.messages import Messages, Tone
from console.ui.view_state import ViewState
from store.errors import UsageError, UserError
from store.files.layout import CONFIG
from store.records.vocabulary import State

if TYPE_CHECKING:
    from console.ui.app import ConsoleApp

_THEMES = ("dark", "light")
_SETTLING_SECONDS = 3.0


class Console:
    def __init__(self, app: "ConsoleApp", fleet: LiveView) -> None:
        """Raises UsageError for a bad theme or keymap."""
        theme = fleet.config.theme or _THEMES[0]
        if theme not in _THEMES:
            raise UsageError(f'{CONFIG}: theme is {theme!r}; write "dark" or "light"')
        self.view_state = ViewState(keymap_with(fleet.config.keys), fleet.now())
        self._app, self._fleet = app, fleet
        self._hint = app.hint
        self._messages = Messages()
        self._detail = Detail(app, fleet)
        self._browser = Browser(self.view_state, self._detail)
        self._acting = Acting(app, fleet, self.view_state, self._browser, self._messages)
        self._looking = Looking(app, fleet, self.view_state, self._browser, self._messages)
        self._commands = self._command_table()
        self._settles_at: float | None = None
        self._was_refused = False
        self._set_dark(theme == "dark")

    def take(self, update: Update) -> None:
        self.view_state.now = self._fleet.now()
        if State.SUSPENDED in self.view_state.summary.states.keys() - update.summary.states.keys():
            self._hint = None  # it tells how to get a suspended agent going, and none is left
        troubled = self.view_state.take(update)
        self._browser.take(update)
        if update.events:
            self._detail.fetch_again()
        if self._settles_at is None:
            self._settles_at = time.monotonic() + _SETTLING_SECONDS
        elif troubled:
            self._app.bell()
            self._messages.expire()  # or "it is back" would stand under an agent that is down again
            self._show_first_trouble(self._settles_at)
        count = self.view_state.summary.needing_attention
        alarm = f"({count}!) " if count else ""
        self._app.set_window_title(f"{alarm}agent-console {self._app.options.root.name}")

    def tick(self, now: datetime) -> None:
        self.view_state.now = now
        self._browser.tab.table.outdate()
        self._detail.outdate()

    def press(self, press: Press) -> None:
        self._settles_at = 0
        was_refused, self._was_refused = self._was_refused, False
        if was_refused and press.key == "y":
            return  # meant for a dialog that never opened; copying would hide the reason
        self._messages.expire()
        if dialogs := [dialog for dialog in self._app.layout.dialogs if not dialog.done]:
            dialogs[-1].press(press)
        elif self._browser.is_filtering:
            self._browser.type_filter(press)
        elif not self._browser.move(press):
            for name in self._commands.keys() & press.ids:
                self._run(name)

    def draw(self) -> None:
        app, browser, view_state = self._app, self._browser, self.view_state
        width = app.layout.size.width - 2
        problems = {name: len(tab.problems) * (name != "activity") for name, tab in browser.tabs.items()}
        top = [
            bars.title_line(view_state, app.options, width),
            bars.tab_line(problems, browser.tab.name, view_state, app.options.now, width),
            *bars.banners(view_state, self._hint, bool(self._acting.batches), width),
        ]
        bottom = [*self._messages.lines(width), footer(view_state, browser, self._acting, width)]
        app.layout.show(browser.arrange(app.layout.between(top, bottom)))

    def _command_table(self) -> dict[str, Callable[[], object]]:
        browser, looking = self._browser, self._looking
        return {
            **{name: partial(self._acting.begin, action) for name, action in ACTIONS.items()},
            **{f"tab_{name}": partial(browser.go_to, name) for name in browser.tabs},
            "next_tab": partial(browser.step, 1),
            "previous_tab": partial(browser.step, -1),
            "open": browser.open,
            "switch_pane": browser.switch_pane,
            "back": self._back,
            "filter": browser.begin_filter,
            "problems": browser.toggle_problems,
            "mark": browser.mark,
            "mark_alike": self._mark_alike,
            "logs": looking.logs,
            "crash_logs": looking.crashes,
            "incident": looking.case,
            "warnings": looking.warnings,
            "copy": partial(looking.copy, self._detail),
            "palette": self._palette,
            "theme": self._switch_theme,
            "help": lambda: self._app.layout.dialogs.append(pages.help_page(self.view_state.keymap)),
            "quit": self._quit,
        }

    def _run(self, name: str) -> None:
        try:
            self._commands[name]()
        except UserError as refusal:
            self._messages.say(str(refusal), Tone.REFUSED)
            self._was_refused = name in ACTIONS

    def _quit(self) -> None:
        if self._acting.batches:
            self._app.layout.dialogs.append(forms.quit_question(self._app.exit))
        else:
            self._app.exit()

    def _back(self) -> None:
        if not self._messages.dismiss():
            self._browser.back()

    def _palette(self) -> None:
        commands = [
            (binding, self._acting.objection(ACTIONS[binding.id]) if binding.id in ACTIONS else None)
            for binding in self.view_state.keymap
            if binding.id in self._commands and binding.id not in ("palette", "back", "switch_pane")
        ]
        go_to_agent = partial(self._browser.go_to, "agents")
        self._app.layout.dialogs.append(
            pages.palette(commands, self.view_state.agents.values(), self._run, go_to_agent)
        )

    def _mark_alike(self) -> None:
        cause = self._browser.mark_alike()
        count, key = len(self._browser.tab.rows.marks), self.view_state.keymap.key("resume")
        way = "" if self.view_state.summary.read_only else f" Fix that, then {key} resumes them."
        self._messages.say(f"Marked {count:,}: {cause}.{way}")

    def _switch_theme(self) -> None:
        if self._app.look.fallback:
            raise UserError("themes need a TERM with 256 colours, and NO_COLOR unset")
        self._set_dark(not self._app.look.dark)

    def _set_dark(self, dark: bool) -> None:
        if dark != self._app.look.dark:
            self._app.look = replace(self._app.look, dark=dark)
            self._app.layout.repaint()

    def _show_first_trouble(self, settles_at: float) -> None:
        """What was stored comes before what is in the files. Trouble found just after opening is selected."""
        rows = self._browser.tabs["agents"].rows
        if time.monotonic() < settles_at and rows.selected and not rows.selected.needs_attention:
            rows.move_to(0)
