"""Keys that show more about the selected row, and change nothing."""

from pathlib import Path
from typing import TYPE_CHECKING

from console.fleet.views import AgentHistory, AgentView
from console.fleet.wording import counted
from console.ui import pages
from console.ui.browser import Browser
from console.ui.detail import Detail
from console.ui.kit.lines import Ink, Line, joined
from console.ui.kit.log_view import LogView
from console.ui.kit.scrollback import FileScrollback, Scrollback
from console.ui.live import LiveView
from console.ui.messages import Messages, Tone
from console.ui.tabs.parts import clock, text
from console.ui.view_state import ViewState
from store.errors import UserError
from store.records.history import Crash
from store.text import clean

if TYPE_CHECKING:
    from console.ui.app import ConsoleApp

_LONGEST_COPY = 18_000
"""Characters. Terminals drop an OSC 52 sequence of more than some 100 kB."""


class Looking:
    def __init__(
        self, app: "ConsoleApp", fleet: LiveView, view_state: ViewState, browser: Browser, messages: Messages
    ) -> None:
        self._app, self._fleet, self._view_state = app, fleet, view_state
        self._browser, self._messages = browser, messages

    def logs(self) -> None:
        view = self._agent()

        def show(log: Path | str) -> None:
            self._show_log(
                view.id, text("log" if isinstance(log, Path) else "stored tail of its log", Ink.MUTED), log
            )

        self._app.prepare(lambda: self._fleet.log_of(view), show, self._refused)

    def crashes(self) -> None:
        view, now = self._agent(), self._view_state.now

        def read(crash: Crash) -> None:
            about = joined([text(f"crash at {clock(crash.at, now)}", Ink.MUTED), text(crash.status, Ink.BAD)])
            self._show_log(view.id, about, crash.log_tail)

        def choose(history: AgentHistory) -> None:
            if history.crashes:
                self._app.layout.dialogs.append(pages.crash_picker(view.id, history.crashes, now, read))
            else:
                self._refused(UserError(f"{view.id} has never crashed"))

        self._app.prepare(lambda: self._fleet.agent_history(view), choose, self._refused)

    def case(self) -> None:
        """Its open review, else its latest incident."""
        view = self._agent()
        incidents = [
            each for each in self._browser.tabs["incidents"].rows.items.values() if each.agent_id == view.id
        ]
        if view.review:
            self._browser.go_to("reviews", view.review.id)
        elif incidents:
            self._browser.go_to(
                "incidents", max(incidents, key=lambda each: (each.is_open, each.opened_at)).id
            )
        else:
            raise UserError(f"{view.id} has no incident and no open review")

    def warnings(self) -> None:
        if not self._view_state.summary.warnings:
            raise UserError("there are no warnings")
        self._app.layout.dialogs.append(pages.warnings_page(self._view_state.summary.warnings))

    def copy(self, detail: Detail) -> None:
        tab = self._browser.tab
        if tab.rows.selected is None:
            raise UserError("nothing is selected")
        copied = detail.as_text(tab, tab.rows.selected)[:_LONGEST_COPY]
        self._app.copy_to_clipboard(copied)
        lines = counted(len(copied.splitlines()), "line")
        self._messages.say(f"Sent {lines} to your terminal's clipboard (tmux needs set-clipboard on)")

    def _agent(self) -> AgentView:
        tab = self._browser.tab
        view = (
            None
            if tab.rows.selected is None
            else self._view_state.agents.get(tab.agent_of(tab.rows.selected) or "")
        )
        if view is None:
            raise UserError("no agent is selected")
        return view

    def _show_log(self, agent_id: str, about: Line, log: Path | str) -> None:
        lines = FileScrollback(log) if isinstance(log, Path) else Scrollback(clean(log).splitlines())
        title = joined([text(agent_id, Ink.BOLD), about])
        self._app.layout.dialogs.append(LogView(title, lines, self._view_state.keymap))

    def _refused(self, error: UserError) -> None:
        self._messages.say(str(error), Tone.REFUSED)
