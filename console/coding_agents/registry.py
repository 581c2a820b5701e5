"""The coding programs, by the name that is stored with a session. Light to import.

Each has a folder with four parts, and each part is imported only by those who need it.
"""

from functools import cache

from store.errors import UsageError, UserError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from console.coding_agents.hook_dialect import HookDialect
    from console.coding_agents.program import Program
    from console.coding_agents.settings import Connector
    from console.coding_agents.streams import StreamDialect

PROGRAMS = {
    "claude": "console.coding_agents.claude",
    "codex": "console.coding_agents.codex",
}


@cache
def program_named(name: str) -> "Program":
    program: Program = _part(name, "program").PROGRAM()
    return program


def connector_of(name: str) -> "Connector":
    connector: Connector = _part(name, "connecting").CONNECTOR
    return connector


@cache
def hook_dialect_named(name: str) -> "HookDialect":
    dialect: HookDialect = _part(name, "hook").DIALECT(name)
    return dialect


def hook_dialect_of(event: dict[str, object]) -> "HookDialect":
    """An event that bears no program's marks is the first one's, whose format the others took over."""
    dialects = [hook_dialect_named(name) for name in PROGRAMS]
    return next((each for each in dialects if each.has_marked(event)), dialects[0])


@cache
def stream_dialects() -> "list[StreamDialect]":
    return [_part(name, "stream") for name in PROGRAMS]


def installed_names() -> list[str]:
    import shutil

    return [name for name in PROGRAMS if shutil.which(name)]


def installed_program(name: str) -> "Program":
    if name not in PROGRAMS:
        raise UsageError(f"{name[:40]!r} is not a coding program. Name {' or '.join(PROGRAMS)}.")
    if name not in installed_names():
        raise UserError(f"{name} was not found. Install it, or add its folder to PATH.")
    return program_named(name)


def _part(name: str, module: str) -> "Any":
    return __import__(f"{PROGRAMS[name]}.{module}", fromlist=["*"])  # the hook cannot afford importlib
