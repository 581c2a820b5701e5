"""The tabs, the list and its detail: moving about, filtering and marking."""

from typing import Any

from textual.geometry import Region

from console.fleet.views import AgentView, Update
from console.ui.detail import Detail
from console.ui.kit.field import Field
from console.ui.kit.keymap import Press
from console.ui.kit.lines import Ink, joined
from console.ui.kit.pane import Canvas
from console.ui.kit.split import LIST_FRAME, is_side_by_side, split
from console.ui.tabs.parts import text
from console.ui.tabs.registry import TABS
from console.ui.view_state import ViewState
from store.errors import UserError


class Browser:
    def __init__(self, view_state: ViewState, detail: Detail) -> None:
        self.tabs = {tab.name: tab(view_state) for tab in TABS}
        self.tab = self.tabs[TABS[0].name]
        self.is_reading = False
        """The detail has the keys."""
        self.is_zoomed = False
        self._view_state, self._detail = view_state, detail
        self._visited = {self.tab.name}

    @property
    def agent(self) -> AgentView | None:
        """The agent that the selected row is about."""
        selected = self.tab.rows.selected
        return None if selected is None else self._view_state.agents.get(self.tab.agent_of(selected) or "")

    @property
    def agents_on_screen(self) -> list[AgentView]:
        tab = self.tabs["agents"]
        if self.tab is not tab or tab.rows.selected is None:
            return []
        return [tab.rows.selected] if self.is_zoomed else tab.table.drawn

    def take(self, update: Update) -> None:
        for tab in self.tabs.values():
            tab.take(update)

    def go_to(self, name: str, key: str | None = None) -> None:
        if name == "agents" and self.tab.passes_on_its_agent and self.agent:
            self.tabs[name].rows.select(self.agent.id)
        self.tab = self.tabs[name]
        if name not in self._visited:  # nobody chose its selection, and worse rows may have come since
            self._visited.add(name)
            self.tab.rows.move_to(0)
        self.tab.table.outdate()
        self.is_reading = self.is_zoomed = False
        if key:
            self.tab.reveal(key)

    def go_to_next_needy(self) -> None:
        """The next agent that needs attention, in the list's order, and from its top again."""
        tab, current = self.tabs["agents"], self.agent
        views = sorted(self._view_state.agents.values(), key=lambda view: (tab.order(view), view.id))
        needy = [view.id for view in views if view.needs_attention]
        if not needy:
            raise UserError("no agent needs you now")
        after = needy.index(current.id) + 1 if current and current.id in needy and self.tab is tab else 0
        self.go_to("agents", needy[after % len(needy)])

    def step(self, by: int) -> None:
        names = list(self.tabs)
        self.go_to(names[(names.index(self.tab.name) + by) % len(names)])

    def move(self, press: Press) -> bool:
        return (self._detail.pane if self.is_reading else self.tab.table).move(press)

    def open(self) -> None:
        if self.is_reading or not self.tab.toggle_selected():
            self.is_reading = self.is_zoomed = not self.is_zoomed

    def switch_pane(self) -> None:
        self.is_reading, self.is_zoomed = not self.is_reading, False

    def back(self) -> bool:
        """False if there was nothing to back out of."""
        if self.is_reading:
            self.is_reading = self.is_zoomed = False
        elif self.tab.rows.marks:
            self.tab.rows.marks.clear()
        elif self.tab.is_narrowed:
            self.tab.widen()
        else:
            return False
        return True

    def begin_filter(self) -> None:
        self.tab.table.search = Field(self.tab.query)
        self.is_reading = self.is_zoomed = False

    async def type_filter(self, field: Field, press: Press) -> None:
        if press.key in ("enter", "escape"):
            self.tab.table.end_search()
            if press.key == "escape":
                self.tab.widen()
        elif press.key in ("up", "down", "pageup", "pagedown"):
            self.tab.table.move(press)
        else:
            await field.press(press)
            self.tab.query = field.text
            self.tab.narrow()

    def toggle_problems(self) -> None:
        self.tab.problems_only = not self.tab.problems_only
        self.tab.narrow()

    def mark(self) -> None:
        rows = self.tab.rows
        if rows.selected is not None:
            rows.marks ^= {rows.identity(rows.selected)}
            rows.move_to(rows.position + 1)

    def mark_alike(self) -> str:
        """Mark the rows that share the selected row's cause, or else the commonest. Returns the cause."""
        selected = self.tab.rows.selected
        cause = None if selected is None else self.tab.cause_of(selected)
        is_shared = len(self._view_state.failing.get(cause or "", ())) > 1
        if not is_shared and (commonest := self._view_state.commonest_cause()):
            cause = commonest
            self.go_to("agents")
        if cause is None or cause not in self._view_state.failing:
            raise UserError("no known cause is shared here; mark rows one by one")
        tab = self.tab
        tab.widen()
        tab.rows.marks = {tab.identity(item) for item in tab.rows if tab.cause_of(item) == cause}
        return self._view_state.spell_cause(cause)

    def chosen(self, several: bool) -> list[Any]:
        """The marked rows in their order, or else the selected one. A folded row gives those in it."""
        rows = self.tab.rows
        chosen = [] if rows.selected is None else [rows.selected]
        if several and rows.marks:
            marked = (rows.items[key] for key in rows.marks)
            chosen = sorted(marked, key=lambda item: (self.tab.order(item), rows.identity(item)))
        members = {rows.identity(each): each for item in chosen for each in self.tab.members(item)}
        return list(members.values())[: None if several else 1]

    def arrange(self, area: Region) -> dict[Canvas, Region]:
        tab, table, detail = self.tab, self.tab.table, self._detail.pane
        selected = tab.rows.selected
        if selected is None:
            self.is_reading = self.is_zoomed = False
        table.active, detail.active = not self.is_reading, self.is_reading
        table.shows_selection = True
        self._label_list()
        own = tab.arrange(area, detail)
        if selected is None:
            table.when_empty = tab.when_nothing_shows()
            return {table: area}
        self._detail.follow(tab, selected)
        if self.is_zoomed:
            return {detail: area}
        if own:
            return {detail: area} if self.is_reading and detail not in own else own
        parts = split(area, len(tab.rows.items), tab.share_beside, tab.share_below)
        if parts is None:
            return {detail if self.is_reading else table: area}
        for_list, for_detail = parts
        if is_side_by_side(area):
            return {**self._with_activity(for_list), detail: for_detail}
        return {table: for_list, detail: for_detail}

    def _with_activity(self, area: Region) -> dict[Canvas, Region]:
        """Lay out the list, and the latest events under it if it is short."""
        activity, needed = self.tabs["activity"], len(self.tab.rows.items) + LIST_FRAME
        height = max(needed, area.height // 2)
        is_of_use = self.tab is not activity and activity.rows and not activity.is_narrowed
        if not is_of_use or area.height - height < 3 * LIST_FRAME:
            return {self.tab.table: area}
        activity.rows.move_to(0)
        events = activity.table
        events.title, events.note = text("Activity", Ink.BOLD), ()
        events.active = events.shows_selection = False
        top, bottom = area.split_horizontal(height)
        return {self.tab.table: top, events: bottom}

    def _label_list(self) -> None:
        tab, rows = self.tab, self.tab.rows
        count = f"{len(rows):,} of {len(rows.items):,}" if tab.is_narrowed else f"{len(rows):,}"
        title = [[(tab.name.title(), Ink.BOLD), (f" {count}", Ink.MUTED)]]
        if tab.problems_only:
            title.append([("problems only", Ink.WARN)])
        if tab.query and not tab.table.search:
            title.append([("/", Ink.ACCENT), (tab.query, Ink.TEXT)])
        marked = text(f"{len(rows.marks):,} marked" if rows.marks else None, Ink.ACCENT | Ink.BOLD)
        stale = text("last known" if self._view_state.summary.stale else None, Ink.BAD)
        tab.table.title, tab.table.note = joined(title), joined([marked, stale])
