"""Replying to a task that waits for a person, or to a thread."""

from collections.abc import Iterator
from dataclasses import replace

from console.actions import steps, tasks
from console.actions.model import DONE, Operator, Outcome, Request
from console.fleet.lookup import not_found
from console.fleet.tasks import find_document, find_task
from console.fleet.views import DocumentView, TaskView
from console.transitions.journal import order, record
from console.transitions.recovery import LEFT_TO_OPERATOR
from store.db.fleet import Fleet
from store.db.transaction import Transaction
from store.errors import UsageError, UserError
from store.records.events import EventKind
from store.records.outbox import Job, JobKind
from store.records.vocabulary import TaskStatus
from store.text import clean
from store.workspace.threads import is_about


def objection(view: TaskView | DocumentView) -> str | None:
    if isinstance(view, DocumentView):
        return _thread_objection(view)
    if refusal := tasks.change_objection(view):
        return refusal
    if view.task.status not in (TaskStatus.NEEDS_INPUT, TaskStatus.BLOCKED):
        return f"{view.id} is {view.task.status}; only a blocked or needs_input task takes a reply"
    return None


def _thread_objection(view: DocumentView) -> str | None:
    document = view.document
    if document.kind != "thread":
        return f"{view.id} is a record of what was decided; only a thread takes a reply"
    if document.is_open or document.status == "answered":
        return None
    return f"{view.id} is {document.status or 'closed'}, so it takes no reply"


def effect(operator: Operator, view: TaskView | DocumentView) -> str:
    by_a_push = tasks.by_a_push(operator)
    if isinstance(view, DocumentView):
        with operator.workspace.store.lock:
            task = _waiting_task(operator.workspace.fleet, view)
        also = f" It also answers {task.id}, which becomes available." if task else " No task waits on it."
        return f"Adds your message to the thread{by_a_push}.{also}"
    crashed = view.task.crashed_agent
    return f"Adds your decision and makes it available{by_a_push}." + (
        f" This does not resume {crashed}." if crashed else ""
    )


def reply(operator: Operator, request: Request) -> Iterator[Outcome]:
    store, name, text = operator.workspace.store, request.targets[0], clean(request.text).strip()
    if not 0 < len(text) <= tasks.LONGEST_TEXT:
        raise UsageError(
            f"a reply has 1 to {tasks.LONGEST_TEXT:,} characters. Write the decision as its text."
        )
    tasks.look_outside_a_workspace(operator)
    with store.lock:
        view = find_task(store.fleet, name) or find_document(store.fleet, name, request.title)
    if view is None:
        raise not_found(
            "task or thread", name, (), "decisions" if name.upper().startswith("THR") else "tasks"
        )
    if isinstance(view, DocumentView):
        yield _reply_to_thread(operator, request, view, text)
        return
    task = tasks.chosen_task(operator, request, objection)
    with store.write() as tx:
        job = _order_reply(tx, operator, task, text)
    yield tasks.see_through(
        operator, request, job, task.id, f"{task.id} has your reply, and is available again"
    )


def _reply_to_thread(operator: Operator, request: Request, view: DocumentView, text: str) -> Outcome:
    if request.title not in (None, view.document.title):
        raise UserError(f"{view.id} is now another thread. Read it again first.")
    if refusal := objection(view):
        raise UserError(refusal)
    steps.refuse_older_monitors(operator.workspace)
    with operator.workspace.store.write() as tx:
        job = order(
            tx,
            JobKind.REPLY_TO_THREAD,
            view.host,
            view.path,
            operator.actor,
            text=text,
            title=view.document.title,
            delay=LEFT_TO_OPERATOR,
        )
        record(tx, EventKind.REPLY, None, operator.actor, f"replied to {view.id}: {text}")
        task = _waiting_task(tx.fleet, view)
        tasks_job = _order_reply(tx, operator, task, text) if task else None
        remark = "" if task else _why_no_task(tx.fleet, view)
    outcome = tasks.see_through(operator, request, job, view.id, f"{view.id} has your reply", remark)
    if task is None or tasks_job is None:
        return outcome
    second = tasks.see_through(operator, request, tasks_job, view.id, f"{task.id} is available again")
    worse = outcome if outcome.code != DONE else second
    return replace(worse, message=f"{outcome.message}; {second.message}")


def _order_reply(tx: Transaction, operator: Operator, view: TaskView, text: str) -> Job:
    record(tx, EventKind.REPLY, view.task.agent_id, operator.actor, f"replied to {view.id}: {text}")
    return tasks.order_for(tx, operator, JobKind.REPLY, view, text)


def _waiting_task(fleet: Fleet, thread: DocumentView) -> TaskView | None:
    view = find_task(fleet, thread.document.task_id or "")
    return view if view and not objection(view) and is_about(thread.document.title, view.task.title) else None


def _why_no_task(fleet: Fleet, thread: DocumentView) -> str:
    view = find_task(fleet, thread.document.task_id or "")
    if view is None or objection(view):
        return ""
    return f"; {view.id} still waits, since it has another title and its id may have been reused"
