"""What an operator action is made of."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from enum import Enum
from pathlib import Path
from typing import Any

from console.actions.names import HELP
from console.fleet.views import AgentView, DocumentView, MonitorView, TaskView
from console.ingest.ingest import Ingest
from console.workspace.workspace import Workspace
from store.records.cases import Incident
from store.records.reports import Argument
from store.records.vocabulary import Phase

DONE, FAILED, UNVERIFIED = 0, 1, 5
Subject = AgentView | Incident | TaskView | DocumentView | MonitorView


@dataclass(frozen=True, slots=True)
class Request:
    targets: tuple[str, ...] = ()
    """Ids of agents, incidents or tasks. Review actions take an agent's or a review's."""
    reason: str | None = None
    force: bool = False
    text: str = ""
    """A reply, a message or a question."""
    request_id: str | None = None
    """The session's request that the operator saw."""
    title: str | None = None
    """A new task's title; or a task's or thread's as the operator saw it, since ids get reused."""
    role: str | None = None
    priority: int | None = None
    after: tuple[str, ...] = ()
    """The tasks that a new one waits on."""
    reviewer: str | None = None
    """An agent's id or `operator`; None for the best eligible one."""
    phase: Phase = Phase.SYNTHESIS
    argument: Argument = Argument()
    timeout: timedelta = timedelta(seconds=150)
    wait: bool = True
    same_cause: bool = False
    """The targets are incidents, and stand for every agent that is suspended for the cause of one."""
    command: tuple[str, ...] = ()
    cwd: Path | None = None
    env: tuple[str, ...] = field(default=(), repr=False)
    """A new agent's variables, each as NAME=VALUE."""
    terminal: bool = False
    continue_conversation: bool = False
    approvals: bool = False
    """Whether a program that then hides its own dialog is to be answered from here."""
    replicas: int = 1
    env_file: Path | None = None
    then_resume: tuple[str, ...] = ()
    """Agents that were down for want of that env file."""
    config_signature: str | None = None
    """Of the config file as the operator was told of it."""
    cause: str = ""
    category: str | None = None
    fixes: tuple[str, ...] = ()
    withdraw: bool = False


@dataclass(frozen=True, slots=True)
class Outcome:
    target: str
    code: int
    """As the exit code: 0 done, 1 failed or refused, 4 no such thing, 5 accepted but not verified."""
    message: str
    final: bool = True
    """False for word on the way; the target's final outcome follows."""
    tried: bool = True
    """False if it was left alone because of what became of another target."""
    review_id: str | None = None
    reviewer_id: str | None = None
    answer: str | None = None
    """The analyst's."""


@dataclass(frozen=True)
class Operator:
    """A person who acts on a workspace."""

    ingest: Ingest
    actor: str
    turn: threading.RLock = field(default_factory=threading.RLock)
    """Held while ingesting, when other threads share the ingest."""
    cancel: threading.Event = field(default_factory=threading.Event)
    """Set to give up waiting. What was committed stands."""

    @property
    def workspace(self) -> Workspace:
        return self.ingest.workspace


class Input(Enum):
    """What the operator must supply besides the target."""

    REASON = "reason"
    TEXT = "text"
    REVIEWER = "reviewer"
    VERDICT = "verdict"
    ANSWER = "answer"
    APPROVALS = "approvals"
    CORRECTION = "correction"
    QUESTION = "question"
    TASK = "task"
    ROLE = "role"


@dataclass(frozen=True, slots=True)
class Action:
    name: str
    key: str
    label: str
    subject: type[Subject]
    objection: Callable[[Any], str | None]
    """Why it is not available for this subject, or None. It is checked again when it is performed."""
    effect: Callable[[Operator, Any], str]
    """One sentence for the confirmation: what will happen to this subject, and what will run."""
    perform: Callable[[Operator, Request], Iterator[Outcome]]
    needs: Callable[[Any], Input | None] = lambda subject: None
    takes_several: bool = False
    changes_config: bool = False
    """The console then has a dialog of its own for it, which works out the effect from the file."""
    begins_workspace: bool = False
    """It is let into a folder that is no workspace yet, and deals with that itself."""
    takes_incident: bool = False
    """A selected incident is its subject, in place of that incident's agent."""
    takes_thread: bool = False
    is_fleet_wide: bool = False

    @property
    def help(self) -> str:
        return HELP[self.name]
