"""Every change that we make in `tasks/` and `decisions/`. Each may be repeated after a kill at any point."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path, PurePosixPath
from typing import TypeVar

from store.errors import NotFoundError, UserError
from store.files import layout
from store.files.safe_files import create_file, read_text, replace_file
from store.records.entries import Task
from store.records.vocabulary import Language, TaskStatus
from store.text import clean, one_line
from store.workspace import compose, scan
from store.workspace.compose import IncidentFacts
from store.workspace.header import parse_header, with_entries
from store.workspace.lookup import PathTest, files_in, marked, names_in, next_task_id, no_path
from store.workspace.markdown import without_code_blocks
from store.workspace.read import LARGEST_FILE, UnreadableFile, read_task
from store.workspace.upstream import change_upstream, has_upstream
from store.workspace.wording import WORDING

T = TypeVar("T")

LONGEST_REPLY = 100_000
_AVAILABLE, _CLAIMED, _DONE = "tasks/available", "tasks/claimed", "tasks/done"
_BLOCKED, _NEEDS_INPUT = "tasks/blocked", "tasks/needs_input"
_REPORTS = (scan.INCIDENTS, scan.ARCHIVE)


@dataclass(frozen=True, slots=True)
class Written:
    path: str
    pushed: bool
    """It is in the upstream repository, and reaches the project root with the fleet's next sync."""


def reply_to_task(root: Path, task_id: str, text: str, title: str | None = None) -> Written:
    """Add the operator's decision to a waiting task, and make it available again."""
    if len(text) > LONGEST_REPLY:
        raise UserError(f"The reply is over {LONGEST_REPLY:,} characters. Put it in a file and name that.")
    if not (decision := clean(text).strip()):
        raise UserError("The reply is empty. Say what you decided.")
    section = f"\n\n## 用户决策\n\n{decision}\n"

    def reply(tree: Path) -> str:
        copies = [path for path in files_in(tree, scan.TASK_FOLDERS) if _stem(path) == task_id]
        waiting = [path for path in copies if _folder(path) in (_NEEDS_INPUT, _BLOCKED)]
        others = [path for path in copies if path not in waiting]
        if not waiting:
            if answered := [path for path in others if _text(tree, path).endswith(section)]:
                _check_title(tree, answered[0], title)
                return answered[0]
            raise _not_waiting(task_id, others, is_upstream=tree != root)
        source = waiting[-1]
        _check_title(tree, source, title)
        original = _text(tree, source)
        new = with_entries(original, {"agent_id": None, "claimed_at": None}).rstrip("\n") + section
        # After a kill the answered copy is there already, and may have been claimed since.
        target = next((path for path in others if _body(tree, path) == parse_header(new).body), None)
        if target is None:
            _create_once(tree, target := f"{_AVAILABLE}/{task_id}.md", new)
        for path in waiting:
            if path == source or _text(tree, path) == original:
                (tree / path).unlink(missing_ok=True)
        return target

    return _written(root, f"reply to {task_id}", reply)


def _not_waiting(task_id: str, copies: list[str], is_upstream: bool) -> UserError:
    if copies:
        return UserError(
            f"{task_id} is now in {_folder(copies[-1])}/, so it takes no reply. Look at it again."
        )
    where = f"{layout.UPSTREAM}, which is what agents read" if is_upstream else "the task folders"
    return NotFoundError(f"There is no {one_line(task_id)}.md in {where}. Check the id, and the file's name.")


def _check_title(tree: Path, path: str, title: str | None) -> None:
    try:
        task = read_task(_stem(path), TaskStatus.BLOCKED, _text(tree, path)).entry
    except UnreadableFile as error:
        raise UserError(f"{path} was left as it is: {error}") from error
    if isinstance(task, Task) and title is not None and task.title != one_line(title, len(title) + 1):
        raise UserError(f"{task.id} is now another task, '{task.title}': its id was reused. Read it first.")


def write_crash_task(root: Path, facts: IncidentFacts, is_unrelated: PathTest = no_path) -> Written:
    """Write the incident's blocked task, unless it has one. `is_unrelated` spares the search those paths."""

    def write(tree: Path) -> str:
        while not (existing := marked(tree, scan.TASK_FOLDERS, facts.mark, is_unrelated)):
            task_id = next_task_id(tree, root, is_unrelated=is_unrelated)
            with suppress(FileExistsError):  # another writer took the id
                create_file(
                    tree / (path := f"{_BLOCKED}/{task_id}.md"), compose.crash_task_text(facts, task_id)
                )
                return path
        return existing[-1]

    return _written(root, f"write the blocked task of {facts.incident_id}", write)


def finish_crash_task(root: Path, facts: IncidentFacts, is_unrelated: PathTest = no_path) -> Written | None:
    """Move the incident's task to `done/`. None if it is gone, or an agent has claimed it."""

    def finish(tree: Path) -> str | None:
        copies = [
            path
            for path in marked(tree, scan.TASK_FOLDERS, facts.mark, is_unrelated)
            if _folder(path) != _CLAIMED
        ]
        if not copies:
            return None
        target = next((path for path in copies if _folder(path) == _DONE), None)
        if target is None:
            changes: dict[str, str | None] = {"completed_at": datetime.now(UTC).isoformat(timespec="seconds")}
            if os.path.lexists(tree / (target := f"{_DONE}/{_stem(copies[-1])}.md")):  # the id was reused
                changes["id"] = next_task_id(tree, root, is_unrelated=is_unrelated)
                target = f"{_DONE}/{changes['id']}.md"
            create_file(tree / target, with_entries(_text(tree, copies[-1]), changes))
        for path in copies:
            if path != target:
                (tree / path).unlink(missing_ok=True)
        return target

    path = _apply(root, f"finish the blocked task of {facts.incident_id}", finish)
    return Written(path, has_upstream(root)) if path else None


def write_report(root: Path, facts: IncidentFacts, is_unrelated: PathTest = no_path) -> Written:
    def write(tree: Path) -> str:
        if not any(os.path.lexists(each / scan.INCIDENTS / "README.md") for each in (tree, root)):
            with suppress(FileExistsError):
                create_file(tree / scan.INCIDENTS / "README.md", WORDING[facts.language].incidents_readme)
        if existing := marked(tree, _REPORTS, facts.mark, is_unrelated):
            return existing[-1]
        stem = f"INCIDENT-{_stamp(facts.opened_at)}"
        present = {name for each in {tree, root} for folder in _REPORTS for name in names_in(each / folder)}
        names = (
            name
            for name in _numbered(stem, "-")
            if name not in present and not is_unrelated(f"{scan.INCIDENTS}/{name}")
        )
        return _create_first(tree, scan.INCIDENTS, names, compose.report_text(facts))

    return _written(root, f"write the report of {facts.incident_id}", write)


def add_analysis(root: Path, report_path: str, text: str, language: Language) -> Written:
    """Append a model's analysis, unless the report has one."""

    def is_needless(report: str) -> bool:
        unquoted = without_code_blocks(report)
        return not clean(text).strip() or any(compose.analysis_opening(each) in unquoted for each in Language)

    return _append(root, report_path, "analysis", compose.analysis_text(text, language), is_needless)


def add_section(root: Path, report_path: str, section: str) -> Written:
    """Append a section that holds its own time, unless the report has it."""
    return _append(root, report_path, "update", section, lambda report: section in report)


def _append(
    root: Path, report_path: str, what: str, section: str, is_needless: Callable[[str], bool]
) -> Written:
    name = _report_name(report_path)

    def add(tree: Path) -> str:
        paths = (report_path, f"{scan.ARCHIVE}/{name}")
        if not (path := next((path for path in paths if os.path.lexists(tree / path)), None)):
            raise NotFoundError(f"{report_path} is gone, so it got no {what}. Restore it if you need one.")
        if not is_needless(report := _text(tree, path)):
            replace_file(tree / path, f"{report.rstrip()}\n\n{section}")
        return path

    return _written(root, f"add an {what} to {name}", add)


def archive_report(root: Path, report_path: str) -> Written:
    name = _report_name(report_path)

    def archive(tree: Path) -> str:
        source = f"{scan.INCIDENTS}/{name}"
        if _folder(report_path) == scan.INCIDENTS and os.path.lexists(tree / source):
            target = _create_first(tree, scan.ARCHIVE, _numbered(_stem(source), "."), _text(tree, source))
            (tree / source).unlink(missing_ok=True)
            return target
        same_name = re.compile(rf"{re.escape(_stem(name))}(?:\.\d+)?")
        if archived := [path for path in files_in(tree, [scan.ARCHIVE]) if same_name.fullmatch(_stem(path))]:
            return max(archived, key=lambda path: (len(path), path))
        raise NotFoundError(f"{report_path} is gone, so it was not archived. Restore it if you need it.")

    return _written(root, f"archive {name}", archive)


def write_resolution(root: Path, review_id: str, opened_at: datetime, text: str) -> Written:
    """Session ids restart with the database, so the name also holds the time of opening."""
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,63}", review_id):
        raise UserError(f"'{one_line(review_id)}' cannot name a file. Give a session id such as REV-1.")
    path = f"{scan.REVIEWS}/{review_id}-{_stamp(opened_at)}.md"

    def write(tree: Path) -> str:
        with suppress(FileExistsError):
            create_file(tree / path, clean(text))
        return path

    return _written(root, f"write the resolution of {review_id}", write)


def _written(root: Path, what: str, change: Callable[[Path], str]) -> Written:
    return Written(_apply(root, what, change), has_upstream(root))


def _apply(root: Path, what: str, change: Callable[[Path], T]) -> T:
    try:
        return change_upstream(root, f"agent-console: {what}", change) if has_upstream(root) else change(root)
    except UnreadableFile as error:
        raise UserError(one_line(f"Cannot {what}: {error}", 600)) from error
    except OSError as error:
        where = f" ({os.path.basename(error.filename)})" if isinstance(error.filename, str) else ""
        cause = one_line(f"Cannot {what}: {error.strerror}{where}", 600)
        raise UserError(f"{cause}. Fix that, then try again.") from error


def _create_once(tree: Path, path: str, text: str) -> None:
    try:
        create_file(tree / path, text)
    except FileExistsError:
        if _text(tree, path) != text:
            raise UserError(
                f"A different {path} exists. Move or remove one of the two, then try again."
            ) from None


def _numbered(stem: str, separator: str) -> Iterator[str]:
    yield f"{stem}.md"
    yield from (f"{stem}{separator}{number}.md" for number in count(2))


def _create_first(tree: Path, folder: str, names: Iterator[str], text: str) -> str:
    """Create the file under the first name that is free, or that holds this very text."""
    while True:
        with suppress(UserError):
            _create_once(tree, path := f"{folder}/{next(names)}", text)
            return path


def _report_name(path: str) -> str:
    if _folder(path) not in _REPORTS or not scan.is_read(path):
        raise UserError(f"{one_line(path)} is not an incident report. Name one in {scan.INCIDENTS}/.")
    return PurePosixPath(path).name


def _text(tree: Path, path: str) -> str:
    return read_text(tree / path, LARGEST_FILE, follow_links=False)


def _body(tree: Path, path: str) -> str | None:
    try:
        return parse_header(_text(tree, path)).body
    except (OSError, UnreadableFile):
        return None


def _folder(path: str) -> str:
    return path.rpartition("/")[0]


def _stem(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[0]


def _stamp(at: datetime) -> str:
    return at.astimezone(UTC).strftime("%Y%m%dT%H%M%SZ")
