"""Keys that show more about the selected row, and change nothing."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from console.fleet.views import AgentView
from console.fleet.wording import counted
from console.ui.browser import Browser
from console.ui.detail import Detail
from console.ui.kit.lines import Ink, Line, joined
from console.ui.kit.pane_app import PaneApp, in_thread
from console.ui.live import LiveView
from console.ui.messages import Messages
from console.ui.tabs.parts import clock, text
from console.ui.view_state import ViewState
from store.errors import UserError
from store.records.history import Crash
from store.text import clean

if TYPE_CHECKING:
    from console.fleet.search.searching import Hit, TextSearch
    from console.ui.kit.scrollback import Scrollback

_PAGE_OF_CONVERSATION = 300
_LONGEST_COPY = 18_000
"""Characters. Terminals drop an OSC 52 sequence of more than some 100 kB."""


@dataclass
class Inspector:
    app: PaneApp
    live: LiveView
    view_state: ViewState
    browser: Browser
    messages: Messages

    async def logs(self) -> None:
        from console.ui.kit.session_scrollback import ConversationScrollback

        view = self._agent()
        if conversation := await in_thread(self.live.conversation_of, view, _PAGE_OF_CONVERSATION):
            self._show(view.id, text("conversation", Ink.MUTED), ConversationScrollback(conversation))
            return
        log = await in_thread(self.live.log_of, view)
        about = "log" if isinstance(log, Path) else "stored tail of its log"
        self._show_log(view.id, text(about, Ink.MUTED), log)

    async def peek(self) -> None:
        from console.ui.kit.session_scrollback import ScreenScrollback

        view = self._agent()
        screen = ScreenScrollback(await in_thread(self.live.screen_reader, view))
        self._show(view.id, text("screen", Ink.MUTED), screen, wraps=False)

    async def attach(self) -> None:
        from console.ui.kit.editor import run_in_front

        view = self._agent()
        if run_in_front(self.app, await in_thread(self.live.attach_command, view)):
            raise UserError(f"the terminal of {view.id} was lost; `agent-console attach {view.id}` says why")

    async def crashes(self) -> None:
        from console.ui.pages import crash_picker

        view, now = self._agent(), self.view_state.now

        def read(crash: Crash) -> None:
            about = joined([text(f"crash at {clock(crash.at, now)}", Ink.MUTED), text(crash.status, Ink.BAD)])
            self._show_log(view.id, about, crash.log_tail)

        history = await in_thread(self.live.agent_history, view)
        if not history.crashes:
            raise UserError(f"{view.id} has never crashed")
        self.app.layout.dialogs.append(crash_picker(view.id, history.crashes, now, read))

    def incident(self) -> None:
        """Go to the agent's open review, or else to its latest incident."""
        view = self._agent()
        incidents = self.view_state.incidents.values()
        if view.review:
            self.browser.go_to("reviews", view.review.id)
        elif own := [each for each in incidents if each.agent_id == view.id]:
            self.browser.go_to("incidents", max(own, key=lambda each: (each.is_open, each.opened_at)).id)
        else:
            raise UserError(f"{view.id} has no incident and no open review")

    def warnings(self) -> None:
        from console.ui.pages import warnings_page

        if not self.view_state.summary.warnings:
            raise UserError("there are no warnings")
        self.app.layout.dialogs.append(warnings_page(self.view_state.summary.warnings))

    def copy(self, detail: Detail) -> None:
        tab = self.browser.tab
        if tab.rows.selected is None:
            raise UserError("nothing is selected")
        sent = self._copy(detail.as_text(tab, tab.rows.selected))
        self.messages.say(f"{sent} (tmux needs set-clipboard on)")

    def search(self) -> None:
        from console.ui.search_page import SearchPage

        self.app.layout.dialogs.append(
            SearchPage(self.app, self.view_state.now, self.live.search, self._open)
        )

    async def handover(self, workspace_name: str, last_look: datetime | None) -> None:
        from console.ui.handover import HandoverPage

        page = HandoverPage(workspace_name, self.view_state.keymap, self.live.digest, self._copy)
        await page.begin(self.view_state.now, last_look)
        self.app.layout.dialogs.append(page)

    async def _open(self, searching: "TextSearch", hit: "Hit") -> None:
        from console.ui.kit.log_view import LogView
        from console.ui.kit.scrollback import Scrollback

        lines, number = await in_thread(searching.context_of, hit)
        around = Scrollback()
        around.lines = lines
        about = text(f"{hit.source.kind}, around the hit", Ink.MUTED)
        view = LogView(joined([text(hit.source.agent_id, Ink.BOLD), about]), around, self.view_state.keymap)
        match = searching.pattern.search(around[number])
        view.open_at(number, match[0] if match else "")
        self.app.layout.dialogs.append(view)

    def _copy(self, words: str) -> str:
        """Returns what to tell the operator."""
        copied = words[:_LONGEST_COPY]
        self.app.copy_to_clipboard(copied)
        part = "the first " if copied != words else ""
        return f"Sent {part}{counted(len(copied.splitlines()), 'line')} to the clipboard"

    def _agent(self) -> AgentView:
        if self.browser.agent is None:
            raise UserError("no agent is selected")
        return self.browser.agent

    def _show_log(self, agent_id: str, about: Line, log: Path | str) -> None:
        from console.ui.kit.scrollback import FileScrollback, Scrollback

        lines = FileScrollback(log) if isinstance(log, Path) else Scrollback(clean(log).splitlines())
        self._show(agent_id, about, lines)

    def _show(self, agent_id: str, about: Line, lines: "Scrollback", wraps: bool = True) -> None:
        from console.ui.kit.log_view import LogView

        title = joined([text(agent_id, Ink.BOLD), about])
        self.app.layout.dialogs.append(LogView(title, lines, self.view_state.keymap, wraps))
