"""Several open incidents of one cause, seen as one."""

from collections.abc import Sequence
from dataclasses import dataclass

from console.fleet.wording import counted
from store.records.cases import Incident
from store.records.vocabulary import IncidentStatus

_MOST_CHANGES = 8
_NAMED_AGENTS = 3


@dataclass(frozen=True, slots=True)
class Outage:
    id: str
    incidents: tuple[Incident, ...]
    """Oldest first. The first speaks for all."""

    @property
    def status(self) -> IncidentStatus:
        is_unheeded = any(each.status is IncidentStatus.OPEN for each in self.incidents)
        return IncidentStatus.OPEN if is_unheeded else IncidentStatus.ACKNOWLEDGED


def changes_among(incidents: Sequence[Incident]) -> list[str]:
    """What changed for these agents, the commonest first. A change that not all share names those who do."""
    everyone = {incident.agent_id for incident in incidents}
    agents: dict[str, dict[str, None]] = {}
    for incident in incidents:
        for change in incident.diagnosis.changes:
            agents.setdefault(change, {})[incident.agent_id] = None
    lines = []
    for change, names in sorted(agents.items(), key=lambda pair: -len(pair[1]))[:_MOST_CHANGES]:
        who = ", ".join(names) if len(names) <= _NAMED_AGENTS else counted(len(names), "agent")
        lines.append(change if len(names) == len(everyone) else f"{change} ({who})")
    if len(agents) > _MOST_CHANGES:
        lines.append(f"and {len(agents) - _MOST_CHANGES:,} more, in each agent's report")
    return lines
