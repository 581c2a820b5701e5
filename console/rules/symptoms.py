"""What a running script's output, CPU and memory suggest. Only a person acts on these hints."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from enum import Enum, auto
from itertools import pairwise

from store.sizes import MEGABYTE

_SILENT_AFTER = timedelta(seconds=30)
_SPINS_AFTER = timedelta(seconds=10)
_ASLEEP_PERCENT, _SPINNING_PERCENT, _BUSY_PERCENT = 2, 25, 90
BEATS = 5
"""So many writes, evenly spaced, are a rhythm."""
_MOST_UNEVEN = 2.5
_NEAR_LIMIT = 0.9
_PARTS = 4
_LEAST_SAMPLES = 6
_LEAST_RISE, _LEAST_RISE_SHARE = 2 * MEGABYTE, 0.03


class Symptom(Enum):
    LEAKING = auto()
    NEAR_LIMIT = auto()
    SPINNING = auto()
    """Silent, and using the CPU."""
    HUNG = auto()
    """It wrote at a steady rate, and is now silent and not using the CPU."""
    SILENT = auto()
    BUSY = auto()


def memory_symptom(used: int | None, growth: float | None, limit: int | None) -> Symptom | None:
    if growth:
        return Symptom.LEAKING
    return Symptom.NEAR_LIMIT if used and limit and used >= limit * _NEAR_LIMIT else None


def is_rhythm(writes: Sequence[datetime]) -> bool:
    """Whether the latest writes came evenly, as a loop's do and a bot's answers do not."""
    gaps = [after - before for before, after in pairwise(writes[-BEATS:])]
    return len(writes) >= BEATS and max(gaps) <= min(gaps) * _MOST_UNEVEN


def activity_symptom(
    silence: timedelta, usual: timedelta, cpu_percent: float | None, had_rhythm: bool
) -> Symptom | None:
    """`usual` is the longest silence that the script has been seen to come back from.

    A bot that waits for a message is as still as a hung one, so only a broken rhythm suggests a hang.
    """
    is_unusual = silence > 2 * usual
    if (
        cpu_percent is not None
        and cpu_percent >= _SPINNING_PERCENT
        and is_unusual
        and silence >= _SPINS_AFTER
    ):
        return Symptom.SPINNING
    if is_unusual and silence >= _SILENT_AFTER:
        is_asleep = cpu_percent is not None and cpu_percent < _ASLEEP_PERCENT
        return Symptom.HUNG if is_asleep and had_rhythm else Symptom.SILENT
    return Symptom.BUSY if cpu_percent is not None and cpu_percent >= _BUSY_PERCENT else None


def growth_of(samples: Sequence[tuple[float, int]]) -> float | None:
    """Bytes a minute, from pairs of seconds and bytes, if the lowest figure rose in every quarter of them.

    So one large allocation is no growth, and nor is memory that is given back.
    """
    if len(samples) < _LEAST_SAMPLES:
        return None
    edges = [len(samples) * part // _PARTS for part in range(_PARTS + 1)]
    floors = [min(samples[start:end], key=lambda sample: sample[1]) for start, end in pairwise(edges)]
    (began, first), (ended, last) = floors[0], floors[-1]
    rise = last - first
    is_steady = all(after[1] - before[1] > rise / 20 for before, after in pairwise(floors))
    if not is_steady or rise < max(_LEAST_RISE, first * _LEAST_RISE_SHARE):
        return None
    return rise / (ended - began) * 60
