"""One workspace file in, what it says out."""

import errno
import os
import re
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from store.files import layout
from store.files.safe_files import decoded, read_bytes
from store.records.entries import CrashAccount, Lock, Reading, Task
from store.records.vocabulary import TaskStatus
from store.text import clean, one_line
from store.workspace.crash_history import LARGEST_HISTORY, read_history
from store.workspace.crash_task import crashed_agent, read_crashes
from store.workspace.documents import DocumentKind, first_heading, read_decision, read_document
from store.workspace.fields import (
    LARGEST_FILE,
    LONGEST_TITLE,
    Caveats,
    UnreadableFile,
    labelled,
    optional_name,
)
from store.workspace.foreign import read_foreign_task
from store.workspace.header import parse_header
from store.workspace.markdown import find_mark, preamble
from store.workspace.places import BAD_LETTER, TASK_FOLDERS, FileKind, kind_of
from store.workspace.scan import DEEPEST_FOLDER, is_too_deep
from store.workspace.task_fields import dependencies_of, priority_of, split_name

_DOCUMENTS: dict[FileKind | None, DocumentKind] = {
    FileKind.THREAD: "thread",
    FileKind.FACT: "fact",
    FileKind.REPORT: "report",
    FileKind.RESOLUTION: "resolution",
    FileKind.FAILURE: "failure",
}
_NEXT_STEPS: dict[int | None, str] = {
    errno.EACCES: "give this user the right to read it",
    errno.EFBIG: "shorten it, or move it elsewhere",
    errno.EILSEQ: "save it as UTF-8",
    errno.ENOENT: "restore what is missing, or remove it",
}
_INTENT = re.compile(r"([A-Za-z]{1,20}-\d{1,12})(?:[:：]|$)(.*)", re.DOTALL)


def read(root: Path, path: str, fetch: Callable[[], bytes] | None = None) -> Reading:
    """Read a path that `scan` listed. For a folder that it could not list, the error says why.

    `fetch` gives the file's content, where that does not come from the root.
    """
    kind = None if path.endswith("/") else kind_of(path)
    if kind is FileKind.UNREAD:
        raise UnreadableFile(_why_unread(root, path))
    text, stem = _text_of(root, path, fetch), PurePosixPath(path).stem
    if kind is FileKind.CRASH_HISTORY:
        return read_history(text)
    if kind is FileKind.LOCK:
        return _read_lock(stem, text)
    if kind is FileKind.DECISION:
        return read_decision(stem, text)
    if kind in _DOCUMENTS:
        return read_document(_DOCUMENTS[kind], stem, text)
    status = TASK_FOLDERS[path.rpartition("/")[0]] if kind is FileKind.TASK else None
    # Other layouts have a `tasks/done/` too. In any other of our folders, a missing header hides work.
    if status is None or (status is TaskStatus.DONE and "---" not in text):
        return read_foreign_task(path, text)
    return read_task(stem, status, text)


def _why_unread(root: Path, path: str) -> str:
    if BAD_LETTER in path:
        return "not read, since its name is not printable UTF-8: rename it"
    if os.path.isdir(root / path):
        return "not read, since it is a link to a folder: move the files here"
    if path.lower().endswith(".md"):
        return "not read, since a report's name begins with INCIDENT-: rename or move it"
    return "not read, since it is not Markdown: save it as a .md file, or move it"


def _text_of(root: Path, path: str, fetch: Callable[[], bytes] | None) -> str:
    try:
        if path.endswith("/"):
            if is_too_deep(path[:-1]):
                raise UnreadableFile(f"not read, since it is over {DEEPEST_FOLDER} folders deep: move it up")
            os.scandir(f"{root}/{path}").close()
            raise UnreadableFile("this folder could not be listed a moment ago: it will be tried again")
        limit = LARGEST_HISTORY if path == layout.CRASH_HISTORY else LARGEST_FILE
        text = decoded(fetch() if fetch else read_bytes(f"{root}/{path}", limit), path)
    except OSError as error:
        cause = (error.strerror or "cannot be read").lower()
        raise UnreadableFile(f"{cause}: {_NEXT_STEPS.get(error.errno, 'replace or remove it')}") from error
    if not text.strip("\0 \t\n"):
        raise UnreadableFile("empty: unless it is still being written, fill it in or remove it")
    return text


def read_task(stem: str, status: TaskStatus, text: str) -> Reading:
    header = parse_header(text)
    caveats = Caveats()
    named_id, named_title = split_name(stem)
    task_id = header.value("id") or (named_id if " - " in stem else stem)
    if not is_named_after(stem, task_id):
        caveats.add(f"its id is {one_line(task_id, 40)}, unlike its name: make the two agree")
    title = header.prose("title") or first_heading(preamble(header.body)) or named_title or task_id
    title = one_line(title, LONGEST_TITLE)
    crashed = caveats.agent_id(crashed_agent(title))
    mark = find_mark(header.body)
    task = Task(
        id=one_line(task_id),
        title=title,
        status=status,
        role=optional_name(header.value("role")),
        priority=priority_of(header.value("priority"), caveats),
        dependencies=dependencies_of(header),
        agent_id=caveats.agent_id(header.value("agent_id")),
        claimed_at=caveats.time("claimed_at", header.value("claimed_at")),
        completed_at=caveats.time("completed_at", header.value("completed_at")),
        crashed_agent=crashed,
        incident_id=mark.incident_id if mark else None,
    )
    accounts: tuple[CrashAccount, ...] = ()
    if crashed:
        role = optional_name(labelled(preamble(header.body)).get("role", "").replace("\\", ""))
        crashes = read_crashes(header.body, mark is not None, caveats)
        suspended = status is TaskStatus.BLOCKED
        accounts = (CrashAccount(crashed, None if role == "unknown" else role, crashes, suspended),)
    return Reading(task, clean(header.body), accounts, caveats.summary())


def is_named_after(stem: str, task_id: str) -> bool:
    """Whether a file's name is this id, alone or before a title."""
    return task_id.casefold() in (stem.casefold(), split_name(stem)[0].casefold())


def _read_lock(stem: str, text: str) -> Reading:
    header = parse_header(text)
    caveats = Caveats()
    if not (agent_id := caveats.agent_id(header.value("agent_id"))):
        if caveat := caveats.summary():
            return Reading(None, caveat=caveat)
        raise UnreadableFile("no agent_id in the header: name the lock's holder, or remove the file")
    heartbeat, start = (caveats.time(key, header.value(key)) for key in ("heartbeat_at", "started_at"))
    intent = header.prose("intent") or ""
    named = _INTENT.match(intent)
    keyed = _INTENT.match((header.value("key") or stem).rpartition("/")[2]) or named
    lock = Lock(
        agent_id=agent_id,
        at=heartbeat or start,
        task_id=keyed[1] if keyed else None,
        title=one_line(named[2] if named else intent, LONGEST_TITLE),
        role=optional_name(header.value("role")),
    )
    return Reading(lock, clean(header.body), caveat=caveats.summary())
