"""A file with a JSON object on each line, to which another process may be appending."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from store.files.safe_files import open_regular

_LONGEST_ROW = 16 * 1024 * 1024


def whole_lines(path: Path, offset: int, within: int) -> Iterator[bytes]:
    """Those that begin in the `within` bytes after this offset. One that is too long comes in pieces."""
    with open_regular(path) as file:
        file.seek(offset)
        while within > 0 and (line := file.readline(_LONGEST_ROW)):
            if not line.endswith(b"\n") and len(line) < _LONGEST_ROW:
                return  # half written
            within -= len(line)
            yield line


def object_in(line: bytes) -> dict[str, Any]:
    """Empty if the line holds none."""
    try:
        row = json.loads(line.decode("utf-8", "replace"))
    except (ValueError, RecursionError):
        return {}
    return row if isinstance(row, dict) else {}
