"""The Incidents tab: each suspension with its report, and one row for those of one cause."""

from collections.abc import Iterable, Mapping, Sequence

from console.fleet.outages import Outage, changes_among
from console.fleet.views import IncidentDetail, Update
from console.fleet.wording import counted, some, spell_diagnosis
from console.rules.causes import open_in, shared_cause
from console.ui.kit.lines import Ink, Line, joined, paragraphs
from console.ui.kit.markdown import markdown
from console.ui.kit.rows import Order
from console.ui.kit.table import Column
from console.ui.live import LiveView
from console.ui.status import status
from console.ui.tabs.parts import (
    age,
    ago,
    all_changes,
    bullets,
    changes_in_brief,
    fact,
    label,
    section,
    seen_before,
    text,
    whose_word,
)
from console.ui.tabs.tab import Tab
from console.ui.view_state import ViewState
from store.records.cases import Incident
from store.text import one_line

Row = Incident | Outage


class IncidentsTab(Tab[Row, IncidentDetail]):
    name = "incidents"
    empty = ("No incidents", "One opens when an agent is suspended, with its cause and the fix.")
    columns = (
        Column("INCIDENT"),
        Column("AGENT", most=24),
        Column("STATUS"),
        Column("AGE", least=5, right=True),
        Column("CAUSE", least=30, most=56, stretches=True),
        Column("CRASHES", right=True, spare=1, drops_early=True),
    )
    share_beside = 0.5
    hints = ("resume", "ack", "close", "logs")

    def __init__(self, view_state: ViewState) -> None:
        super().__init__(view_state)
        self._open: dict[str, Incident] = {}
        self._outages: dict[str, Outage] = {}
        """Only those of several incidents."""
        self._expanded: set[str] = set()

    def changes(self, update: Update) -> Mapping[str, Row | None]:
        rows: dict[str, Row | None] = dict(update.incidents)
        touched = set()
        for key, incident in update.incidents.items():
            touched |= {each.outage for each in (self._open.pop(key, None), incident) if each and each.outage}
            if incident and incident.is_open:
                self._open[key] = incident
        for outage in touched:
            rows |= self._rows_of(outage)
        return rows

    def _rows_of(self, outage_id: str) -> dict[str, Row | None]:
        incidents = tuple(open_in(outage_id, self._open.values()))
        if len(incidents) > 1:
            self._outages[outage_id] = Outage(outage_id, incidents)
        else:
            self._outages.pop(outage_id, None)
        is_folded = outage_id in self._outages and outage_id not in self._expanded
        members = {each.id: None if is_folded else each for each in incidents}
        return {outage_id: self._outages.get(outage_id), **members}

    def apply(self, changes: Mapping[str, Row | None]) -> None:
        """The selection follows an incident into its outage, and an outage counts as one problem."""
        selected = self.rows.selected
        super().apply(changes)
        if isinstance(selected, Incident) and selected.id not in self.rows.items:
            self.rows.select(selected.outage or "")
        self.problems -= {key for key, each in self._open.items() if each.outage in self._outages}

    def members(self, item: Row) -> Sequence[Incident]:
        return item.incidents if isinstance(item, Outage) else (item,)

    def toggle_selected(self) -> bool:
        if not isinstance(outage := self.rows.selected, Outage):
            return False
        self._expanded ^= {outage.id}
        self.apply(self._rows_of(outage.id))
        return True

    def open_label(self) -> str | None:
        if not isinstance(outage := self.rows.selected, Outage):
            return None
        return "Fold" if outage.id in self._expanded else "Expand"

    def reveal(self, key: str) -> None:
        if key in self._open and (outage := self._open[key].outage):
            self._expanded.add(outage)
            self.apply(self._rows_of(outage))
        super().reveal(key)

    def _outage_of(self, item: Row) -> Outage | None:
        if isinstance(item, Outage):
            return item
        return self._outages.get(item.outage or "") if item.is_open else None

    def order(self, item: Row) -> Order:
        """An outage's incidents stand under it."""
        outage = self._outage_of(item)
        first = self.members(outage or item)[0]
        place = item.opened_at.timestamp() if isinstance(item, Incident) else 0.0
        return not first.is_open, -first.opened_at.timestamp(), first.id, place

    def is_problem(self, item: Row) -> bool:
        return self.members(item)[0].is_open

    def agent_of(self, item: Row) -> str:
        return self.members(item)[0].agent_id

    def cause_of(self, item: Row) -> str | None:
        return shared_cause(self.members(item)[0]) if self.is_problem(item) else None

    def searched(self, item: Row) -> str:
        return " ".join(
            f"{each.id} {each.outage or ''} {each.agent_id} {each.status} {spell_diagnosis(each.diagnosis)}"
            for each in self.members(item)
        )

    def cells(self, item: Row) -> Sequence[Line]:
        incidents = self.members(item)
        first, crashes = incidents[0], sum(each.crash_count for each in incidents)
        name = text(item.id, Ink.BOLD if first.is_open else Ink.MUTED)
        if isinstance(item, Outage):
            name = [("▾ " if item.id in self._expanded else "▸ ", Ink.ACCENT), *name]
        elif self._outage_of(item):
            name = text(f"  {item.id}")
        return (
            name,
            text(self._who(item)),
            status(item.status),
            age(first.opened_at, self.view_state.now),
            text(spell_diagnosis(first.diagnosis), Ink.TEXT if first.is_open else Ink.MUTED),
            text(str(crashes) if crashes else None, Ink.MUTED),
        )

    def _who(self, item: Row) -> str:
        return counted(len(item.incidents), "agent") if isinstance(item, Outage) else item.agent_id

    def heading(self, item: Row) -> Line:
        return joined([text(item.id, Ink.BOLD), text(self._who(item)), status(item.status)])

    def fetch(self, fleet: LiveView, item: Row) -> IncidentDetail:
        return fleet.incident_detail(self.members(item)[0].id)

    def describe(self, item: Row, fetched: IncidentDetail | None, width: int) -> Iterable[Line]:
        if isinstance(item, Outage):
            return self._describe_outage(item, fetched, width)
        return self._describe_incident(item, fetched, width)

    def _describe_outage(self, outage: Outage, fetched: IncidentDetail | None, width: int) -> Iterable[Line]:
        first, changes = outage.incidents[0], changes_among(outage.incidents)
        names = [each.agent_id for each in outage.incidents]
        return (
            *fact("Cause", text(spell_diagnosis(first.diagnosis), Ink.BOLD), width, most=3),
            *fact("Evidence", text(first.diagnosis.evidence, Ink.CODE), width, most=3),
            *whose_word(first.diagnosis, self.view_state, width),
            *changes_in_brief(changes, width),
            *bullets("Fix", first.diagnosis.fixes, width, Ink.GOOD),
            *fact("Agents", text(some(names, 20)), width),
            *fact("Seen by", text(first.acknowledged_by), width),
            *self._exchanges(first, width),
            *all_changes(changes, width),
            *seen_before(fetched.seen_before if fetched else (), self.view_state.now, width),
        )

    def _describe_incident(
        self, item: Incident, fetched: IncidentDetail | None, width: int
    ) -> Iterable[Line]:
        fixes = item.diagnosis.fixes if item.is_open else ()
        yield from (
            *fact("Cause", text(spell_diagnosis(item.diagnosis), Ink.BOLD), width, most=3),
            *fact("Evidence", text(item.diagnosis.evidence, Ink.CODE), width, most=3),
            *whose_word(item.diagnosis, self.view_state, width),
            *changes_in_brief(item.diagnosis.changes, width),
            *bullets("Fix", fixes, width, Ink.GOOD),
            *fact("Outcome", text(item.outcome, Ink.GOOD), width),
            *fact("Seen by", text(item.acknowledged_by), width),
            *fact("File", text(item.report, Ink.MUTED), width),
            *self._exchanges(item, width),
            *seen_before(fetched.seen_before if fetched else (), self.view_state.now, width),
        )
        yield from section("Report", markdown(fetched.report if fetched else "", width), width)

    def _exchanges(self, item: Incident, width: int) -> Iterable[Line]:
        lines: list[Line] = []
        for exchange in reversed(item.exchanges or ()):
            asked = text(f"{exchange.actor}: {one_line(exchange.question, 500)}", Ink.BOLD)
            lines += fact(ago(exchange.at, self.view_state.now), asked, width)
            lines += paragraphs(exchange.answer, width, Ink.TEXT, label(""))
        return section("Questions, and a model's answers", lines, width)
