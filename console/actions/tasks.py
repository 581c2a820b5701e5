"""Replying to a task that waits for a person."""

from collections.abc import Iterator

from console.actions import steps
from console.actions.model import DONE, FAILED, UNVERIFIED, Operator, Outcome, Request
from console.fleet.lookup import not_found
from console.fleet.tasks import TaskGraph
from console.fleet.views import TaskView
from console.transitions.journal import order, record
from console.transitions.recovery import LEFT_TO_OPERATOR
from store.db.fleet import Fleet
from store.db.queries import history
from store.errors import UsageError, UserError
from store.files import layout
from store.records.entries import Task
from store.records.events import EventKind
from store.records.history import Event
from store.records.outbox import JobKind
from store.records.vocabulary import TaskStatus
from store.text import clean

_LONGEST_REPLY = 20_000


def objection(view: TaskView) -> str | None:
    if view.pending:
        return f"a reply to {view.id} is already on its way"
    if view.task.status not in (TaskStatus.NEEDS_INPUT, TaskStatus.BLOCKED):
        return f"{view.id} is {view.task.status}; only a blocked or needs_input task takes a reply"
    return None


def effect(operator: Operator, view: TaskView) -> str:
    pushes = (operator.workspace.root / layout.UPSTREAM).exists()
    crashed = view.task.crashed_agent
    return f"Adds your decision and makes it available{', by a push upstream' if pushes else ''}." + (
        f" This does not resume {crashed}." if crashed else ""
    )


def reply(operator: Operator, request: Request) -> Iterator[Outcome]:
    store, text = operator.workspace.store, clean(request.text).strip()
    if not 0 < len(text) <= _LONGEST_REPLY:
        raise UsageError(f"a reply has 1 to {_LONGEST_REPLY:,} characters. Write the decision as its text.")
    with store.write() as tx:
        view = _find(tx.fleet, request.targets[0])
        if request.title not in (None, view.task.title):
            raise UserError(f"{view.id} is now another task. Read it again before you reply.")
        if refusal := objection(view):
            raise UserError(refusal)
        job = order(
            tx,
            JobKind.REPLY,
            view.host,
            view.id,
            operator.actor,
            text=text,
            title=view.task.title,
            delay=LEFT_TO_OPERATOR,
        )
        record(tx, EventKind.REPLY, view.task.agent_id, operator.actor, f"replied to {view.id}: {text}")
    failed_before = history(store, Event, 1, kind=EventKind.REPLY_FAILED)
    steps.run_if_local(operator, job)
    steps.catch_up(operator)

    def is_written() -> bool:
        left = store.fleet.jobs.get(job.id)
        return left is None or left.awaits is not None

    why = None if is_written() else steps.no_monitor(operator, job.host)
    if why or not steps.wait_until(operator, request.timeout.total_seconds(), is_written):
        yield Outcome(
            view.id, UNVERIFIED, f"the reply is recorded for {job.host}, but {why or 'not yet written'}"
        )
    elif (failed := history(store, Event, 1, kind=EventKind.REPLY_FAILED)) != failed_before:
        yield Outcome(view.id, FAILED, failed[0].summary)
    elif job.id in store.fleet.jobs:
        yield Outcome(view.id, DONE, f"the reply to {view.id} is pushed upstream, and pending until it syncs")
    else:
        yield Outcome(view.id, DONE, f"{view.id} has your reply, and is available again")


def _find(fleet: Fleet, name: str) -> TaskView:
    graph, known = TaskGraph(), set()
    for file in fleet.files.values():
        if isinstance(file.entry, Task):
            known.add(file.entry.id)
            if file.entry.id in (name, name.upper()):
                graph.change(None, file)
    task_id = name if name in known else name.upper()
    pending = any(job.kind is JobKind.REPLY and job.subject == task_id for job in fleet.jobs.values())
    if (view := graph.view(task_id, pending)) is None:
        raise not_found("task", name, (), "tasks")
    return view
