"""A workspace's files as its agents see them.

Where `.agent-upstream.git` exists, the project root is only a delayed copy of it. So tasks, locks and
decisions come from that repository, and from the root only those that it has never held.
"""

import os
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from store.errors import UserError
from store.files import layout
from store.files.safe_files import read_bytes
from store.records.entries import Reading, Task
from store.records.vocabulary import TaskStatus
from store.workspace.fields import LARGEST_FILE, UnreadableFile
from store.workspace.places import LOCKS, kind_of, showable
from store.workspace.scan import scan, signature

if TYPE_CHECKING:
    from store.workspace.pushed import Blob

SYNCED = ("tasks/", f"{LOCKS}/", "decisions/")
_REPOSITORY = f"{layout.UPSTREAM}/"
_RETRY_SECONDS = 30.0
_FILES_AT_ONCE, _BYTES_AT_ONCE = 500, 8 * 1024 * 1024


class FileSource:
    """For one thread at a time. While no branch moves, looking again starts no process."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._refs: object = None
        self._tip = ""
        self._pushed: dict[str, Blob] = {}
        self._problem: str | None = None
        self._retry_at = 0.0
        self._is_copy: dict[tuple[str, str], bool] = {}
        """By the path and signature of a file in the root: whether the repository has held its content."""
        self._unfetched: dict[str, Blob] = {}
        self._fetched: dict[str, bytes] = {}

    def everything(self) -> dict[str, str]:
        """Path to signature. What cannot be listed appears itself, with a trailing slash."""
        found = scan(self._root)
        self._follow_refs()
        if self._problem:
            found[_REPOSITORY] = self._problem
        if not self._tip:
            return found
        local = {path: each for path, each in found.items() if self._is_only_local(path)}
        self._is_copy = self._copies_among(local)
        kept = {path: each for path, each in found.items() if not self._is_copy.get((path, each))}
        return kept | {path: blob.id for path, blob in self._pushed.items()}

    def concerned(self, paths: Collection[str]) -> list[str] | None:
        """Those of these changed paths that are worth a look. None after a push, which may change any."""
        if any(path.startswith(_REPOSITORY) for path in paths):
            return None
        concerned = [path for path in map(showable, paths) if kind_of(path)]
        # The sync is at work, and may bring files of a push that we have not heard of yet.
        return None if self._refs and any(path.startswith(SYNCED) for path in concerned) else concerned

    def signature(self, path: str) -> str | None:
        if path == _REPOSITORY:
            return self._problem
        if blob := self._pushed.get(path):
            return blob.id
        current = signature(self._root, path)
        return None if self._is_copy.get((path, current or "")) else current

    def expect(self, paths: Sequence[str]) -> None:
        """These will be read, in this order, so that one run of git can fetch many."""
        self._unfetched |= {path: self._pushed[path] for path in paths if path in self._pushed}

    def read(self, path: str) -> Reading:
        """Raises UnreadableFile for a bad file, and UserError if git failed and may not next time."""
        from store.workspace.read import read

        if path == _REPOSITORY:
            raise UnreadableFile(
                f"cannot be read, so tasks and decisions may be out of date. {self._problem}"
            )
        if path in self._pushed:
            return read(self._root, path, lambda: self._content(path))
        reading = read(self._root, path)
        if self._tip and _is_meant_for_agents(reading) and not reading.caveat:
            return replace(
                reading, caveat=f"agents do not see it: commit it, and push it to {layout.UPSTREAM}"
            )
        return reading

    def _follow_refs(self) -> None:
        refs = _refs_signature(self._root)
        if refs == self._refs and not (self._problem and time.monotonic() > self._retry_at):
            return
        self._refs, self._problem = refs, None
        self._is_copy = {key: True for key, is_copy in self._is_copy.items() if is_copy}
        if refs is None:
            self._tip, self._pushed, self._is_copy = "", {}, {}
            return
        from store.workspace.pushed import pushed_files

        try:
            self._tip, self._pushed = pushed_files(self._root, SYNCED)
        except UserError as error:
            self._fail(error)

    def _fail(self, error: UserError) -> None:
        self._problem, self._retry_at = str(error), time.monotonic() + _RETRY_SECONDS

    def _is_only_local(self, path: str) -> bool:
        return path.startswith(SYNCED) and path not in self._pushed

    def _copies_among(self, files: dict[str, str]) -> dict[tuple[str, str], bool]:
        """A copy of what has since moved or gone upstream is out of date, and does not count."""
        from store.workspace.pushed import blob_id_of, ever_pushed

        judged = {key: self._is_copy.get(key, False) for key in files.items()}
        blob_ids = {}
        for key in judged.keys() - self._is_copy.keys():
            with suppress(OSError):  # reading it for its text gives the warning
                blob_ids[key] = blob_id_of(read_bytes(self._root / key[0], LARGEST_FILE), like=self._tip)
        try:
            held = ever_pushed(self._root, blob_ids.values()) if blob_ids else set()
        except UserError as error:
            self._fail(error)
            return judged
        return judged | {key: blob_id in held for key, blob_id in blob_ids.items()}

    def _content(self, path: str) -> bytes:
        from store.workspace.pushed import contents

        blob = self._pushed[path]
        self._unfetched.pop(path, None)
        if blob.is_link:
            raise UnreadableFile("a symbolic link: commit the file itself")
        if blob.size > LARGEST_FILE:
            raise UnreadableFile(f"larger than the limit of {LARGEST_FILE:,} bytes: shorten it, or move it")
        if blob.id not in self._fetched:
            if self._problem:
                raise UserError(self._problem)
            try:
                self._fetched = contents(self._root, {blob.id, *self._next_blob_ids()})
            except UserError as error:
                self._fail(error)
                raise
        if blob.id not in self._fetched:
            raise UnreadableFile(f"its content is missing from {layout.UPSTREAM}: run `git fsck` there")
        return self._fetched.pop(blob.id)

    def _next_blob_ids(self) -> list[str]:
        blob_ids, room = [], _BYTES_AT_ONCE
        for path in list(islice(self._unfetched, _FILES_AT_ONCE)):
            if (blob := self._unfetched.pop(path)).size <= room:
                blob_ids.append(blob.id)
                room -= blob.size
        return blob_ids


def _is_meant_for_agents(reading: Reading) -> bool:
    task = reading.entry
    return isinstance(task, Task) and task.status is TaskStatus.AVAILABLE and not task.is_foreign


def _refs_signature(root: Path) -> list[str | None] | None:
    """It changes when a branch moves, since git puts a ref in place by a rename. None with no repository."""
    if not os.path.lexists(root / layout.UPSTREAM):
        return None
    upstream = root / layout.UPSTREAM
    paths = ["HEAD", "packed-refs", "reftable/tables.list"]
    for folder, _, names in os.walk(upstream / "refs/heads"):
        paths += [os.path.relpath(os.path.join(folder, name), upstream) for name in sorted(names)]
    return [signature(upstream, path) for path in paths]
