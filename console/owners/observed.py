"""An agent of another orchestrator, known only from that one's files."""

from console.owners.protocol import Enforcement, ResumePlan, ResumeRoute
from console.owners.reporting import ReportingOwner, own_command
from store.records.agents import Agent


class ObservedOwner(ReportingOwner):
    is_governed = False

    def plan_resume(self, agent: Agent, fleet_command: tuple[str, ...]) -> ResumePlan:
        return ResumePlan(ResumeRoute.ORCHESTRATOR, own_command(agent) or fleet_command)

    def enforcement(self, agent: Agent, can_freeze: bool) -> Enforcement:
        return Enforcement.ADVICE
