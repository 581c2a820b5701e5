"""The `--since` flag."""

from datetime import UTC, datetime

from console.commands.printing import moment
from store.errors import UsageError
from store.times import parse_time

_EARLIEST = datetime(1971, 1, 1, tzinfo=UTC)


def since_of(text: str | None, now: datetime) -> datetime | None:
    if text is None:
        return None
    try:
        since = parse_time(text, now)
    except ValueError as error:
        raise UsageError(f"--since: {error}") from None
    if since > now:
        raise UsageError(f"--since: {moment(since)} UTC is in the future; give an earlier time")
    return max(since, _EARLIEST)
