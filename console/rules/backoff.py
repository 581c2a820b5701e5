"""How long to wait before trying again."""

from datetime import timedelta


def backoff(failures: int, longest: timedelta) -> timedelta:
    """1, 2, 4... seconds after 0, 1, 2... earlier failures."""
    return min(timedelta(seconds=2 ** min(failures, 20)), longest)
