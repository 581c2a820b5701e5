"""Who a hook speaks for when Codex's shared daemon runs it. Light to import."""

import os
from collections.abc import Mapping

from console.coding_agents import processes
from store.files.proc import held_locks, read_proc, stat_of

_IDENTITY = ("AGENT_CONSOLE_AGENT", "AGENT_CONSOLE_MAILBOX", "AGENT_CONSOLE_WORKSPACE")


def take_clients_identity(thread_id: str) -> None:
    """The daemon runs every session's hooks in the environment of the client that started it."""
    if not _is_under_shared_daemon():
        return
    own = _clients_environment(thread_id) if _may_a_client_be_named() else {}
    for name in _IDENTITY:
        os.environ.pop(name, None)
        if name in own:
            os.environ[name] = own[name]


def _is_under_shared_daemon() -> bool:
    pid = os.getppid()
    for _hop in range(3):  # a shell may stand between
        if "--managed-daemon" in processes.arguments_of(pid):
            return True
        status = stat_of(pid)
        if status is None or status.name == "codex":
            return False
        pid = status.parent
    return False


def _clients_environment(thread_id: str) -> Mapping[str, str]:
    """That of the client which shows this thread. Empty if that is in doubt."""
    from console.coding_agents.codex.program import Codex

    codex = Codex()
    found = (each for each in codex.sightings(codex.home(os.environ)) if each.conversation_id == thread_id)
    return next((each.environment for each in found), {})


def _may_a_client_be_named() -> bool:
    """Spares most hooks the cost of pairing threads with clients."""
    from contextlib import suppress

    holders = set()
    with suppress(OSError):
        holders = {lock.pid for lock in held_locks() if lock.is_flock}
    for pid in holders:
        with suppress(OSError):
            is_codex = os.path.basename(os.readlink(f"/proc/{pid}/exe")).startswith("codex")
            if is_codex and b"AGENT_CONSOLE_" in read_proc(pid, "environ"):
                return True
    return False
