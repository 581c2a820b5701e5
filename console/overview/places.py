"""The workspaces that this user keeps an eye on, one small file each. Light to import."""

import json
import os

from store.errors import UsageError
from store.files import layout

DATABASE, HOST = "AGENT_CONSOLE_DB", "AGENT_CONSOLE_HOST"
FLEETS_VARIABLES = (DATABASE, HOST)
"""With its folder, these say which fleet a command means."""
OPENED_ON = "AGENT_CONSOLE_OPENED_ON"
"""Tells a console that another one waits behind it. It holds the host as given to ssh, or nothing."""
SUFFIX = ".json"

_LONGEST_NAME, _LONGEST_PATH, _LARGEST_FILE = 64, 4096, 1 << 16


class KnownPlace:
    def __init__(
        self,
        name: str,
        path: str,
        ssh: str | None = None,
        program: str | None = None,
        variables: dict[str, str] | None = None,
        fault: str | None = None,
    ) -> None:
        self.name, self.path, self.ssh = name, path, ssh
        self.program = program
        """agent-console on the other host, where its PATH does not lead to it."""
        self.variables = variables or {}
        self.fault = fault
        """Why its file is of no use."""

    @property
    def where(self) -> str:
        return f"{self.ssh}:{self.path}" if self.ssh else self.path

    def as_stored(self) -> dict[str, object]:
        return {"path": self.path, "ssh": self.ssh, "program": self.program, "variables": self.variables}


def folder() -> str:
    return os.path.join(os.path.dirname(layout.home_workspace()), "workspaces")


def known_places() -> list[KnownPlace]:
    """By name. One whose file is damaged is listed too, so that it can be seen and removed."""
    kept_in = folder()
    try:
        files = sorted(os.listdir(kept_in))
    except (FileNotFoundError, NotADirectoryError):
        return []
    names = (file.removesuffix(SUFFIX) for file in files if file.endswith(SUFFIX))
    return [_load(name, os.path.join(kept_in, name + SUFFIX)) for name in names if is_name(name)]


def _load(name: str, file: str) -> KnownPlace:
    try:
        with open(os.open(file, os.O_RDONLY | os.O_NONBLOCK), "rb") as opened:
            stored = json.loads(opened.read(_LARGEST_FILE))
        given = stored.get("variables") or {}
        variables = {key: given[key] for key in FLEETS_VARIABLES if key in given}
        return checked(KnownPlace(name, stored["path"], stored.get("ssh"), stored.get("program"), variables))
    except (OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError, UsageError):
        return KnownPlace(name, "", fault=f"{file} is damaged. Remove this workspace, and add it again.")


def is_name(text: str) -> bool:
    is_plain = all(char.isalnum() or char in "._-" for char in text)
    return is_plain and 0 < len(text) <= _LONGEST_NAME and text[0].isalnum()


def checked(place: KnownPlace) -> KnownPlace:
    """Nothing in it may pass for an option of ssh, or mean anything to a shell on either host."""
    if place.ssh is not None and not _is_destination(place.ssh):
        raise UsageError(
            f"{place.ssh[:80]!r} is not a host. Write HOST or USER@HOST, and put a port in your ssh config."
        )
    for text in (place.path, place.program or "", *place.variables.values()):
        # Shells differ in what a backslash does between single quotes.
        if len(text) > _LONGEST_PATH or not text.isprintable() or (place.ssh and "\\" in text):
            raise UsageError(f"{text[:80]!r} is too long, or has a control character or a backslash.")
    if place.ssh is None and not os.path.isabs(place.path):
        raise UsageError(f"{place.path[:80]!r} is not a whole path.")
    return place


def _is_destination(text: str) -> bool:
    user, at, host = text.rpartition("@")
    return all(
        part.isascii()
        and part[:1] not in ("", "-")
        and all(char.isalnum() or char in "._-:" for char in part)
        for part in ((user, host) if at else (host,))
    )
