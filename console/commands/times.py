"""The flags that name a past time: `--at` and `--since`."""

from datetime import UTC, datetime

from store.errors import UsageError
from store.times import parse_time

_EARLIEST = datetime(1971, 1, 1, tzinfo=UTC)


def past_time(flag: str, text: str, now: datetime) -> datetime:
    try:
        at = parse_time(text, now)
    except ValueError as error:
        raise UsageError(f"{flag}: {error}") from None
    if at > now:
        raise UsageError(f"{flag}: {text.strip()} is in the future; give an earlier time")
    return max(at, _EARLIEST)


def since_of(text: str | None, now: datetime) -> datetime | None:
    return None if text is None else past_time("--since", text, now)
