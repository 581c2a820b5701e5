"""Starting a coding program in the conversation that it had."""

import os
from collections.abc import Sequence
from pathlib import Path

from console.coding_agents.program import Program, Sighting
from console.coding_agents.registry import PROGRAMS, program_named
from store.records.sessions import Liveness

_LAUNCHERS = ("env", "nice", "ionice", "timeout")


def program_in(command: Sequence[str]) -> tuple[str, int] | None:
    """The coding program that this command runs, and the index of its first argument."""
    names = [os.path.basename(word) for word in command]
    candidates = names if names and names[0] in _LAUNCHERS else names[:1]
    return next(((name, index) for index, name in enumerate(candidates, 1) if name in PROGRAMS), None)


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
