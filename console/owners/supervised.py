"""An agent that our monitor runs."""

from datetime import datetime, timedelta

from console.owners.protocol import Enforcement, Owner, Presence, ResumePlan, ResumeRoute
from store.records.agents import Agent
from store.records.policy import Policy


class SupervisedOwner(Owner):
    starts_runs = True
    is_governed = True
    does_work = True

    def plan_resume(self, agent: Agent, fleet_command: tuple[str, ...]) -> ResumePlan:
        return ResumePlan(ResumeRoute.RESTART)

    def enforcement(self, agent: Agent, can_freeze: bool) -> Enforcement:
        if agent.runs.current is None:
            return Enforcement.NOT_RESTARTED
        if can_freeze:
            return Enforcement.FROZEN
        return Enforcement.HOOK if agent.life.hooked else Enforcement.DIRECTIVE

    def is_running(self, agent: Agent) -> bool:
        return _up_since(agent) is not None

    def presence(self, agent: Agent, now: datetime, policy: Policy) -> Presence:
        run, life = agent.runs.current, agent.life
        start_at = agent.runs.start_at
        if run is None and start_at is not None and start_at > now:
            return Presence.BETWEEN_RUNS
        if run is None or not self.is_running(agent):
            return Presence.STARTING
        has_spoken = life.has_reported and life.last_at is not None and life.last_at > run.asked_at
        return Presence.PRESENT if has_spoken or self.is_back(agent, None, now, policy) else Presence.STARTING

    def presence_changes_at(self, agent: Agent, policy: Policy) -> datetime | None:
        up_since = _up_since(agent)
        return up_since + policy.stable_after if up_since else None

    def is_back(self, agent: Agent, down_since: datetime | None, now: datetime, policy: Policy) -> bool:
        stable_at = self.presence_changes_at(agent, policy)
        return stable_at is not None and now >= stable_at

    def time_to_verify(self, policy: Policy) -> timedelta:
        return max(policy.resume_timeout, policy.stable_after + policy.stop_timeout)

    def absence(self, agent: Agent, now: datetime, policy: Policy) -> str | None:
        return None if agent.runs.current else "it is not running"


def _up_since(agent: Agent) -> datetime | None:
    run = agent.runs.current
    return None if run is None or run.stopping or run.lost or run.unwell else run.started_at
