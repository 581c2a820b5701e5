"""Times as people type them, and the local hours and days by which spend is kept."""

import re
from datetime import UTC, datetime, time, timedelta

from store.durations import parse_duration

_TIME_OF_DAY = re.compile(r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?")


def parse_time(text: str, now: datetime) -> datetime:
    """ISO 8601 (local if it names no zone), the latest such time of day, or an age. Raises ValueError."""
    spelled = text.strip()
    try:
        if _TIME_OF_DAY.fullmatch(spelled):
            hour, minute, second, *_ = (*map(int, spelled.split(":")), 0)
            today = datetime.combine(now.astimezone().date(), time(hour, minute, second))
            at = today if today.astimezone() <= now else today - timedelta(days=1)
        elif spelled.lower().endswith(tuple("smhd")):
            at = now - parse_duration(spelled)
        else:
            at = datetime.fromisoformat(spelled)
        return at.astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        raise ValueError(
            f"{text[:40]!r} is not a time; write one like 2026-03-01T12:00:00Z, 03:10 or 12h"
        ) from None


def spell_moment(at: datetime) -> str:
    return f"{at.astimezone():%a %Y-%m-%d %H:%M:%S %Z}"


def local_hour(at: datetime) -> datetime:
    """The start of its hour. In some zones that is not the start of an hour in UTC."""
    return at.astimezone().replace(minute=0, second=0, microsecond=0).astimezone(UTC)


def local_midnight(at: datetime, days_later: int = 0) -> datetime:
    return datetime.combine(at.astimezone().date() + timedelta(days_later), time()).astimezone(UTC)
