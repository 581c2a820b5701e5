"""When this operator last had a workspace's console open. It is kept among their own files."""

import hashlib
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from console.workspace.options import Options
from console.workspace.workspace import operator_name
from store.files import layout


def last_look(options: Options) -> datetime | None:
    try:
        return datetime.fromisoformat(_path(options).read_text()).astimezone(UTC)
    except (OSError, ValueError):
        return None


def note_look(options: Options, now: datetime) -> None:
    with suppress(OSError):  # the next digest then reaches further back
        path = _path(options)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.write_text(now.isoformat())


def _path(options: Options) -> Path:
    """People who share an account through sudo have a file each."""
    name = hashlib.sha256(f"{operator_name()} {options.root}".encode(errors="replace")).hexdigest()[:24]
    return Path(layout.home_workspace()).with_name("looks") / name
