"""Reading the tasks of other tools and of people: any Markdown, with a header or without."""

import re
from pathlib import PurePosixPath

from store.records.entries import Reading, Task
from store.records.vocabulary import TaskStatus
from store.text import one_line
from store.workspace.documents import as_plain_text, first_heading, optional_header, stated_status
from store.workspace.fields import LONGEST_TITLE, Caveats, labelled, optional_name
from store.workspace.header import Header
from store.workspace.markdown import preamble
from store.workspace.places import BACKLOGS, is_numbered, tree_of
from store.workspace.task_fields import dependencies_of, priority_of, split_name, status_named

_NUMBERED = re.compile(r"(?:([A-Za-z]{1,20})[-_]|#)?(\d[\d.]{0,40})")
_BACKLOGS_MARKER = re.compile(r"^<!-- [A-Z_:]{1,60}:(?:BEGIN|END) -->$\n?", re.MULTILINE)
"""Other comments stay in sight, since an agent reads them."""
_NAMES_FOR_A_FOLDERS_TASK = ("readme", "task")
_BACKLOGS_FIRST_PREFIX = "task"


def read_foreign_task(path: str, text: str) -> Reading:
    header, caveats = optional_header(as_plain_text(text)), Caveats()
    lines = preamble(header.body)
    # Below a header, a line such as `Requires: care` is prose.
    fields = header if header.entries else Header.of(labelled(lines))
    folders, stem = _place_of(path)
    named_id, named_title = split_name(stem)
    own_id = one_line(fields.value("id") or named_id)
    stated = stated_status(header)
    by_folder = next(filter(None, map(status_named, reversed(folders))), None)
    is_backlog = folders[0] in BACKLOGS
    if is_backlog and "archive" in folders:  # its id is given out again, and its status is as it was left
        task_id, status, stated = f"archive/{own_id}", TaskStatus.DONE, "archived"
    else:
        task_id = own_id if fields.value("id") else _within_groups(own_id, path, folders)
        status, stated = _status(stated, by_folder)
    title = fields.prose("title") or fields.prose("name") or first_heading(lines) or named_title or own_id
    needed = (_spelled_like(own_id, name, is_backlog) for name in dependencies_of(fields))
    assignees = (name for key in ("assignee", "assignees", "owner", "agent_id") for name in fields.items(key))
    task = Task(
        id=task_id,
        title=one_line(title, LONGEST_TITLE),
        status=status,
        role=optional_name(fields.value("role")),
        priority=priority_of(fields.value("priority"), caveats),
        dependencies=tuple(
            name if fields.value("id") else _within_groups(name, path, folders) for name in needed
        ),
        is_foreign=True,
        stated_status=stated,
        assignee=optional_name(", ".join(assignees)),
    )
    return Reading(task, _BACKLOGS_MARKER.sub("", header.body), caveat=caveats.summary())


def _place_of(path: str) -> tuple[tuple[str, ...], str]:
    """The folders above the task, and its name, which may be that of a folder of its own."""
    file = PurePosixPath(path)
    if file.stem.lower() in _NAMES_FOR_A_FOLDERS_TASK and is_numbered(str(file.parent)):
        return file.parent.parent.parts, file.parent.name
    return file.parent.parts, file.stem


def _status(stated: str | None, by_folder: TaskStatus | None) -> tuple[TaskStatus, str | None]:
    """Moving a file into a folder for finished work finishes it, even if nobody edits its status."""
    by_word = status_named(stated) if stated else None
    if by_folder is TaskStatus.DONE and by_word is not TaskStatus.DONE:
        return TaskStatus.DONE, None
    return by_word or by_folder or TaskStatus.AVAILABLE, stated


def _within_groups(name: str, path: str, folders: tuple[str, ...]) -> str:
    """Each folder of a feature or a sprint may number its tasks from 1, so its name is part of their ids."""
    below = folders[(tree_of(path) or "").count("/") + 1 :]
    is_unique = (match := _NUMBERED.fullmatch(name)) and match[1]
    return name if is_unique else one_line("/".join((*(f for f in below if not status_named(f)), name)))


def _spelled_like(own_id: str, name: str, is_backlog: bool) -> str:
    """A dependency as ids are spelled here. Backlog.md leaves `task-7` in them when its prefix changes."""
    name = split_name(PurePosixPath(name).name.removesuffix(".md"))[0]
    own, other = _NUMBERED.fullmatch(own_id), _NUMBERED.fullmatch(name)
    if not own or not other:
        return name
    prefixes = ("", (own[1] or "").lower(), _BACKLOGS_FIRST_PREFIX if is_backlog else "")
    return own_id[: own.start(2)] + other[2] if (other[1] or "").lower() in prefixes else name
