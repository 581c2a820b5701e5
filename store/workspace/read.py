"""One workspace file in, what it says out."""

import errno
import os
import re
from pathlib import Path

from store.files import layout
from store.files.safe_files import read_text
from store.records.entries import CrashAccount, Lock, Reading, Task
from store.records.vocabulary import TaskStatus
from store.text import clean, one_line
from store.workspace import scan
from store.workspace.crash_history import LARGEST_HISTORY, read_history
from store.workspace.crash_task import crashed_agent, read_crashes
from store.workspace.documents import LONGEST_TITLE, DocumentKind, first_heading, read_document
from store.workspace.fields import Caveats, UnreadableFile, labelled, optional_name
from store.workspace.header import parse_header
from store.workspace.markdown import find_mark, preamble

__all__ = ["LARGEST_FILE", "UnreadableFile", "read", "read_task"]

LARGEST_FILE = 4 * 1024 * 1024
_DOCUMENTS: dict[str, DocumentKind] = {
    scan.THREADS: "thread",
    scan.FACTS: "fact",
    scan.INCIDENTS: "report",
    scan.ARCHIVE: "report",
    scan.REVIEWS: "resolution",
    scan.FAILURES: "failure",
}
_NEXT_STEPS: dict[int | None, str] = {
    errno.EACCES: "give this user the right to read it",
    errno.EFBIG: "shorten it, or move it elsewhere",
    errno.EILSEQ: "save it as UTF-8",
    errno.ENOENT: "restore what is missing, or remove it",
}
_PRIORITY = re.compile(r"[Pp]?([-+]?\d{1,9})(?:\.0+)?")
_INTENT = re.compile(r"([A-Za-z]{1,20}-\d{1,12})(?:[:：]|$)(.*)", re.DOTALL)


def read(root: Path, path: str) -> Reading:
    """Read a path that `scan` listed. For a folder that it could not list, the error says why."""
    text = _text_of(root, path)
    if path == layout.CRASH_HISTORY:
        return read_history(text)
    folder, _, name = path.rpartition("/")
    stem = name.rpartition(".")[0]
    if status := scan.TASK_FOLDERS.get(folder):
        return read_task(stem, status, text)
    if kind := _DOCUMENTS.get(folder):
        return read_document(kind, stem, text)
    return _read_lock(stem, text)


def _text_of(root: Path, path: str) -> str:
    try:
        if path.endswith("/"):
            os.scandir(f"{root}/{path}").close()
            raise UnreadableFile("this folder could not be listed a moment ago: it will be tried again")
        text = read_text(f"{root}/{path}", LARGEST_HISTORY if path == layout.CRASH_HISTORY else LARGEST_FILE)
    except OSError as error:
        cause = (error.strerror or "cannot be read").lower()
        raise UnreadableFile(f"{cause}: {_NEXT_STEPS.get(error.errno, 'replace or remove it')}") from error
    if not text.strip("\0 \t\n"):
        raise UnreadableFile("empty: unless it is still being written, fill it in or remove it")
    return text


def read_task(stem: str, status: TaskStatus, text: str) -> Reading:
    header = parse_header(text)
    caveats = Caveats()
    task_id = header.value("id") or stem
    if task_id != stem:
        caveats.add(f"its id is {one_line(task_id, 40)}, unlike its name: make the two agree")
    title = one_line(header.prose("title") or first_heading(preamble(header.body)) or task_id, LONGEST_TITLE)
    crashed = caveats.agent_id(crashed_agent(title))
    mark = find_mark(header.body)
    task = Task(
        id=one_line(task_id),
        title=title,
        status=status,
        role=optional_name(header.value("role")),
        priority=_priority(header.value("priority"), caveats),
        dependencies=tuple(filter(None, map(optional_name, header.items("dependencies")))),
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


def _priority(text: str | None, caveats: Caveats) -> int | None:
    match = _PRIORITY.fullmatch(text or "")
    if text and not match:
        caveats.add(
            f"priority '{one_line(text, 40)}' is not a whole number: write one, 0 for the most urgent"
        )
    return int(match[1]) if match else None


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
