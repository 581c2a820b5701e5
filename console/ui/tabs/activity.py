"""The Activity tab: what happened, who did it, newest first."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from console.fleet.views import Update
from console.ui.kit.lines import Ink, Line, joined
from console.ui.kit.rows import Order
from console.ui.kit.table import Column
from console.ui.tabs.parts import bullets, clock, fact, text, when
from console.ui.tabs.tab import Tab
from store.records.history import Event

Numbered = tuple[int, Event]

_MOST_EVENTS = 5000
_INKS = {
    **dict.fromkeys(("crashed", "suspended", "escalated", "resume_failed", "reply_failed"), Ink.BAD),
    **dict.fromkeys(
        ("dialectic_triggered", "paused", "stalling", "error", "refused", "brake", "budget_warning"), Ink.WARN
    ),
    **dict.fromkeys(("resolved", "recovered", "verified"), Ink.GOOD),
}


class ActivityTab(Tab[Numbered, None]):
    name = "activity"
    empty = (
        "Nothing has happened yet",
        "Crashes, decisions and operators' actions show here at once.",
    )
    columns = (
        Column("TIME", right=True),
        Column("AGENT", most=20),
        Column("EVENT", most=20, spare=1),
        Column("WHAT HAPPENED", least=40, most=56, stretches=True),
        Column("BY", most=16, spare=2, drops_early=True),
    )
    share_beside, share_below = 0.3, 0.25
    hints = ("logs",)
    counts_problems = False

    def changes(self, update: Update) -> Mapping[str, Numbered | None]:
        new = update.events[-_MOST_EVENTS:]
        oldest = islice(self.rows.items, max(0, len(self.rows.items) + len(new) - _MOST_EVENTS))
        gone = (*oldest, *map(str, update.withdrawn_events))
        return {**dict.fromkeys(gone), **{self.identity(item): item for item in new}}

    def take(self, update: Update) -> None:
        at_newest = self.rows.position == 0
        super().take(update)
        if at_newest:
            self.rows.move_to(0)

    def identity(self, item: Numbered) -> str:
        return str(item[0])

    def order(self, item: Numbered) -> Order:
        return -item[1].at.timestamp(), -item[0]

    def is_problem(self, item: Numbered) -> bool:
        return _INKS.get(item[1].kind) in (Ink.BAD, Ink.WARN)

    def agent_of(self, item: Numbered) -> str | None:
        return item[1].agent_id

    def searched(self, item: Numbered) -> str:
        event = item[1]
        return f"{event.agent_id or ''} {event.kind} {event.actor} {event.summary}"

    def cells(self, item: Numbered) -> Sequence[Line]:
        event = item[1]
        return (
            text(clock(event.at, self.view_state.now), Ink.MUTED),
            text(event.agent_id),
            _kind(event),
            text(event.summary),
            text(event.actor, Ink.MUTED),
        )

    def heading(self, item: Numbered) -> Line:
        return joined([text(item[1].agent_id, Ink.BOLD), _kind(item[1])])

    def describe(self, item: Numbered, fetched: None, width: int) -> Iterable[Line]:
        event = item[1]
        yield from bullets("What", [event.summary], width)
        yield from fact("When", when(event.at, self.view_state.now), width)
        yield from fact("By", text(event.actor), width)


def _kind(event: Event) -> Line:
    return text(event.kind.replace("_", " "), _INKS.get(event.kind, Ink.MUTED))
