"""The view of the whole fleet, kept up to date by work in proportion to what changed."""

from collections import Counter
from dataclasses import replace
from datetime import datetime
from typing import TypeVar

from console.fleet.ceilings import budget_gap, budget_warnings
from console.fleet.health import monitors_of, warnings_of
from console.fleet.money import fleet_money
from console.fleet.standing import agent_view
from console.fleet.tasks import TaskGraph
from console.fleet.views import AgentView, DocumentView, Problem, ReviewView, Summary, TaskView, Update
from console.owners.registry import owner_of
from console.rules.agenda import Agenda
from console.rules.reviews import deadline_of, turn_of
from console.rules.state import is_monitored, next_change
from console.workspace.workspace import Workspace
from store.records.agents import Agent
from store.records.cases import Incident, Review
from store.records.entries import Cursor, Document
from store.records.files import File
from store.records.outbox import Job, JobKind
from store.records.policy import Policy
from store.records.vocabulary import State

V = TypeVar("V")
_HEALTHY = (State.IDLE, State.WORKING)
_ANY_ROLE = "any"


class FleetView:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._fleet = workspace.fleet
        self._changes = workspace.fleet.subscribe(Agent, File, Incident, Review, Job)
        self.agents: dict[str, AgentView] = {}
        self.tasks: dict[str, TaskView] = {}
        self.reviews: dict[str, ReviewView] = {}
        self._agenda = Agenda()
        self.documents: dict[str, DocumentView] = {}
        self._files: dict[str, File] = {}
        self._bad_files: dict[str, File] = {}
        self._graph = TaskGraph()
        self._replying: set[str] = set()
        self._hosts: dict[str, tuple[bool, Policy, float | None]] = {}
        self._states: Counter[State] = Counter()
        self._healthy_roles: Counter[str] = Counter()
        self._down: set[str] = set()
        self._attention: set[str] = set()
        self._stalling: set[str] = set()
        self._supervised_by_host: Counter[str] = Counter()
        self._caveats: dict[str, str] = {}
        self._config_warnings: dict[str, tuple[str, ...]] = {}
        self._unread_sessions: dict[str, str] = {}
        self._budget_gaps: dict[str, str] = {}
        self._last_now: datetime | None = None

    def update(self) -> Update:
        with self._workspace.store.lock:
            now = self._workspace.now()
            tasks, documents = self._update_files()
            reviews = self._update_reviews()
            reviewed = {view.review.agent_id for view in reviews.values() if view}
            agents = self._update_agents(now, reviewed, tasks_changed=bool(tasks))
            incidents = {key: self._fleet.incidents.get(key) for key in self._changes.take(Incident)}
            return Update(self._summary(now), agents, tasks, documents, incidents, reviews)

    def _update_files(self) -> tuple[dict[str, TaskView | None], dict[str, DocumentView | None]]:
        touched: set[str] = set()
        documents: dict[str, DocumentView | None] = {}
        for key in self._changes.take(File):
            file = self._fleet.files.get(key)
            _keep(self._bad_files, key, file if file and file.problem else None)
            if file and isinstance(file.entry, Cursor):
                continue
            touched |= self._graph.change(self._files.get(key), file)
            _keep(self._files, key, file)
            shown = _document_view(file) if file else None
            if _keep(self.documents, key, shown) or shown:
                documents[key] = shown
        if self._changes.take(Job):
            replying = {job.subject for job in self._fleet.jobs.values() if job.kind is JobKind.REPLY}
            touched, self._replying = touched | (replying ^ self._replying), replying
        tasks = {}
        for task_id in touched:
            view = self._graph.view(task_id, task_id in self._replying)
            # Its text may have changed, even if its header did not.
            if _keep(self.tasks, task_id, view) or view:
                tasks[task_id] = view
        return tasks, documents

    def _update_reviews(self) -> dict[str, ReviewView | None]:
        reviews: dict[str, ReviewView | None] = {}
        for key in self._changes.take(Review):
            view = None
            if review := self._fleet.reviews.get(key):
                policy = self._fleet.policy_of(self._fleet.agents.get(review.agent_id))
                view = ReviewView(review, turn_of(review), deadline_of(review, policy))
            _keep(self.reviews, key, view)
            reviews[key] = view
        return reviews

    def _update_agents(
        self, now: datetime, reviewed: set[str], tasks_changed: bool
    ) -> dict[str, AgentView | None]:
        keys = self._changes.take(Agent) | self._agenda.take_due(now) | reviewed
        if self._everything_changed(now):
            keys |= self._fleet.agents.keys()
        staffed = set(+self._healthy_roles)
        old = {key: self.agents.get(key) for key in keys}
        for key in keys:
            self._view_agent(key, now)
        by_role: dict[str | None, tuple[str, ...]] = {}
        is_shifted = tasks_changed or staffed != set(+self._healthy_roles)
        for key in self._down if is_shifted else self._down & keys:
            view = self.agents[key]
            old.setdefault(key, view)
            self.agents[key] = replace(view, blocks=self._blocks(view.agent, by_role))
        return {key: self.agents.get(key) for key, view in old.items() if view != self.agents.get(key)}

    def _everything_changed(self, now: datetime) -> bool:
        """A monitor that came or went, another policy, or a clock that was set back."""
        hosts = {
            name: (is_monitored(host, now), host.policy, host.fleet_budget)
            for name, host in self._fleet.hosts.items()
        }
        changed = hosts != self._hosts or (self._last_now is not None and now < self._last_now)
        self._hosts, self._last_now = hosts, now
        return changed

    def _view_agent(self, key: str, now: datetime) -> None:
        if old := self.agents.pop(key, None):
            self._count(old, -1)
        agent = self._fleet.agents.get(key)
        _keep(self._config_warnings, key, (agent.setup.warnings or None) if agent and agent.setup else None)
        _keep(self._caveats, key, agent.runs.current.caveat if agent and agent.runs.current else None)
        _keep(self._unread_sessions, key, agent.session.problem if agent and agent.session else None)
        _keep(self._budget_gaps, key, budget_gap(self._fleet, agent, now) if agent else None)
        if agent is not None:
            view = self.agents[key] = agent_view(self._fleet, agent, self._workspace.store.host, now)
            self._count(view, 1)
            self._agenda.note(key, next_change(agent, now, view.policy))

    def _count(self, view: AgentView, step: int) -> None:
        agent = view.agent
        self._states[view.state] += step
        if view.state in _HEALTHY and owner_of(agent).does_work:
            self._healthy_roles[_ANY_ROLE] += step
            self._healthy_roles[agent.role or _ANY_ROLE] += step
        if owner_of(agent).starts_runs and not agent.runs.stopped_at:
            self._supervised_by_host[agent.host] += step
        is_down = view.needs_attention or view.state in (State.STOPPED, State.PAUSED) or agent.recovery.resume
        for members, belongs in (
            (self._down, is_down),
            (self._attention, view.needs_attention),
            (self._stalling, view.is_stalling_at_work),
        ):
            if belongs and step > 0:
                members.add(agent.id)
            else:
                members.discard(agent.id)

    def _blocks(self, agent: Agent, by_role: dict[str | None, tuple[str, ...]]) -> tuple[str, ...]:
        if agent.role not in by_role:
            roles = {role for role in (agent.role, _ANY_ROLE) if role and self._healthy_roles[role] <= 0}
            by_role[agent.role] = tuple(self._graph.open_of_roles(roles))
        held = agent.claim or agent.question
        if held is None or held.task_id is None:
            return by_role[agent.role]
        return tuple(dict.fromkeys((*self._graph.held_up_by(held.task_id), *by_role[agent.role])))

    def _summary(self, now: datetime) -> Summary:
        workspace = self._workspace
        warnings = warnings_of(
            self._fleet, self._bad_files.values(), self._caveats, self._config_warnings, now
        )
        unread = (Problem(agent_id, problem) for agent_id, problem in sorted(self._unread_sessions.items()))
        return Summary(
            states=dict(+self._states),
            needing_attention=len(self._attention),
            stalling=len(self._stalling),
            monitors=monitors_of(self._fleet, workspace.store.host, set(+self._supervised_by_host), now),
            warnings=(*warnings, *unread, *budget_warnings(self._budget_gaps)),
            money=fleet_money(self._fleet, now),
            several_hosts=len(self._fleet.hosts) > 1,
            is_workspace=not workspace.is_empty,
            read_only=workspace.read_only,
        )


def _document_view(file: File) -> DocumentView | None:
    if isinstance(file.entry, Document) and file.entry.kind in ("thread", "fact", "resolution"):
        return DocumentView(file.entry, file.host, file.path)
    return None


def _keep(table: dict[str, V], key: str, value: V | None) -> bool:
    """Store or remove a value. Returns whether that changed anything."""
    old = table.pop(key, None)
    if value is not None:
        table[key] = value
    return old != value
