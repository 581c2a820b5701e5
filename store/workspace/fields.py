"""Values as people and models write them: times, agent ids and labelled lines."""

import re
from datetime import UTC, datetime

from store.files import layout
from store.text import one_line

LARGEST_FILE = 4 * 1024 * 1024
LONGEST_TITLE = 300


class UnreadableFile(Exception):
    """A file cannot be understood. The message gives the cause and the next step, without the path."""


_TIME = re.compile(
    r"(\d{4})[-/.年]?(\d\d?)[-/.月]?(\d\d?)日?"
    r"(?:[T _-]{0,3}(\d\d?)[-:_]?(\d\d)(?:[-:_]?(\d\d)(?:[.,](\d{1,9}))?)?"
    r" ?([AP]M)? ?(?:Z|UTC|GMT)? ?(?:([+-])(\d\d?)(?::?(\d\d))?)?)?",
    re.IGNORECASE,
)
_EPOCH = re.compile(r"(1\d{9})(?:(\d{3})|(\.\d{1,9}))?")
_LABELLED = re.compile(r"(?:[-*] )?\*{0,2}([^*:：]{1,30})\*{0,2} ?[:：](?:\*\*)?(.*)")


def parse_time(text: str) -> datetime | None:
    """The time in UTC, or None. The year must come first, and a time without a zone is in UTC."""
    text = text.strip()
    try:
        if epoch := _EPOCH.fullmatch(text):
            return datetime.fromtimestamp(float(epoch[1] + (epoch[3] or f".{epoch[2] or 0}")), UTC)
        try:
            # Without a colon, the minutes of "03-06" would be taken for a zone.
            at = datetime.fromisoformat(text if ":" in text else _as_iso(text))
        except ValueError:
            at = datetime.fromisoformat(_as_iso(text))
        at = at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
    return at if 1970 <= at.year < 9000 else None  # so that adding a duration cannot overflow


def _as_iso(text: str) -> str:
    if not (match := _TIME.fullmatch(text)):
        raise ValueError(text)
    year, month, day, hour, minute, second, fraction, half, sign, zone, zone_minute = match.groups("0")
    hours = int(hour) if half == "0" else int(hour) % 12
    if half.upper() == "PM":
        hours += 12
    offset = f"{'-' if sign == '-' else '+'}{zone:0>2}:{zone_minute:0>2}"
    return f"{year}-{month:0>2}-{day:0>2}T{hours:02}:{minute:0>2}:{second:0>2}.{fraction}{offset}"


def time_in(text: str) -> datetime | None:
    """The first time within a file name or a short line."""
    match = _TIME.search(text[:300])
    return parse_time(match[0]) if match else None


def labelled(lines: list[str]) -> dict[str, str]:
    """Lines such as `- **Time**: x`, by lower-case label. The first of each counts."""
    values: dict[str, str] = {}
    for line in lines:
        if match := _LABELLED.match(line.strip()):
            values.setdefault(match[1].strip().lower(), match[2].strip().strip("`"))
    return values


def optional_name(text: str | None) -> str | None:
    """A role, task id or reason code, unless it is one of the ways of writing "none"."""
    if not text or text.upper() in ("N/A", "NONE", "NULL"):
        return None
    return one_line(text) or None


class Caveats:
    """Collects what was wrong with parts of a file while the rest is read."""

    def __init__(self) -> None:
        self._notes: list[str] = []

    def add(self, note: str) -> None:
        self._notes.append(note)

    def summary(self) -> str | None:
        if not self._notes:
            return None
        more = f" (and {len(self._notes) - 3} more)" if len(self._notes) > 3 else ""
        return one_line("; ".join(self._notes[:3]) + more, 600)

    def time(self, name: str, text: str | None) -> datetime | None:
        at = parse_time(text) if text else None
        if text and at is None:
            self.add(f"{name} '{one_line(text, 40)}' is not a time: write it like 2026-02-22T03:06:34Z")
        return at

    def agent_id(self, text: str | None) -> str | None:
        if text and (fault := layout.agent_id_fault(text)):
            self.add(f"agent '{one_line(text, 40)}' is left out: {fault}")
            return None
        return text or None
