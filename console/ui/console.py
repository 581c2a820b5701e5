"""The console on an open fleet: takes updates and keys, and says what is on the screen."""

import asyncio
import itertools
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import cast

from console.actions.catalog import ACTIONS
from console.actions.model import Action
from console.config.model import Config
from console.fleet.views import Update
from console.ui import bars
from console.ui.action_flow import ActionFlow
from console.ui.bindings import keymap_with
from console.ui.browser import Browser
from console.ui.detail import Detail
from console.ui.elsewhere import Elsewhere
from console.ui.footer import footer
from console.ui.inspect import Inspector
from console.ui.kit.field import Field
from console.ui.kit.keymap import CONFIRMING_KEYS, Keymap, Press
from console.ui.kit.pane_app import PaneApp, call, in_thread
from console.ui.live import LiveView
from console.ui.messages import Messages, Tone, explain
from console.ui.sign_watch import SignWatch
from console.ui.tabs.timeline.cursor import TimeCursor
from console.ui.tabs.timeline.tab import TimelineTab
from console.ui.tabs.timeline.watch import TimelineWatch
from console.ui.view_state import ViewState
from console.workspace.last_look import last_look, note_look
from console.workspace.options import Options
from store.errors import UsageError, UserError
from store.files.layout import CONFIG
from store.records.vocabulary import State

_THEMES = ("dark", "light")
_SETTLING_SECONDS = 3.0
_TICK_SECONDS = 1.0


@asynccontextmanager
async def open_console(app: PaneApp, options: Options, hint: str | None) -> AsyncIterator["Console"]:
    """A console that has its first rows and follows the fleet. Raises UserError for a bad workspace."""
    live = await in_thread(LiveView, options)
    console, has_rows = Console(app, live, options, hint), asyncio.Event()

    def take(update: Update) -> None:
        console.take(update)
        has_rows.set()
        app.redraw()

    def crash(error: Exception) -> None:
        if app.return_code is None:
            raise error

    # The follower waits for each update to be taken, so changes merge while the terminal is slow.
    live.start(partial(app.call_from_thread, take), partial(app.soon, crash))
    try:
        await has_rows.wait()
        app.set_interval(_TICK_SECONDS, console.tick)
        app.run_worker(console.signs.run)
        app.run_worker(console.history.run)
        app.run_worker(console.keep_last_look())
        app.run_worker(console.elsewhere.run())
        yield console
    finally:
        live.stop()


def _looks_of(config: Config) -> tuple[str, Keymap]:
    theme = config.theme or _THEMES[0]
    if theme not in _THEMES:
        raise UsageError(f'{CONFIG}: theme is {theme!r}; write "dark" or "light"')
    return theme, keymap_with(config.keys)


class Console:
    def __init__(self, app: PaneApp, live: LiveView, options: Options, hint: str | None) -> None:
        """Raises UsageError for a bad theme or keymap."""
        theme, keymap = _looks_of(live.config)
        self.view_state = ViewState(keymap, live.now())
        self._app, self._live = app, live
        self._options, self._hint = options, hint
        self._messages = Messages()
        self._detail = Detail(app, live)
        self._browser = Browser(self.view_state, self._detail)
        self._actions = ActionFlow(app, live, self.view_state, self._browser, self._messages)
        self._inspector = Inspector(app, live, self.view_state, self._browser, self._messages)
        self.signs = SignWatch(live, self.view_state, self.tick)
        self._timeline = cast(TimelineTab, self._browser.tabs[TimelineTab.name])
        self._timeline.frame.cursor = options.at
        self._cursor = TimeCursor(app, live, self._timeline, self._browser.go_to)
        self.history = TimelineWatch(live, self._timeline, self.tick)
        self.elsewhere = Elsewhere(app, options)
        self._commands = self._command_table()
        self._settles_at: float | None = None
        self._was_refused = False
        self._last_look: datetime | None = None
        self._set_dark(theme == "dark")

    def take(self, update: Update) -> None:
        before, replayed = self.view_state.replayed, self._live.replayed
        is_present = not (before or replayed)
        self.view_state.now, self.view_state.replayed = self._live.now(), replayed
        if (before and before.at) != (replayed and replayed.at):
            self.view_state.signs = {}
            self._browser.tab.table.outdate()
            self._detail.forget()
        if (
            is_present
            and State.SUSPENDED in self.view_state.summary.states.keys() - update.summary.states.keys()
        ):
            self._hint = None  # it tells how to get a suspended agent going, and none is left
        troubled = self.view_state.take(update)
        self._browser.take(update)
        if update.events or (update.agents and self._browser.tab.name == "reviews"):  # who may review
            self._detail.fetch_again()
        if self._settles_at is None:
            self._settles_at = time.monotonic() + _SETTLING_SECONDS
        elif before and replayed and replayed.needing_attention_now > before.needing_attention_now:
            self._app.bell()
        elif troubled and is_present:
            self._app.bell()
            self._messages.expire()  # or "it is back" would stand under an agent that is down again
            self._show_first_trouble(self._settles_at)
        count = replayed.needing_attention_now if replayed else update.summary.needing_attention
        alarm = f"({count}!) " if count else ""
        self._app.set_window_title(f"{alarm}agent-console {self._options.root.name}")

    def tick(self) -> None:
        self.view_state.now = self._live.now()
        self._browser.tab.table.outdate()
        self._detail.outdate()
        self._app.redraw()

    async def keep_last_look(self) -> None:
        """Say what happened since the operator last looked, and note that they are looking."""
        options, live = self._options, self._live
        if options.now or options.at or self._hint:  # another time, or the demo
            return
        self._last_look = await in_thread(last_look, options)
        if self._last_look:
            from console.ui.handover import welcome

            key = self.view_state.keymap.key("digest")
            if words := await in_thread(welcome, live.digest, self._last_look, key):
                self._messages.say(words)
                self._app.redraw()
        if options.read_only or not self.view_state.summary.is_workspace:
            return
        try:
            await in_thread(note_look, options, live.present())
            await asyncio.Event().wait()
        finally:
            note_look(options, live.present())

    async def take_keys(self) -> None:
        """Handle each key to its end before the next, so that keys typed ahead reach the dialog it opens."""
        typed_while_loading = self._app.typed.qsize()
        for number in itertools.count():
            press = self.view_state.keymap.read(await self._app.typed.get())
            is_blind_yes = number < typed_while_loading and press.key in CONFIRMING_KEYS
            try:
                if not (is_blind_yes and self._app.layout.dialogs):
                    await self._press(press)
            except Exception as error:
                tone = Tone.REFUSED if isinstance(error, UserError) else Tone.FAILED
                self._messages.say(explain(error), tone)
            self._app.redraw()
            self._app.typed.task_done()

    async def _press(self, press: Press) -> None:
        self._settles_at = 0
        was_refused, self._was_refused = self._was_refused, False
        if was_refused and press.key == "y":
            return  # meant for a dialog that never opened; copying would hide the reason
        self._messages.expire()
        if dialogs := self._app.layout.dialogs:
            await dialogs[-1].press(press)
        elif isinstance(field := self._browser.tab.table.search, Field):
            await self._browser.type_filter(field, press)
        elif not self._browser.move(press):
            for name in self._commands.keys() & press.ids:
                await self._run(name)

    def draw(self) -> None:
        app, browser, view_state = self._app, self._browser, self.view_state
        width = app.layout.size.width - 2
        top = [
            bars.title_line(view_state, self._options, width, self.elsewhere.host),
            bars.tab_line(browser.tabs.values(), browser.tab.name, view_state, self._options.now, width),
            *bars.banners(view_state, self._hint, bool(self._actions.batches), width),
            *bars.other_workspaces(view_state, self.elsewhere.others, width),
        ]
        leaving = "Back" if self.elsewhere.has_opener else None
        bottom = [*self._messages.lines(width), footer(view_state, browser, self._actions, width, leaving)]
        self._timeline.is_shown, self._timeline.frame.present = (
            browser.tab is self._timeline,
            self._live.present(),
        )
        app.layout.show(browser.arrange(app.layout.between(top, bottom)))
        self.history.follow()
        self.signs.follow(browser.agents_on_screen)

    def _command_table(self) -> dict[str, Callable[[], object]]:
        browser, inspector = self._browser, self._inspector
        return {
            **{name: partial(self._begin, action) for name, action in ACTIONS.items()},
            **{f"tab_{name}": partial(browser.go_to, name) for name in browser.tabs},
            **self._cursor.commands,
            "next_tab": partial(browser.step, 1),
            "previous_tab": partial(browser.step, -1),
            "open": browser.open,
            "switch_pane": browser.switch_pane,
            "back": self._back,
            "filter": browser.begin_filter,
            "next_needy": browser.go_to_next_needy,
            "problems": browser.toggle_problems,
            "mark": browser.mark,
            "mark_alike": self._mark_alike,
            "logs": inspector.logs,
            "peek": inspector.peek,
            "attach": inspector.attach,
            "crash_logs": inspector.crashes,
            "incident": inspector.incident,
            "search": inspector.search,
            "digest": lambda: inspector.handover(self._options.root.name, self._last_look),
            "warnings": inspector.warnings,
            "copy": partial(inspector.copy, self._detail),
            "palette": self._palette,
            "workspaces": self._workspaces,
            "theme": self._switch_theme,
            "help": self._help,
            "quit": self._quit,
        }

    async def _run(self, name: str) -> None:
        self._was_refused = name in ACTIONS  # stands if the command raises
        await call(self._commands[name])
        self._was_refused = False

    async def _begin(self, action: Action) -> None:
        view = self._browser.agent
        if action.name == "forget" and view and view.agent.setup and not self._browser.tab.rows.marks:
            action = ACTIONS["remove"]  # the only way off the table for an agent of the config
        if action.name == "ask" and not await in_thread(self._live.has_analyst):
            action = ACTIONS["use-model"]
        if action.changes_config:
            from console.ui.config_flow import ConfigFlow

            await ConfigFlow(self._actions, self._options.root, _looks_of).begin(action)
        else:
            await self._actions.begin(action)

    def _help(self) -> None:
        from console.ui.pages import help_page

        self._app.layout.dialogs.append(help_page(self.view_state.keymap))

    async def _workspaces(self) -> None:
        if self.elsewhere.has_opener:  # the list is waiting behind us
            self._quit()
            return
        from console.ui.workspaces_page import WorkspacesPage

        await self.elsewhere.read_list()
        self._app.layout.dialogs.append(WorkspacesPage(self._app, self.elsewhere, self._options))

    def _quit(self) -> None:
        if self._actions.batches:
            from console.ui.forms import quit_question

            self._app.layout.dialogs.append(quit_question(self._app.exit))
        else:
            self._app.exit()

    def _back(self) -> None:
        if not (self._messages.dismiss() or self._browser.back()):
            self._cursor.move_to(None)

    def _palette(self) -> None:
        from console.ui.pages import palette

        commands = [
            (binding, self._actions.objection(ACTIONS[binding.id]) if binding.id in ACTIONS else None)
            for binding in self.view_state.keymap
            if binding.id in self._commands and binding.id not in ("palette", "back", "switch_pane")
        ]
        go_to_agent = partial(self._browser.go_to, "agents")
        agents = self.view_state.agents.values()
        self._app.layout.dialogs.append(palette(commands, agents, self._run, go_to_agent))

    def _mark_alike(self) -> None:
        cause = self._browser.mark_alike()
        count, key = len(self._browser.chosen(several=True)), self.view_state.keymap.key("resume")
        way = "" if self.view_state.summary.read_only else f" Fix that, then {key} resumes them."
        self._messages.say(f"Marked {count:,}: {cause}.{way}")

    def _switch_theme(self) -> None:
        if self._app.theme_styles.fallback:
            raise UserError("themes need a TERM with 256 colours, and NO_COLOR unset")
        self._set_dark(not self._app.theme_styles.dark)

    def _set_dark(self, dark: bool) -> None:
        if dark != self._app.theme_styles.dark:
            self._app.theme_styles = replace(self._app.theme_styles, dark=dark)
            self._app.layout.repaint()

    def _show_first_trouble(self, settles_at: float) -> None:
        """Select trouble that turns up just after opening, when the files are read after the database."""
        rows = self._browser.tabs["agents"].rows
        if time.monotonic() < settles_at and rows.selected and not rows.selected.needs_attention:
            rows.move_to(0)
