"""What an operator changes in tasks and threads. Each change gives the path that it wrote.

All but adding may be repeated after a kill at any point.
"""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from store.errors import NotFoundError, UserError
from store.files import layout
from store.files.safe_files import create_file, names_in, replace_file
from store.records.entries import Document, Lock, Task
from store.records.vocabulary import TaskStatus
from store.text import clean, one_line
from store.workspace.documents import read_document
from store.workspace.fields import UnreadableFile
from store.workspace.header import parse_header, with_entries
from store.workspace.lookup import files_in, is_ours, next_task_id
from store.workspace.places import FLEET_FOLDERS, LOCKS, TASK_FOLDERS, TASK_TREES, FileKind, kind_of
from store.workspace.read import is_named_after, read, read_task
from store.workspace.scan import scan
from store.workspace.threads import message_text
from store.workspace.trees import change_tree, create_once, folder_of, stem_of, text_in

LONGEST_REPLY = 100_000
_AVAILABLE = "tasks/available"
_SIGNS_OF_OUR_LAYOUT = (layout.UPSTREAM, _AVAILABLE, "tasks/claimed")
"""Other layouts have `done/` and `blocked/` too."""
_WAITING = (TaskStatus.NEEDS_INPUT, TaskStatus.BLOCKED)
_RELEASABLE = (TaskStatus.CLAIMED, TaskStatus.FAILED)
_NO_CLAIM: dict[str, str | None] = {"agent_id": None, "claimed_at": None}


@dataclass(frozen=True, slots=True)
class NewTask:
    """Each value is already clean, and all but the text are on one line."""

    title: str
    role: str
    priority: int
    dependencies: tuple[str, ...] = ()
    text: str = ""


def other_layout(root: Path) -> str | None:
    """The folder that shows the tasks here to be another tool's, unless ours lie beside them."""
    if any(os.path.lexists(root / sign) for sign in _SIGNS_OF_OUR_LAYOUT):
        return None
    ours = {*FLEET_FOLDERS, "tasks/README.md"}
    for tree in TASK_TREES:
        names = (name for name in names_in(root / tree) if not name.startswith("."))
        if (tree != "tasks" and os.path.isdir(root / tree)) or {f"{tree}/{name}" for name in names} - ours:
            return tree
    return None


def add_task(root: Path, task: NewTask) -> str:
    def add(tree: Path) -> str:
        while True:
            task_id = next_task_id(tree, root)
            with suppress(FileExistsError):  # another writer took the id
                create_file(tree / (path := f"{_AVAILABLE}/{task_id}.md"), _task_text(task_id, task))
                return path

    return change_tree(root, "add a task", add)


def _task_text(task_id: str, task: NewTask) -> str:
    """Fleets take all that follows the colon as the title, so it is quoted only if we would misread it."""
    is_plain = parse_header(f"---\ntitle: {task.title}\n---\n").prose("title") == task.title
    title = task.title if is_plain else json.dumps(task.title, ensure_ascii=False)
    header = f"id: {task_id}\ntitle: {title}\nrole: {task.role}\npriority: {task.priority}"
    return (
        f"---\n{header}\ndependencies: [{', '.join(task.dependencies)}]\n---\n\n{task.text or task.title}\n"
    )


def assign_task(root: Path, task_id: str, role: str, title: str | None = None) -> str:
    def assign(tree: Path) -> str:
        copies = _copies(tree, root, task_id)
        if _status(copies[-1]) is TaskStatus.DONE or _status(copies[-1]) is TaskStatus.CLAIMED:
            raise _has_moved(task_id, copies, "was not assigned")
        _task_at(tree, copies[-1], title)
        replace_file(tree / copies[-1], with_entries(text_in(tree, copies[-1]), {"role": role}))
        return copies[-1]

    return change_tree(root, f"assign {task_id} to {role}", assign)


def claim_of(task: Task) -> str:
    """Tells one claim of a task from the next."""
    return f"{task.agent_id} {task.claimed_at}"


def release_task(root: Path, task_id: str, claim: str, title: str | None = None) -> str:
    """Make a claimed or failed task available again, without its claim and its locks."""

    def release(tree: Path) -> str:
        copies = _copies(tree, root, task_id)
        latest, task = copies[-1], _task_at(tree, copies[-1], title)
        if task.status is TaskStatus.AVAILABLE:
            return latest
        if task.status not in _RELEASABLE:
            raise _has_moved(task_id, copies, "was not released")
        if claim_of(task) != claim:
            raise UserError(f"{task_id} has since been claimed by {task.agent_id}. Look at it again.")
        for path in copies:  # a slow sync leaves copies at earlier stages, but a reused id is another task
            _task_at(tree, path, task.title)
        target = f"{_AVAILABLE}/{stem_of(latest)}.md"
        replace_file(tree / target, with_entries(text_in(tree, latest), _NO_CLAIM))
        for path in (*_locks_on(tree, task_id), *copies):
            if path != target:
                (tree / path).unlink(missing_ok=True)
        return target

    return change_tree(root, f"release {task_id}", release)


def _locks_on(tree: Path, task_id: str) -> list[str]:
    def is_on_task(path: str) -> bool:
        with suppress(UnreadableFile):
            if isinstance(lock := read(tree, path).entry, Lock) and lock.task_id:
                return lock.task_id == task_id
        return stem_of(path) == task_id

    return [path for path in scan(tree, (LOCKS,)) if kind_of(path) is FileKind.LOCK and is_on_task(path)]


def reply_to_task(root: Path, task_id: str, text: str, title: str | None = None) -> str:
    """Add the operator's decision to a waiting task, and make it available again."""
    section = f"\n\n## 用户决策\n\n{_decision(text)}\n"

    def reply(tree: Path) -> str:
        copies = _copies(tree, root, task_id)
        waiting = [path for path in copies if _status(path) in _WAITING]
        others = [path for path in copies if path not in waiting]
        if not waiting:
            if answered := [path for path in others if text_in(tree, path).endswith(section)]:
                _task_at(tree, answered[0], title)
                return answered[0]
            raise _has_moved(task_id, others, "takes no reply")
        source = waiting[-1]
        _task_at(tree, source, title)
        original = text_in(tree, source)
        new = with_entries(original, _NO_CLAIM).rstrip("\n") + section
        # After a kill the answered copy is there already, and may have been claimed since.
        target = next((path for path in others if _body(tree, path) == parse_header(new).body), None)
        if target is None:
            create_once(tree, target := f"{_AVAILABLE}/{stem_of(source)}.md", new)
        for path in waiting:
            if path == source or text_in(tree, path) == original:
                (tree / path).unlink(missing_ok=True)
        return target

    return change_tree(root, f"reply to {task_id}", reply)


def reply_to_thread(
    root: Path, path: str, text: str, person: str, at: datetime, title: str | None = None
) -> str:
    """Append a message. A thread that only the project root has is pushed along with it."""
    if kind_of(path) is not FileKind.THREAD or not is_ours(path):
        raise UserError(f"{one_line(path)} is not a thread. Name one in decisions/threads/.")
    message = message_text(person, at, _decision(text))

    def reply(tree: Path) -> str:
        holder = next((each for each in (tree, root) if os.path.lexists(each / path)), None)
        if holder is None:
            raise NotFoundError(f"{path} is gone, so it got no reply.")
        original = text_in(holder, path)
        thread = read_document("thread", stem_of(path), original).entry
        if isinstance(thread, Document) and title not in (None, thread.title):
            raise UserError(f"{thread.id} is now another thread, '{thread.title}'. Read it first.")
        if f"\n{message}" not in original:
            replace_file(tree / path, f"{original.rstrip()}\n\n{message}")
        return path

    return change_tree(root, f"reply to {stem_of(path)}", reply)


def _decision(text: str) -> str:
    if len(text) > LONGEST_REPLY:
        raise UserError(f"The reply is over {LONGEST_REPLY:,} characters. Put it in a file and name that.")
    if not (decision := clean(text).strip()):
        raise UserError("The reply is empty. Say what you decided.")
    return decision


def _copies(tree: Path, root: Path, task_id: str) -> list[str]:
    """The task's files, the furthest stage last."""
    if copies := [path for path in files_in(tree, TASK_FOLDERS) if is_named_after(stem_of(path), task_id)]:
        return copies
    where = "the task folders" if tree == root else f"{layout.UPSTREAM}, which is what agents read"
    raise NotFoundError(f"There is no {one_line(task_id)}.md in {where}. Check the id, and the file's name.")


def _status(path: str) -> TaskStatus:
    return TASK_FOLDERS[folder_of(path)]


def _has_moved(task_id: str, copies: list[str], outcome: str) -> UserError:
    return UserError(f"{task_id} is now in {folder_of(copies[-1])}/, so it {outcome}. Look at it again.")


def _task_at(tree: Path, path: str, title: str | None) -> Task:
    """`title` is what the operator saw, since task ids get reused."""
    try:
        task = read_task(stem_of(path), _status(path), text_in(tree, path)).entry
    except UnreadableFile as error:
        raise UserError(f"{path} was left as it is: {error}") from error
    assert isinstance(task, Task)
    if title is not None and task.title != one_line(title, len(title) + 1):
        raise UserError(f"{path} is another task, '{task.title}': its id was reused. Read it first.")
    return task


def _body(tree: Path, path: str) -> str | None:
    try:
        return parse_header(text_in(tree, path)).body
    except (OSError, UnreadableFile):
        return None
