"""What happened in a stretch of time, and what is still open, for whoever takes over."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from console.fleet.fleet_view import FleetView
from console.fleet.money import spell_brake, spend_by
from console.fleet.views import MonitorState, Summary, TaskView
from console.fleet.wording import headline, next_steps, spell_diagnosis, spell_state
from console.workspace.workspace import Workspace
from store.db.queries import history
from store.records.cases import Incident, Review
from store.records.events import EventKind
from store.records.history import Crash, Event
from store.records.spend import Spent
from store.records.vocabulary import Reason, TaskStatus
from store.times import local_hour

USUAL_STRETCH = timedelta(hours=12)

_NOT_PEOPLE = ("monitor", "workspace")
_CONSEQUENCES = {
    *(EventKind.RESUME_SENT, EventKind.VERIFIED, EventKind.RECOVERED, EventKind.RESOLVED, EventKind.HELD),
    *(EventKind.STARTED, EventKind.STOPPED, EventKind.FINISHED, EventKind.SUSPENDED, EventKind.REGISTERED),
}
"""These carry the name of the operator whose action led to them."""
_DONE_BY_THE_MONITOR = (EventKind.AUTO_RESUMED, EventKind.BRAKE, EventKind.HELD, EventKind.PAUSED)
_REPAIRS = (EventKind.EDIT, EventKind.MONITOR_RELOAD)
_UNFINISHED = (TaskStatus.NEEDS_INPUT, TaskStatus.BLOCKED, TaskStatus.FAILED)


@dataclass(frozen=True, slots=True)
class PastOutage:
    incidents: tuple[Incident, ...]
    """Oldest first. The first speaks for all."""
    closed_at: datetime | None
    length: timedelta
    fixed_by: tuple[str, ...]

    @property
    def id(self) -> str:
        first = self.incidents[0]
        return first.outage if first.outage and self.incidents[1:] else first.id

    @property
    def agent_ids(self) -> list[str]:
        return list(dict.fromkeys(incident.agent_id for incident in self.incidents))


@dataclass(frozen=True, slots=True)
class DoneTask:
    view: TaskView
    at: datetime


@dataclass(frozen=True, slots=True)
class OpenMatter:
    kind: str
    id: str
    summary: str
    since: datetime | None = None
    next_step: str | None = None


@dataclass(frozen=True, slots=True)
class Digest:
    since: datetime
    until: datetime
    outages: tuple[PastOutage, ...]
    crashes: dict[str, list[Crash]]
    """By agent, whether or not they led to an outage."""
    reviews: tuple[Review, ...]
    actions: tuple[Event, ...]
    tasks_done: tuple[DoneTask, ...]
    spend: dict[str, Spent]
    """By agent, from the start of the first hour."""
    open: tuple[OpenMatter, ...]

    @property
    def total(self) -> Spent:
        return sum(self.spend.values(), Spent())


def digest_of(workspace: Workspace, fleet: FleetView, summary: Summary, since: datetime) -> Digest:
    now = workspace.now()
    with workspace.store.lock:
        events = history(workspace.store, Event, None, since=since)
        incidents = workspace.fleet.incidents.with_settled(since)
        reviews = workspace.fleet.reviews.with_settled(since)
        crashes: dict[str, list[Crash]] = {}
        for crash in history(workspace.store, Crash, None, since=since):
            crashes.setdefault(crash.agent_id, []).append(crash)
        recent = [each for each in incidents if each.closed_at is None or each.closed_at >= since]
        return Digest(
            since,
            now,
            tuple(_outages(recent, events, now)),
            crashes,
            tuple(sorted(_since(reviews, since), key=lambda review: (review.opened_at, review.id))),
            tuple(event for event in events if _is_action(event, fleet)),
            tuple(sorted(_tasks_done(fleet, events, since, now), key=lambda done: done.at)),
            spend_by(workspace, "agent", local_hour(since))[0],
            tuple(_open_matters(fleet, summary, recent, now)),
        )


def _since(reviews: Iterable[Review], since: datetime) -> Iterator[Review]:
    return (review for review in reviews if review.closed_at is None or review.closed_at >= since)


def _outages(incidents: list[Incident], events: list[Event], now: datetime) -> Iterator[PastOutage]:
    groups: dict[str, list[Incident]] = {}
    for incident in sorted(incidents, key=lambda each: (each.opened_at, each.id)):
        groups.setdefault(incident.outage or incident.id, []).append(incident)
    repairs = [event for event in events if event.kind in _REPAIRS]
    for group in groups.values():
        opened_at, ends = group[0].opened_at, [each.closed_at for each in group if each.closed_at]
        closed_at = max(ends) if len(ends) == len(group) else None
        concerned = {None, *(each.agent_id for each in group)}
        fixes = [
            f"{event.actor} {event.summary}"
            for event in repairs
            if closed_at and opened_at <= event.at <= closed_at and event.agent_id in concerned
        ]
        fixes += [each.outcome for each in group if each.outcome]
        yield PastOutage(tuple(group), closed_at, (closed_at or now) - opened_at, tuple(dict.fromkeys(fixes)))


def _is_action(event: Event, fleet: FleetView) -> bool:
    if event.actor in _NOT_PEOPLE:
        return event.kind in _DONE_BY_THE_MONITOR
    return is_by_a_person(event, fleet.agents)


def is_by_a_person(event: Event, agent_ids: Container[str]) -> bool:
    is_by_an_agent = event.actor == event.agent_id or event.actor in agent_ids
    return not (is_by_an_agent or event.actor in _NOT_PEOPLE or event.kind in _CONSEQUENCES)


def _tasks_done(fleet: FleetView, events: list[Event], since: datetime, now: datetime) -> Iterator[DoneTask]:
    """A task that does not say when it was done counts from when it was last seen to move."""
    moved_at = {event.summary.split()[0]: event.at for event in events if event.kind is EventKind.TASK}
    for view in fleet.tasks.values():
        is_done = view.task.status is TaskStatus.DONE and not view.task.crashed_agent
        at = view.task.completed_at or moved_at.get(view.id)
        if is_done and at and since <= at <= now:
            yield DoneTask(view, at)


def _open_matters(
    fleet: FleetView, summary: Summary, incidents: list[Incident], now: datetime
) -> Iterator[OpenMatter]:
    for monitor in summary.monitors:
        if monitor.needs_attention:
            state = "silent" if monitor.state is MonitorState.SILENT else "not running"
            step = monitor.trouble or "Start it: agent-console monitor --detach"
            yield OpenMatter("monitor", monitor.host, f"its monitor is {state}", monitor.last_pass_at, step)
    if brake := summary.money.brake:
        step = "Release it: agent-console brake --release"
        yield OpenMatter("brake", "brake", f"on, {spell_brake(brake, now)}", brake.since, step)
    needy = sorted((view for view in fleet.agents.values() if view.needs_attention), key=lambda v: v.order)
    for view in (view for view in needy if view.reason is not Reason.BRAKE):
        words = f"{spell_state(view.state)}: {headline(view, now)}"
        yield OpenMatter("agent", view.id, words, view.since, next(iter(next_steps(view)), None))
    listed = {view.id for view in needy}
    for incident in incidents:
        if incident.is_open and incident.agent_id not in listed:
            words = f"{incident.agent_id}: {spell_diagnosis(incident.diagnosis)}"
            yield OpenMatter("incident", incident.id, words, incident.opened_at)
    for task in sorted(fleet.tasks.values(), key=lambda view: view.order):
        if task.task.status in _UNFINISHED and task.task.crashed_agent not in listed:
            yield OpenMatter("task", task.id, f"{task.task.status.replace('_', ' ')}: {task.task.title}")
    for thread in (view.document for view in fleet.documents.values() if view.document.is_open):
        yield OpenMatter("thread", thread.id, f"awaits an answer: {thread.title}", thread.at)
