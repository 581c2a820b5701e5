"""Who restarts an agent, and so what we can know of it and do to it. Owners only answer; they are pure."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import Protocol

from store.records.agents import Agent
from store.records.policy import Policy


class ResumeRoute(Enum):
    IN_PLACE = auto()
    """The hold is lifted, and the agent goes on in place."""
    RESTART = auto()
    DIRECTIVE = auto()
    MESSAGE = auto()
    """A directive, and a message to its session, which may sit at its prompt."""
    COMMAND = auto()
    ORCHESTRATOR = auto()
    """By a command, or else through its crash history. A suspension stands until it has been told."""


@dataclass(frozen=True, slots=True)
class ResumePlan:
    """What a resume will do. The dialog words it, and the action and its job carry it out."""

    route: ResumeRoute
    command: tuple[str, ...] = ()

    @property
    def needs_job(self) -> bool:
        return self.route in (ResumeRoute.COMMAND, ResumeRoute.ORCHESTRATOR)


class Enforcement(Enum):
    """How far a hold really reaches."""

    FROZEN = auto()
    NOT_RESTARTED = auto()
    HOOK = auto()
    DIRECTIVE = auto()
    ADVICE = auto()


class Presence(Enum):
    STARTING = auto()
    BETWEEN_RUNS = auto()
    PRESENT = auto()
    UNSEEN = auto()


class Owner(Protocol):
    starts_runs: bool
    """The monitor starts and stops the agent, and sees it exit. Otherwise we have only its word, or files."""
    is_governed: bool
    """Holds, verdicts and auto-resumes bind the agent. Otherwise they are advice."""
    does_work: bool
    """Otherwise it only reviews, and is never judged."""

    def plan_resume(self, agent: Agent, fleet_command: tuple[str, ...]) -> ResumePlan:
        """`fleet_command` resumes any agent of another orchestrator. It never changes the route."""

    def enforcement(self, agent: Agent, can_freeze: bool) -> Enforcement: ...

    def is_running(self, agent: Agent) -> bool:
        """Whether it is up as far as we know, so that its silence would mean something."""

    def presence(self, agent: Agent, now: datetime, policy: Policy) -> Presence:
        """What is known of an agent that is in no trouble."""

    def presence_changes_at(self, agent: Agent, policy: Policy) -> datetime | None: ...

    def is_back(self, agent: Agent, down_since: datetime | None, now: datetime, policy: Policy) -> bool:
        """Whether it has been seen working since it crashed or was resumed."""

    def time_to_verify(self, policy: Policy) -> timedelta: ...

    def absence(self, agent: Agent, now: datetime, policy: Policy) -> str | None:
        """Why it would not hear of a review that it was given."""
