"""Starting a coding program in the conversation that it had."""

import os
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from console.coding_agents.program import Program, Sighting
from console.coding_agents.registry import PROGRAMS, program_named
from store.records.sessions import Liveness

_LAUNCHERS = ("env", "nice", "ionice", "timeout")
_TAKE_A_FOLDER = ("-C", "--chdir")


def program_in(command: Sequence[str]) -> tuple[str, int] | None:
    """The coding program that this command runs, and the index of its first argument."""
    is_launched = bool(command) and os.path.basename(command[0]) in _LAUNCHERS
    for index, (before, word) in enumerate(pairwise(("", *(command if is_launched else command[:1]))), 1):
        is_a_setting = is_launched and ("=" in word or before in _TAKE_A_FOLDER)  # as CODEX_HOME=/srv/codex
        if (name := os.path.basename(word)) in PROGRAMS and not is_a_setting:
            return name, index
    return None


def supervised(command: tuple[str, ...]) -> tuple[str, ...]:
    if found := program_in(command):
        name, start = found
        return *command[:start], *program_named(name).supervised(command[start:])
    return command


def find_twin(program: Program, home: Path, conversation_id: str, agent_id: str) -> Sighting | None:
    """The live session, other than this agent's own run, that has this conversation."""
    for sighting in program.sightings(home):
        is_own = sighting.environment.get("AGENT_CONSOLE_AGENT") == agent_id
        if sighting.conversation_id == conversation_id and sighting.liveness is Liveness.ALIVE and not is_own:
            return sighting
    return None
