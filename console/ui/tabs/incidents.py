"""The Incidents tab: each suspension, with its report."""

from collections.abc import Iterable, Mapping, Sequence

from console.fleet.views import IncidentDetail, Update
from console.fleet.wording import spell_diagnosis
from console.rules.causes import known_cause
from console.ui.kit.lines import Ink, Line, joined
from console.ui.kit.markdown import markdown
from console.ui.kit.rows import Order
from console.ui.kit.table import Column
from console.ui.live import LiveView
from console.ui.status import status
from console.ui.tabs.parts import age, bullets, changes_in_brief, fact, section, seen_before, text
from console.ui.tabs.tab import Tab
from store.records.cases import Incident


class IncidentsTab(Tab[Incident, IncidentDetail]):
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

    def changes(self, update: Update) -> Mapping[str, Incident | None]:
        return update.incidents

    def order(self, item: Incident) -> Order:
        return not item.is_open, -item.opened_at.timestamp()

    def is_problem(self, item: Incident) -> bool:
        return item.is_open

    def agent_of(self, item: Incident) -> str:
        return item.agent_id

    def cause_of(self, item: Incident) -> str | None:
        return known_cause(item.diagnosis) if item.is_open else None

    def searched(self, item: Incident) -> str:
        return f"{item.id} {item.agent_id} {item.status} {spell_diagnosis(item.diagnosis)}"

    def cells(self, item: Incident) -> Sequence[Line]:
        return (
            text(item.id, Ink.BOLD if item.is_open else Ink.MUTED),
            text(item.agent_id),
            status(item.status),
            age(item.opened_at, self.view_state.now),
            text(spell_diagnosis(item.diagnosis), Ink.TEXT if item.is_open else Ink.MUTED),
            text(str(item.crash_count) if item.crash_count else None, Ink.MUTED),
        )

    def heading(self, item: Incident) -> Line:
        return joined([text(item.id, Ink.BOLD), text(item.agent_id), status(item.status)])

    def fetch(self, fleet: LiveView, item: Incident) -> IncidentDetail:
        return fleet.incident_detail(item.id)

    def describe(self, item: Incident, fetched: IncidentDetail | None, width: int) -> Iterable[Line]:
        fixes = item.diagnosis.fixes if item.is_open else ()
        yield from (
            *fact("Cause", text(spell_diagnosis(item.diagnosis), Ink.BOLD), width, most=3),
            *fact("Evidence", text(item.diagnosis.evidence, Ink.CODE), width, most=3),
            *changes_in_brief(item.diagnosis.changes, width),
            *bullets("Fix", fixes, width, Ink.GOOD),
            *fact("Outcome", text(item.outcome, Ink.GOOD), width),
            *fact("Seen by", text(item.acknowledged_by), width),
            *fact("File", text(item.report, Ink.MUTED), width),
            *seen_before(fetched.seen_before if fetched else (), self.view_state.now, width),
        )
        yield from section("Report", markdown(fetched.report if fetched else "", width), width)
