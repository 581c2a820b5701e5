"""An agent that someone else runs, and that reports to us through its mailbox."""

from datetime import datetime, timedelta

from console.owners.protocol import Enforcement, Owner, Presence, ResumePlan, ResumeRoute
from store.durations import short_age
from store.records.agents import Agent
from store.records.policy import Policy
from store.records.vocabulary import Activity


class ReportingOwner(Owner):
    starts_runs = False
    is_governed = True
    does_work = True

    def plan_resume(self, agent: Agent, fleet_command: tuple[str, ...]) -> ResumePlan:
        command = own_command(agent)
        if agent.is_down_by_orchestrator:
            return ResumePlan(ResumeRoute.ORCHESTRATOR, command or fleet_command)
        if command:
            return ResumePlan(ResumeRoute.COMMAND, command)
        return ResumePlan(ResumeRoute.MESSAGE if _takes_messages(agent) else ResumeRoute.DIRECTIVE)

    def enforcement(self, agent: Agent, can_freeze: bool) -> Enforcement:
        return Enforcement.HOOK if agent.life.hooked else Enforcement.DIRECTIVE

    def is_running(self, agent: Agent) -> bool:
        return self.does_work and agent.crashes.down_since is None

    def presence(self, agent: Agent, now: datetime, policy: Policy) -> Presence:
        if agent.life.has_reported:
            return Presence.PRESENT  # its silence makes it stuck instead
        fades_at = self.presence_changes_at(agent, policy)
        return Presence.PRESENT if fades_at and now <= fades_at else Presence.UNSEEN

    def presence_changes_at(self, agent: Agent, policy: Policy) -> datetime | None:
        if agent.life.has_reported or agent.life.last_at is None:
            return None
        is_locked = agent.claim is not None and agent.claim.locked
        return agent.life.last_at + (policy.claim_timeout if is_locked else policy.activity_timeout)

    def is_back(self, agent: Agent, down_since: datetime | None, now: datetime, policy: Policy) -> bool:
        life, resume = agent.life, agent.recovery.resume
        if life.last_at is None:
            return False
        if resume and _takes_messages(agent) and agent.work.activity is not Activity.WORKING:
            return False  # the end of its last turn is no sign that it goes on
        if resume:
            # Fleets write times in whole seconds.
            return life.signs > resume.signs and life.last_at >= resume.at.replace(microsecond=0)
        return down_since is not None and life.last_at > down_since

    def time_to_verify(self, policy: Policy) -> timedelta:
        return policy.resume_timeout

    def absence(self, agent: Agent, now: datetime, policy: Policy) -> str | None:
        if _takes_messages(agent):
            return None
        unseen = now - (agent.life.last_at or agent.first_seen)
        return f"it was last seen {short_age(unseen)} ago" if unseen > policy.reviewer_timeout else None


class ReviewerOwner(ReportingOwner):
    """A config entry with only a `review_command`, which runs when a review needs it."""

    does_work = False


def _takes_messages(agent: Agent) -> bool:
    return agent.session is not None and agent.session.takes_messages


def own_command(agent: Agent) -> tuple[str, ...]:
    return agent.setup.resume_command if agent.setup else ()
