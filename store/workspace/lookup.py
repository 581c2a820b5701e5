"""Finding tasks and reports in a tree that is about to be changed. Links are never followed."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from store.files.safe_files import open_regular, read_text
from store.workspace import scan
from store.workspace.fields import UnreadableFile
from store.workspace.header import has_header, parse_header
from store.workspace.markdown import Mark, find_mark
from store.workspace.read import LARGEST_FILE

_NUMBER = re.compile(r"TASK-(\d{1,12})(?!\d)", re.IGNORECASE)
_MARK_WITHIN = 8192


def files_in(tree: Path, folders: Iterable[str]) -> Iterator[str]:
    for folder in folders:
        try:
            names = sorted(os.listdir(tree / folder))
        except (FileNotFoundError, NotADirectoryError):
            continue
        yield from (path for name in names if scan.is_read(path := f"{folder}/{name}"))


def next_task_id(*trees: Path) -> str:
    """Above every id in use. Failure notes and locks count, or the new task would inherit them."""
    folders = (*scan.TASK_FOLDERS, scan.FAILURES, f"{scan.LOCKS}/manual")
    matches = (_NUMBER.match(path.rpartition("/")[2]) for tree in trees for path in files_in(tree, folders))
    return f"TASK-{max((int(match[1]) for match in matches if match), default=0) + 1:03}"


def marked(tree: Path, folders: Iterable[str], mark: Mark) -> list[str]:
    """The files that carry the mark, in the order of the folders."""
    return [path for path in files_in(tree, folders) if _carries(f"{tree}/{path}", mark)]


def _carries(path: str, mark: Mark) -> bool:
    try:
        with open_regular(path, follow_links=False) as file:
            head = file.read(_MARK_WITHIN).replace(b"\0", b"")  # UTF-16 pads the id with zeros
        if mark.incident_id.encode() not in head:
            return False
        text = read_text(path, LARGEST_FILE, follow_links=False)
        return find_mark(parse_header(text).body if has_header(text) else text) == mark
    except (OSError, UnreadableFile):
        return False  # we can read what we wrote, so it is somebody else's
