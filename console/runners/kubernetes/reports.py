"""Moves the inbox lines that a workload's pods print into its agent's inbox, each once.

Which inbox is decided by whose log was read, so nothing that a pod prints can choose another.
"""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from heapq import nlargest
from pathlib import Path

from store.mailbox.folder import DRAINING, INBOX, LONGEST_LINE, Folder
from store.mailbox.outgoing import append_bytes
from store.mailbox.printed import split_printed

Stamped = tuple[int, bytes]
"""A line, with when it was printed in nanoseconds."""
_SECOND = 10**9
_MARKS = "printed.json"
_MARK_KEY = "printed"
_MOST_MARKS = 500
_FULL_AT = 16 * 1024 * 1024


def without_reports(lines: list[Stamped]) -> list[Stamped]:
    return _separate(lines)[0]


class PodReports:
    def __init__(self, mailbox: Path, heard_at: datetime | None, on_change: Callable[[], None]) -> None:
        """`heard_at` is the agent's last sign of life in the store, which outlives this disk.

        `on_change` is called when `has_any` or `problem` changes.
        """
        self.has_any = False
        self.problem: str | None = None
        self._mailbox, self._heard_at, self._on_change = mailbox, heard_at, on_change
        self._marks: dict[str, int] = {}
        """By container, when it printed the last report that was moved."""

    def take(self, container: str, lines: list[Stamped]) -> list[Stamped]:
        """Gives the lines that belong in the log. Reports that the inbox cannot take are among them."""
        others, reports = _separate(lines)
        if not reports:
            return lines
        before, self.has_any = (self.has_any, self.problem), True
        earlier = self._earlier_marks
        moved_until = earlier.get(container, 0) if earlier else self._heard_until()
        if reports := [(at, report) for at, report in reports if at > moved_until]:
            self.problem = self._move(container, reports)
        if (self.has_any, self.problem) != before:
            self._on_change()
        return lines if self.problem else others

    def _move(self, container: str, reports: list[Stamped]) -> str | None:
        try:
            with Folder(self._mailbox) as mailbox:
                waiting = filter(None, map(mailbox.status, (INBOX, DRAINING)))
                if sum(status.st_size for status in waiting) > _FULL_AT:
                    return "it reports faster than it can be read, so reports stay in its log; send fewer"
                append_bytes(self._mailbox, b"".join(_for_inbox(container, *each) for each in reports))
                marks = self._earlier_marks | self._marks | {container: max(at for at, _ in reports)}
                self._marks = dict(nlargest(_MOST_MARKS, marks.items(), key=lambda mark: mark[1]))
                mailbox.replace(_MARKS, json.dumps(self._marks).encode())
        except OSError as error:
            why = error.strerror or error
            return f"its reports stay in its log, since its mailbox cannot be written ({why}); check the disk"
        return None

    @cached_property
    def _earlier_marks(self) -> dict[str, int]:
        """The inbox's last line counts too, since a monitor may be killed before it writes the marks."""
        marks: dict[str, int] = {}
        with suppress(OSError), Folder(self._mailbox) as mailbox:
            with suppress(OSError, ValueError, TypeError, AttributeError):
                marks = {container: int(at) for container, at in json.loads(mailbox.read(_MARKS)).items()}
            for name in (DRAINING, INBOX):
                with suppress(OSError, ValueError, TypeError, KeyError, RecursionError):
                    container, at = json.loads(_last_line(mailbox, name))[_MARK_KEY]
                    marks[container] = max(int(at), marks.get(container, 0))
        return marks

    def _heard_until(self) -> int:
        return int(self._heard_at.timestamp() * _SECOND) + 1000 if self._heard_at else 0  # it was rounded


def _separate(lines: list[Stamped]) -> tuple[list[Stamped], list[Stamped]]:
    others, reports = [], []
    for at, line in lines:
        output, report = split_printed(line)
        if output:
            others.append((at, output))
        if report:
            reports.append((at, report))
    return others, reports


def _for_inbox(container: str, at: int, report: bytes) -> bytes:
    """With its mark, and the node's time unless it has its own: it may be read long after it was printed."""
    try:
        fields = json.loads(report.decode(errors="replace"), strict=False)
    except (ValueError, RecursionError):
        return report[: LONGEST_LINE + 1] + b"\n"  # the inbox's reader says what is wrong with it
    if fields.get("at") is None:
        fields["at"] = min(at / _SECOND, datetime.now(UTC).timestamp())
    line = json.dumps(fields | {_MARK_KEY: [container, at]}, ensure_ascii=False, separators=(",", ":"))
    return line.encode(errors="replace")[: LONGEST_LINE + 1] + b"\n"


def _last_line(mailbox: Folder, name: str) -> bytes:
    with open(mailbox.open(name), "rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - LONGEST_LINE - 2))
        return file.read().rstrip().rpartition(b"\n")[2]
