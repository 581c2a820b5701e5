"""The tasks of a fleet, one per id, and what waits on what."""

from collections import defaultdict
from collections.abc import Iterable

from console.fleet.views import DocumentView, TaskView
from store.db.fleet import Fleet
from store.records.entries import Document, Task
from store.records.files import File
from store.records.outbox import JobKind
from store.records.vocabulary import STAGE_OF, TaskStatus

_FINISHED = (TaskStatus.DONE, TaskStatus.FAILED)


class TaskGraph:
    def __init__(self) -> None:
        self._copies: dict[str, list[File]] = {}
        self._furthest: dict[str, Task] = {}
        self._failures: defaultdict[str, set[str]] = defaultdict(set)
        self._dependents: defaultdict[str, set[str]] = defaultdict(set)
        self._open_by_role: defaultdict[str | None, set[str]] = defaultdict(set)

    def change(self, old: File | None, new: File | None) -> set[str]:
        """One file changed. Returns the ids whose views may differ."""
        touched: set[str] = set()
        for file, is_there in ((old, False), (new, True)):
            entry = file.entry if file else None
            if file and isinstance(entry, Task):
                copies = [copy for copy in self._copies.get(entry.id, ()) if copy.key != file.key]
                touched |= self._set_copies(entry.id, [*copies, file] if is_there else copies)
            elif file and isinstance(entry, Document) and entry.kind == "failure" and entry.task_id:
                notes = self._failures[entry.task_id]
                (notes.add if is_there else notes.discard)(file.path)
                touched.add(entry.task_id)
        return touched

    def view(self, task_id: str, pending: bool = False) -> TaskView | None:
        if (task := self._furthest.get(task_id)) is None:
            return None
        first, *others = self._copies[task_id]
        is_done = task.status is TaskStatus.DONE
        return TaskView(
            task,
            first.host,
            first.path,
            tuple(copy.path for copy in others if copy.path != first.path),
            () if is_done else tuple(needed for needed in task.dependencies if not self._is_done(needed)),
            () if is_done else tuple(sorted(self._dependents.get(task_id, ()))),
            tuple(sorted(self._failures.get(task_id, ()))),
            pending,
        )

    def held_up_by(self, task_id: str) -> list[str]:
        """The task and all that wait on it, nearest first."""
        found = {task_id: None}
        queue = [task_id]
        for current in queue:
            for dependent in sorted(self._dependents.get(current, ())):
                if dependent not in found:
                    found[dependent] = None
                    queue.append(dependent)
        return queue

    def open_of_roles(self, roles: Iterable[str]) -> list[str]:
        return sorted(task_id for role in roles for task_id in self._open_by_role.get(role, ()))

    def _is_done(self, task_id: str) -> bool:
        task = self._furthest.get(task_id)
        return task is not None and task.status is TaskStatus.DONE

    def _set_copies(self, task_id: str, copies: list[File]) -> set[str]:
        touched = {task_id, *self._dependents.get(task_id, ())}
        if old := self._furthest.pop(task_id, None):
            touched.update(old.dependencies)
            self._open_by_role[old.role].discard(task_id)
            for needed in old.dependencies:
                self._dependents[needed].discard(task_id)
            del self._copies[task_id]
        if not copies:
            return touched
        if len(copies) > 1:
            copies.sort(key=lambda copy: (-STAGE_OF[_task(copy).status], copy.key))
        self._copies[task_id] = copies
        task = self._furthest[task_id] = _task(copies[0])
        if task.status not in _FINISHED:
            touched.update(task.dependencies)
            for needed in task.dependencies:
                self._dependents[needed].add(task_id)
            is_for_people = task.crashed_agent or task.incident_id
            if not is_for_people and not task.is_foreign:
                self._open_by_role[task.role].add(task_id)
        return touched


def find_task(fleet: Fleet, name: str) -> TaskView | None:
    """By its id in any case, without what it waits on."""
    graph, task_ids = TaskGraph(), set()
    for file in fleet.files.values():
        if isinstance(task := file.entry, Task) and task.id.casefold() == name.casefold():
            graph.change(None, file)
            task_ids.add(task.id)
    task_id = name if name in task_ids else min(task_ids, default=name)
    pending = any(job.kind is JobKind.REPLY and job.subject == task_id for job in fleet.jobs.values())
    return graph.view(task_id, pending)


def find_document(fleet: Fleet, name: str, title: str | None = None) -> DocumentView | None:
    """By its id in any case. Of several, a thread comes first, and then one with this title."""
    views = (
        DocumentView(file.entry, file.host, file.path)
        for file in fleet.files.values()
        if isinstance(file.entry, Document) and file.entry.id.casefold() == name.casefold()
    )
    return min(views, key=lambda v: (v.document.kind != "thread", v.document.title != title), default=None)


def _task(file: File) -> Task:
    assert isinstance(file.entry, Task)
    return file.entry
