"""Adding, assigning and releasing tasks."""

import re
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from console.actions import steps
from console.actions.model import DONE, FAILED, UNVERIFIED, Operator, Outcome, Request
from console.fleet.lookup import not_found
from console.fleet.tasks import find_task
from console.fleet.views import MonitorView, TaskView
from console.transitions.journal import because, order, record
from console.transitions.recovery import LEFT_TO_OPERATOR
from store.db.queries import history
from store.db.transaction import Transaction
from store.errors import UsageError, UserError
from store.files import layout
from store.records.events import EventKind
from store.records.history import Event
from store.records.outbox import Job, JobKind
from store.records.vocabulary import TaskStatus
from store.text import clean, one_line
from store.workspace.fields import LONGEST_TITLE, optional_name

if TYPE_CHECKING:
    from store.workspace.task_changes import NewTask

ANY_ROLE, USUAL_PRIORITY = "any", 1
LONGEST_TEXT = 20_000
_LOWEST_PRIORITY = 999_999
_ROLE = re.compile(r"\w[\w.-]{0,63}")
_RECENT_FAILURES = 20


def add_effect(operator: Operator, view: MonitorView) -> str:
    _refuse_other_layouts(operator)
    return f"Writes it to `tasks/available/`{by_a_push(operator)}, where an agent of its role may claim it."


def add(operator: Operator, request: Request) -> Iterator[Outcome]:
    from store.workspace.task_changes import add_task

    workspace = operator.workspace
    _refuse_other_layouts(operator)
    with workspace.store.lock:
        task = new_task(request, lambda name: find_task(workspace.fleet, name))
    path = add_task(workspace.root, task)
    task_id = PurePosixPath(path).stem
    workspace.prepare_to_write()  # its first task makes a folder a workspace
    with workspace.store.write() as tx:
        summary = f"added {task_id} for {task.role}, '{task.title}'{because(request.reason)}"
        record(tx, EventKind.TASK_ADD, None, operator.actor, summary)
    steps.catch_up(operator)
    yield Outcome(
        task_id, DONE, f"{task_id} is available{_pushed(operator)}{_unstaffed(operator, task.role)}"
    )


def new_task(request: Request, find: Callable[[str], TaskView | None]) -> "NewTask":
    """The task that is asked for. Raises a UserError that names what is wrong with it."""
    from store.workspace.task_changes import NewTask

    title, text = one_line(request.title or "", LONGEST_TITLE + 1), clean(request.text).strip()
    if not 0 < len(title) <= LONGEST_TITLE:
        raise UsageError(f"a title has 1 to {LONGEST_TITLE} characters. More belongs in the task's text.")
    if len(text) > LONGEST_TEXT:
        raise UsageError(f"a task's text has at most {LONGEST_TEXT:,} characters. Name a file for the rest.")
    priority = USUAL_PRIORITY if request.priority is None else request.priority
    if priority > _LOWEST_PRIORITY:
        raise UsageError(f"a priority is from 0, the most urgent, to {_LOWEST_PRIORITY}.")
    dependencies = []
    for name in request.after:
        if (view := find(name)) is None:
            raise not_found("task", name, (), "tasks")
        dependencies.append(view.id)
    role = checked_role(ANY_ROLE if request.role is None else request.role)
    return NewTask(title, role, priority, tuple(dict.fromkeys(dependencies)), text)


def checked_role(role: str) -> str:
    if not _ROLE.fullmatch(role) or optional_name(role) != role:
        raise UsageError(
            f"'{one_line(role, 40)}' cannot be a role. Write one word, such as implementer, or {ANY_ROLE}."
        )
    return role


def _refuse_other_layouts(operator: Operator) -> None:
    from store.workspace.task_changes import other_layout

    if folder := other_layout(operator.workspace.root):
        raise UserError(
            f"{folder}/ is in another tool's layout, which is read and never written. "
            "Use that tool, or make the folder tasks/available to keep both kinds."
        )


def assign_objection(view: TaskView) -> str | None:
    if refusal := change_objection(view):
        return refusal
    if view.task.status is TaskStatus.CLAIMED:
        return f"{view.id} is claimed, and stays with its holder whatever its role; release it first"
    return f"{view.id} is done" if view.task.status is TaskStatus.DONE else None


def assign_effect(operator: Operator, view: TaskView) -> str:
    return f"Sets the role that may claim it{by_a_push(operator)}."


def assign(operator: Operator, request: Request) -> Iterator[Outcome]:
    role = checked_role(request.role or "")
    view = chosen_task(operator, request, assign_objection)
    steps.refuse_older_monitors(operator.workspace)
    with operator.workspace.store.write() as tx:
        job = order_for(tx, operator, JobKind.ASSIGN_TASK, view, role)
        summary = f"assigned {view.id} to {role}{because(request.reason)}"
        record(tx, EventKind.TASK_ASSIGN, None, operator.actor, summary)
    yield see_through(operator, request, job, view.id, f"{view.id} is for {role}", _unstaffed(operator, role))


def release_objection(view: TaskView) -> str | None:
    status = view.task.status
    if refusal := change_objection(view):
        return refusal
    if status in (TaskStatus.CLAIMED, TaskStatus.FAILED):
        return None
    way = "; a reply makes it available" if status in (TaskStatus.BLOCKED, TaskStatus.NEEDS_INPUT) else ""
    return f"{view.id} is {status}, and only a claimed or failed task is released{way}"


def release_effect(operator: Operator, view: TaskView) -> str:
    holder = view.task.agent_id if view.task.status is TaskStatus.CLAIMED else None
    warning = f" {holder} is not told: if it is still at work, two agents may do the task." if holder else ""
    return f"Makes it available again, and removes its claim and its lock{by_a_push(operator)}.{warning}"


def release(operator: Operator, request: Request) -> Iterator[Outcome]:
    from store.workspace.task_changes import claim_of

    view = chosen_task(operator, request, release_objection)
    steps.refuse_older_monitors(operator.workspace)
    with operator.workspace.store.write() as tx:
        job = order_for(tx, operator, JobKind.RELEASE_TASK, view, claim_of(view.task))
        summary = f"released {view.id}{because(request.reason)}"
        record(tx, EventKind.TASK_RELEASE, view.task.agent_id, operator.actor, summary)
    yield see_through(operator, request, job, view.id, f"{view.id} is available again")


def change_objection(view: TaskView) -> str | None:
    if view.task.is_foreign:
        return f"{view.id} is in another tool's layout, which is never written; edit {one_line(view.path)}"
    return f"a reply to {view.id} is already on its way" if view.pending else None


def look_outside_a_workspace(operator: Operator) -> None:
    """There nothing has been read for an action yet, and another tool's tasks may be found."""
    if operator.workspace.is_empty:
        steps.catch_up(operator)


def chosen_task(
    operator: Operator, request: Request, objection: Callable[[TaskView], str | None]
) -> TaskView:
    look_outside_a_workspace(operator)
    with operator.workspace.store.lock:
        view = find_task(operator.workspace.fleet, request.targets[0])
    if view is None:
        raise not_found("task", request.targets[0], (), "tasks")
    if request.title not in (None, view.task.title):
        raise UserError(f"{view.id} is now another task. Read it again first.")
    if refusal := objection(view):
        raise UserError(refusal)
    return view


def order_for(tx: Transaction, operator: Operator, kind: JobKind, view: TaskView, text: str) -> Job:
    """The job checks the file again as it changes it, since agents move tasks at any time."""
    title = view.task.title
    return order(tx, kind, view.host, view.id, operator.actor, text=text, title=title, delay=LEFT_TO_OPERATOR)


def see_through(
    operator: Operator, request: Request, job: Job, target: str, done: str, remark: str = ""
) -> Outcome:
    """Do the job, or wait for the monitor of its host to, and say how it went."""
    store = operator.workspace.store

    def failures() -> list[Event]:
        recent = history(store, Event, _RECENT_FAILURES, kind=EventKind(f"{job.kind}_failed"))
        return [event for event in recent if event.summary.startswith(f"{job.subject}: ")]

    def is_over() -> bool:
        left = store.fleet.jobs.get(job.id)
        return left is None or left.awaits is not None

    failed_before = failures()
    steps.run_if_local(operator, job)
    steps.catch_up(operator)
    why = None if is_over() else steps.no_monitor(operator, job.host)
    if why or not steps.wait_until(operator, request.timeout.total_seconds(), is_over):
        return Outcome(target, UNVERIFIED, f"it is recorded for {job.host}, but {why or 'not yet written'}")
    if (failed := failures()) and failed != failed_before:
        return Outcome(target, FAILED, failed[-1].summary)
    return Outcome(target, DONE, f"{done}{_pushed(operator)}{remark}")


def by_a_push(operator: Operator) -> str:
    return ", by a push upstream" if (operator.workspace.root / layout.UPSTREAM).exists() else ""


def _pushed(operator: Operator) -> str:
    return " (pushed upstream)" if by_a_push(operator) else ""


def _unstaffed(operator: Operator, role: str) -> str:
    """Roles are an open set, so a misspelt one is not refused, but it should not pass unnoticed."""
    with operator.workspace.store.lock:
        roles = {agent.role for agent in operator.workspace.fleet.agents.values() if agent.role}
    return f"; no known agent has the role {role}" if roles and role not in {*roles, ANY_ROLE} else ""
