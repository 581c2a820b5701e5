"""The coding programs, by the name that is stored with a session."""

import shutil
from functools import cache
from pkgutil import resolve_name

from console.coding_agents.program import Program
from store.errors import UsageError, UserError

PROGRAMS = {
    "claude": "console.coding_agents.claude.program:ClaudeCode",
    "codex": "console.coding_agents.codex.program:Codex",
}


@cache
def program_named(name: str) -> Program:
    program: Program = resolve_name(PROGRAMS[name])()
    return program


def installed_names() -> list[str]:
    return [name for name in PROGRAMS if shutil.which(name)]


def installed_program(name: str) -> Program:
    if name not in PROGRAMS:
        raise UsageError(f"{name[:40]!r} is not a coding program. Name {' or '.join(PROGRAMS)}.")
    if name not in installed_names():
        raise UserError(f"{name} was not found. Install it, or add its folder to PATH.")
    return program_named(name)
