"""What we write of incidents and reviews. Each change gives the path that it wrote.

Each may be repeated after a kill at any point.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path, PurePosixPath

from store.errors import NotFoundError, UserError
from store.files.safe_files import create_file, names_in, replace_file
from store.records.vocabulary import Language
from store.text import clean, one_line
from store.workspace import compose, places
from store.workspace.compose import IncidentFacts
from store.workspace.header import with_entries
from store.workspace.lookup import PathTest, files_in, is_ours, marked, next_task_id, no_path
from store.workspace.markdown import without_code_blocks
from store.workspace.trees import (
    change_tree,
    create_once,
    folder_of,
    stem_of,
    text_in,
)
from store.workspace.wording import WORDING

_CLAIMED, _BLOCKED, _DONE = "tasks/claimed", "tasks/blocked", "tasks/done"
_REPORTS = (places.INCIDENTS, places.ARCHIVE)


def write_crash_task(root: Path, facts: IncidentFacts, is_unrelated: PathTest = no_path) -> str:
    """Write the incident's blocked task, unless it has one. `is_unrelated` spares the search those paths."""

    def write(tree: Path) -> str:
        while not (existing := marked(tree, places.TASK_FOLDERS, facts.mark, is_unrelated)):
            task_id = next_task_id(tree, root, is_unrelated=is_unrelated)
            with suppress(FileExistsError):  # another writer took the id
                create_file(
                    tree / (path := f"{_BLOCKED}/{task_id}.md"), compose.crash_task_text(facts, task_id)
                )
                return path
        return existing[-1]

    return change_tree(root, f"write the blocked task of {facts.incident_id}", write)


def finish_crash_task(root: Path, facts: IncidentFacts, is_unrelated: PathTest = no_path) -> str | None:
    """Move the incident's task to `done/`. None if it is gone, or an agent has claimed it."""

    def finish(tree: Path) -> str | None:
        copies = [
            path
            for path in marked(tree, places.TASK_FOLDERS, facts.mark, is_unrelated)
            if folder_of(path) != _CLAIMED
        ]
        if not copies:
            return None
        target = next((path for path in copies if folder_of(path) == _DONE), None)
        if target is None:
            changes: dict[str, str | None] = {"completed_at": datetime.now(UTC).isoformat(timespec="seconds")}
            if os.path.lexists(tree / (target := f"{_DONE}/{stem_of(copies[-1])}.md")):  # the id was reused
                changes["id"] = next_task_id(tree, root, is_unrelated=is_unrelated)
                target = f"{_DONE}/{changes['id']}.md"
            create_file(tree / target, with_entries(text_in(tree, copies[-1]), changes))
        for path in copies:
            if path != target:
                (tree / path).unlink(missing_ok=True)
        return target

    return change_tree(root, f"finish the blocked task of {facts.incident_id}", finish)


def write_report(root: Path, facts: IncidentFacts, is_unrelated: PathTest = no_path) -> str:
    def write(tree: Path) -> str:
        if not any(os.path.lexists(each / places.INCIDENTS / "README.md") for each in (tree, root)):
            with suppress(FileExistsError):
                create_file(tree / places.INCIDENTS / "README.md", WORDING[facts.language].incidents_readme)
        if existing := marked(tree, _REPORTS, facts.mark, is_unrelated):
            return existing[-1]
        stem = f"INCIDENT-{_stamp(facts.opened_at)}"
        present = {name for each in {tree, root} for folder in _REPORTS for name in names_in(each / folder)}
        names = (
            name
            for name in _numbered(stem, "-")
            if name not in present and not is_unrelated(f"{places.INCIDENTS}/{name}")
        )
        return _create_first(tree, places.INCIDENTS, names, compose.report_text(facts))

    return change_tree(root, f"write the report of {facts.incident_id}", write)


def add_analysis(root: Path, report_path: str, text: str, language: Language) -> str:
    """Append a model's analysis, unless the report has one."""

    def is_needless(report: str) -> bool:
        unquoted = without_code_blocks(report)
        return not clean(text).strip() or any(compose.analysis_opening(each) in unquoted for each in Language)

    return _append(root, report_path, "analysis", compose.analysis_text(text, language), is_needless)


def add_section(root: Path, report_path: str, section: str) -> str:
    """Append a section that holds its own time, unless the report has it."""
    return _append(root, report_path, "update", section, lambda report: section in report)


def _append(root: Path, report_path: str, what: str, section: str, is_needless: Callable[[str], bool]) -> str:
    name = _report_name(report_path)

    def add(tree: Path) -> str:
        paths = (report_path, f"{places.ARCHIVE}/{name}")
        if not (path := next((path for path in paths if os.path.lexists(tree / path)), None)):
            raise NotFoundError(f"{report_path} is gone, so it got no {what}. Restore it if you need one.")
        if not is_needless(report := text_in(tree, path)):
            replace_file(tree / path, f"{report.rstrip()}\n\n{section}")
        return path

    return change_tree(root, f"add an {what} to {name}", add)


def archive_report(root: Path, report_path: str) -> str:
    name = _report_name(report_path)

    def archive(tree: Path) -> str:
        source = f"{places.INCIDENTS}/{name}"
        if folder_of(report_path) == places.INCIDENTS and os.path.lexists(tree / source):
            target = _create_first(
                tree, places.ARCHIVE, _numbered(stem_of(source), "."), text_in(tree, source)
            )
            (tree / source).unlink(missing_ok=True)
            return target
        same_name = re.compile(rf"{re.escape(stem_of(name))}(?:\.\d+)?")
        if archived := [
            path for path in files_in(tree, [places.ARCHIVE]) if same_name.fullmatch(stem_of(path))
        ]:
            return max(archived, key=lambda path: (len(path), path))
        raise NotFoundError(f"{report_path} is gone, so it was not archived. Restore it if you need it.")

    return change_tree(root, f"archive {name}", archive)


def write_resolution(root: Path, review_id: str, opened_at: datetime, text: str) -> str:
    """Session ids restart with the database, so the name also holds the time of opening."""
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,63}", review_id):
        raise UserError(f"'{one_line(review_id)}' cannot name a file. Give a session id such as REV-1.")
    path = f"{places.REVIEWS}/{review_id}-{_stamp(opened_at)}.md"

    def write(tree: Path) -> str:
        with suppress(FileExistsError):
            create_file(tree / path, clean(text))
        return path

    return change_tree(root, f"write the resolution of {review_id}", write)


def _numbered(stem: str, separator: str) -> Iterator[str]:
    yield f"{stem}.md"
    yield from (f"{stem}{separator}{number}.md" for number in count(2))


def _create_first(tree: Path, folder: str, names: Iterator[str], text: str) -> str:
    """Create the file under the first name that is free, or that holds this very text."""
    while True:
        with suppress(UserError):
            create_once(tree, path := f"{folder}/{next(names)}", text)
            return path


def _report_name(path: str) -> str:
    if folder_of(path) not in _REPORTS or not is_ours(path):
        raise UserError(f"{one_line(path)} is not an incident report. Name one in {places.INCIDENTS}/.")
    return PurePosixPath(path).name


def _stamp(at: datetime) -> str:
    return at.astimezone(UTC).strftime("%Y%m%dT%H%M%SZ")
