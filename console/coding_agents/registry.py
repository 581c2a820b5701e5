"""The coding programs, by the name that is stored with a session."""

from functools import cache
from pkgutil import resolve_name

from console.coding_agents.program import Program

PROGRAMS = {
    "claude": "console.coding_agents.claude.program:ClaudeCode",
    "codex": "console.coding_agents.codex.program:Codex",
}


@cache
def program_named(name: str) -> Program:
    program: Program = resolve_name(PROGRAMS[name])()
    return program
