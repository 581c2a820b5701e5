"""Whether an agent, and not a person, is behind this process."""

import os
from contextlib import suppress

from console.coding_agents import processes
from console.coding_agents.registry import PROGRAMS, program_named
from store.records.sessions import Liveness

_SET_FOR_AGENTS = ("AGENT_CONSOLE_AGENT", "AGENT_CONSOLE_MAILBOX", "CLAUDECODE", "CODEX_THREAD_ID")


def sign_of_an_agent() -> str | None:
    """What gives it away, in words. Clearing the environment does not hide a process's parents."""
    import psutil

    if variable := next(filter(os.environ.get, _SET_FOR_AGENTS), None):
        return f"{variable} is set"
    sessions = {
        sighting.pid
        for program in map(program_named, PROGRAMS)
        for sighting in program.sightings(program.home(os.environ))
        if sighting.liveness is Liveness.ALIVE
    }
    for parent in psutil.Process().parents():
        with suppress(psutil.Error):
            is_our_codex = parent.name() == "codex" and parent.environ().get("HOME") == os.environ.get("HOME")
            is_agent = "AGENT_CONSOLE_MAILBOX" in processes.environment_of(parent.pid)
            if parent.pid in sessions or is_our_codex or is_agent:
                return f"this runs under an agent's process, {parent.pid}"
    return None
