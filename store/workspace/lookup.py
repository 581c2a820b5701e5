"""Finding tasks and reports in a tree that is about to be changed. Links are never followed."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from store.files.safe_files import names_in, open_regular, read_text
from store.workspace import places
from store.workspace.fields import LARGEST_FILE, UnreadableFile
from store.workspace.header import has_header, parse_header
from store.workspace.markdown import Mark, find_mark
from store.workspace.places import FileKind

PathTest = Callable[[str], bool]

_NUMBER = re.compile(r"/TASK-(\d{1,12})(?!\d)[^/]*\.md(?=/)", re.IGNORECASE)
_MARK_WITHIN = 8192


def no_path(path: str) -> bool:
    return False


def files_in(tree: Path, folders: Iterable[str], is_unrelated: PathTest = no_path) -> Iterator[str]:
    for folder in folders:
        paths = (f"{folder}/{name}" for name in names_in(tree / folder))
        yield from sorted(path for path in paths if not is_unrelated(path) and is_ours(path))


def is_ours(path: str) -> bool:
    """Whether it is a file of the layout that we write."""
    return places.kind_of(places.showable(path)) not in (None, FileKind.UNREAD, FileKind.FOREIGN_TASK)


def next_task_id(*trees: Path, is_unrelated: PathTest = no_path) -> str:
    """An id above all in use. Failure notes and locks count, or the new task would inherit them."""
    folders = (*places.TASK_FOLDERS, places.FAILURES, f"{places.LOCKS}/manual")
    # One search of all the names takes a fraction of the time of one match for each.
    names = "/".join(name for tree in set(trees) for folder in folders for name in names_in(tree / folder))
    number = max(map(int, _NUMBER.findall(f"/{names}/")), default=0) + 1
    # A task that was just deleted may still be on record, and `marked` would pass over its successor.
    while any(is_unrelated(f"{folder}/TASK-{number:03}.md") for folder in places.TASK_FOLDERS):
        number += 1
    return f"TASK-{number:03}"


def marked(tree: Path, folders: Iterable[str], mark: Mark, is_unrelated: PathTest) -> list[str]:
    """The files that carry the mark, in the order of the folders. Unrelated ones are not opened."""
    return [path for path in files_in(tree, folders, is_unrelated) if _carries(f"{tree}/{path}", mark)]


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
