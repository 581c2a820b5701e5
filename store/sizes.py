"""Amounts of memory as people type and read them: `512M`, `1.5GB`, `2GiB`. A K is 1,024 in every spelling."""

import re

MEGABYTE = 1024**2
_UNITS = "KMGT"
_SIZE = r"([0-9]{1,15}(?:\.[0-9]{1,6})?|\.[0-9]{1,6}) ?(?:([KMGT])I?B?|B)"


def parse_size(text: str) -> int:
    match = re.fullmatch(_SIZE, text.strip().upper())
    if match is None:
        raise ValueError(f"{text[:40]!r} is not a size; write a number and a unit, like 512M, 1.5GB or 2GiB")
    power = _UNITS.index(match[2]) + 1 if match[2] else 0
    return round(float(match[1]) * (1 << 10 * power))


def short_size(size: float) -> str:
    """At most four characters, as in `9.5M` and `512M`."""
    for unit in _UNITS:
        size /= 1024
        if size < 999.5 or unit == _UNITS[-1]:
            break
    return f"{size:.1f}{unit}" if size < 9.95 else f"{size:.0f}{unit}"


def spell_size(size: int) -> str:
    """As a limit was typed, in the largest unit that is exact to two decimals: `1.5G`, `1100M`."""
    for power in range(len(_UNITS), 0, -1):
        number = round(size / 1024**power, 2)
        if number >= 1 and round(number * 1024**power) == size:
            return f"{number:.2f}".rstrip("0").rstrip(".") + _UNITS[power - 1]
    return short_size(size)
