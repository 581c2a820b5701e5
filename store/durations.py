"""Durations as people type and read them: `90s`, `1h30m`, `30d`."""

import re
from datetime import timedelta

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = r"([0-9]{1,9}(?:\.[0-9]{1,6})?) ?(ms|s|m|h|d) ?"
_LONGEST = timedelta(days=36500)


def parse_duration(text: str) -> timedelta:
    spelled = text.strip().lower()
    if not re.fullmatch(f"(?:{_PART}){{1,5}}", spelled):
        raise ValueError(
            f"{text[:40]!r} is not a duration; write a number and a unit, like 90s, 30m or 1h30m"
        )
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_PART, spelled))
    if seconds > _LONGEST.total_seconds():
        raise ValueError(f"{text!r} is longer than 100 years; write a shorter duration")
    return timedelta(seconds=seconds)


def spell_duration(duration: timedelta) -> str:
    """Exact to the millisecond, in the form that `parse_duration` reads."""
    left = round(duration.total_seconds() * 1000)
    parts = []
    for unit, seconds in reversed(_SECONDS.items()):
        count, left = divmod(left, round(seconds * 1000))
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts) or "0s"


def short_age(age: timedelta) -> str:
    """At most two units, and never negative: a clock that was set back reads `0s`."""
    minutes, seconds = divmod(max(0, int(age.total_seconds())), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d{hours}h" if hours and days < 10 else f"{days}d"
    if hours:
        return f"{hours}h{minutes:02}m" if minutes and hours < 10 else f"{hours}h"
    return f"{minutes}m" if minutes else f"{seconds}s"
