"""The list of this user's workspaces, and what needs attention in each."""

from collections.abc import Iterator, Sequence
from itertools import islice

from textual.geometry import Size

from console.actions.performing import refuse_agents
from console.fleet.wording import counted
from console.overview import keeping
from console.overview.glance import Glance, word_of
from console.overview.places import OPENED_ON, KnownPlace
from console.overview.reaching import console_command, environment_for
from console.ui.elsewhere import Elsewhere
from console.ui.forms import blocks, required
from console.ui.kit.dialogs import Question
from console.ui.kit.editor import run_in_front
from console.ui.kit.field import Field
from console.ui.kit.keymap import Press, hint
from console.ui.kit.lines import GAP, Ink, Line, cut, fit, joined, wrap
from console.ui.kit.pane import Dialog, padded
from console.ui.kit.pane_app import PaneApp, in_thread
from console.ui.kit.rows import Order, Rows
from console.ui.kit.table import Column, TablePane
from console.ui.tabs.parts import text
from console.workspace.options import Options
from store.errors import UserError, spell_os_error
from store.text import one_line

_COLUMNS = (
    Column("WORKSPACE", most=26),
    Column("STATE"),
    Column("AGENTS", right=True),
    Column("WHERE", least=16, most=60, stretches=True),
)
_LEAST_DETAIL = 7


class WorkspacesPage(TablePane[KnownPlace], Dialog):
    def __init__(self, app: PaneApp, elsewhere: Elsewhere, options: Options) -> None:
        super().__init__(Rows(lambda place: place.name, self._order_of), _COLUMNS, self._cells_of)
        self._console_app, self._elsewhere, self._options = app, elsewhere, options
        self._fault = ""
        self.when_empty = [
            text("No workspaces yet", Ink.BOLD),
            (),
            text("One is listed when its monitor starts. + adds one, here or on a server.", Ink.MUTED),
        ]
        changes = [] if options.read_only else [hint("+", "Add"), hint("-", "Remove")]
        self.foot = joined(
            [hint("Enter", "Open (q comes back)"), *changes, hint("r", "Ask again"), hint("Esc", "Close")],
            GAP,
        )
        elsewhere.on_change = self._take_news
        self._take_news()
        elsewhere.ask_again()

    def wanted_size(self, screen: Size) -> Size:
        return screen

    async def press(self, press: Press) -> None:
        place, self._fault = self.rows.selected, ""
        try:
            if {"back", "quit", "workspaces"} & set(press.ids):
                self._close()
            elif press.key == "enter" and place:
                self._open(place)
            elif press.key == "r":
                self._elsewhere.ask_again()
            elif press.key == "+":
                self._ask_for_place()
            elif press.key == "-" and place:
                self._ask_to_remove(place)
            else:
                self.move(press)
        except UserError as error:
            self._fault = str(error)

    def body(self, width: int, height: int) -> Sequence[Line]:
        place = self.rows.selected
        if place is None and not self._fault:
            return super().body(width, height)
        room = max(2, min(len(self.rows) + 1, height - 1 - _LEAST_DETAIL))
        listed = list(super().body(width, room))
        lines = [*listed, *[fit((), width)] * (room - len(listed)), [("─" * width, Ink.FAINT)]]
        detail = self._detail(place, width - 2, height - len(lines))
        return [*lines, *(padded(line, width) for line in detail)][:height]

    def _take_news(self) -> None:
        places = self._elsewhere.places
        self.rows.update(list(places.values()), self.rows.items.keys() - places.keys())
        self.title = [("Workspaces ", Ink.BOLD), (f"{len(places)}", Ink.MUTED)]
        self.outdate()

    def _order_of(self, place: KnownPlace) -> Order:
        """Where we are comes last, since it is where nobody wants to go."""
        glance = self._elsewhere.glances.get(place.name)
        is_needy, is_well = bool(glance and glance.count), glance is None or glance.is_reachable
        return self._elsewhere.is_here(place), not is_needy, is_well, place.name

    def _cells_of(self, place: KnownPlace) -> Sequence[Line]:
        glance = self._elsewhere.glances.get(place.name)
        here = text("(here)" if self._elsewhere.is_here(place) else None, Ink.MUTED)
        return (
            joined(
                [text(place.name, Ink.BOLD if glance and glance.count else Ink.TEXT), here], (" ", Ink.TEXT)
            ),
            _state(glance),
            text(f"{len(glance.lists['agents']):,}" if glance and glance.is_reachable else None, Ink.MUTED),
            text(one_line(place.where), Ink.MUTED),
        )

    def _detail(self, place: KnownPlace | None, width: int, height: int) -> list[Line]:
        lines = list(wrap(text(one_line(self._fault, 400), Ink.BAD), width)) if self._fault else []
        glance = self._elsewhere.glances.get(place.name) if place else None
        if glance is None:
            return lines
        for remark in glance.remarks[:_LEAST_DETAIL]:
            lines += wrap(text(f"{glance.place.name}: {one_line(remark, 500)}", Ink.WARN), width)
        needy, room = glance.needy, max(1, height - len(lines))
        shown = len(needy) if len(needy) <= room else room - 1
        lines += islice(_agent_lines(glance, width), shown)
        if len(needy) > shown:
            lines.append(text(f"and {counted(len(needy) - shown, 'more agent')}", Ink.MUTED))
        if glance.is_reachable and not glance.count:
            lines.append(text("Nothing needs you there.", Ink.MUTED))
        return lines

    def _close(self) -> None:
        self.done, self._elsewhere.on_change = True, None

    def _open(self, place: KnownPlace) -> None:
        if self._elsewhere.is_here(place):
            self._close()
            return
        glance = self._elsewhere.glances.get(place.name)
        if place.fault or (glance and glance.was_cheap and not glance.is_reachable):
            raise UserError(f"{place.name} cannot be opened. - takes it off the list.")
        command = console_command(place, self._elsewhere.flags)
        env = environment_for(place) | {OPENED_ON: ""}
        notice = f"Opening {place.name}. Ctrl+C gives up; once it is open, q comes back."
        try:
            code = run_in_front(self._console_app, command, env, notice)
        except OSError as error:
            raise UserError(spell_os_error(error)) from error
        self._elsewhere.ask_again(place.name)
        if code:
            raise UserError(f"{place.name} ended with exit code {code}. What it printed shows when you quit.")

    def _ask_for_place(self) -> None:
        self._refuse_changes()
        is_listed = any(map(self._elsewhere.is_here, self._elsewhere.places.values()))
        where = Field("" if is_listed else str(self._options.root), "PATH, or HOST:PATH")
        name = Field(placeholder="optional")

        async def accept() -> None:
            given = required(where, "Write a path")
            database = self._options.database if given == str(self._options.root) else None
            place = await in_thread(keeping.place_at, given, None, database)
            await in_thread(keeping.keep, place, name.text.strip() or None)
            await self._elsewhere.read_list()
            self._elsewhere.ask_again(place.name)
            self.rows.select(place.name)

        said = blocks([text("A host is reached with your own ssh and its config, and must ask no password.")])
        self._show(Question("Add a workspace", said, accept, {"Where": where, "Name": name}, "Add"))

    def _ask_to_remove(self, place: KnownPlace) -> None:
        self._refuse_changes()

        async def accept() -> None:
            await in_thread(keeping.remove, place.name)
            await self._elsewhere.read_list()

        said = blocks(
            [text(one_line(place.where), Ink.MUTED), text("It leaves this list. Its agents go on.")]
        )
        self._show(Question(f"Remove {place.name}?", said, accept, verb="Remove"))

    def _refuse_changes(self) -> None:
        refuse_agents()
        if self._options.read_only:
            raise UserError("This console is read-only, so the list stays as it is.")

    def _show(self, dialog: Dialog) -> None:
        self._console_app.layout.dialogs.append(dialog)


def _state(glance: Glance | None) -> Line:
    if glance is None:
        return text("… asking", Ink.MUTED)
    if not glance.is_reachable:
        return text(f"? {glance.state}", Ink.WARN)
    older = text(", older" if glance.is_older else None, Ink.MUTED)
    if glance.count:
        return [(f"▲ {glance.count:,} need{'s' if glance.count == 1 else ''} you", Ink.BAD), *older]
    return [("● ", Ink.GOOD), ("well", Ink.MUTED), *older]


def _agent_lines(glance: Glance, width: int) -> Iterator[Line]:
    for agent in glance.needy:
        name, state = (one_line(word_of(agent, key)) for key in ("id", "state"))
        why = one_line(str(agent.get("summary") or ""))
        yield cut(
            joined([text(name, Ink.BOLD), text(state.replace("_", " "), Ink.BAD), text(why)], GAP), width
        )
