"""Who a hook speaks for when Codex's shared daemon runs it. Light to import."""

import os
from collections.abc import Mapping
from contextlib import suppress


def clients_environment(thread_id: str) -> Mapping[str, str]:
    """That of the client which shows this thread. Empty if that is in doubt, or no client names an agent."""
    if not _may_a_client_be_named():
        return {}
    from console.coding_agents.codex.program import Codex

    codex = Codex()
    found = (each for each in codex.sightings(codex.home(os.environ)) if each.conversation_id == thread_id)
    return next((each.environment for each in found), {})


def _may_a_client_be_named() -> bool:
    """Spares most hooks the cost of pairing threads with clients."""
    holders = set()
    with suppress(OSError), open("/proc/locks") as locks:
        holders = {words[4] for words in map(str.split, locks) if words[1:2] == ["FLOCK"]}
    for pid in holders:
        with suppress(OSError):
            if os.path.basename(os.readlink(f"/proc/{pid}/exe")).startswith("codex"):
                with open(f"/proc/{pid}/environ", "rb") as file:
                    if b"AGENT_CONSOLE_" in file.read():
                        return True
    return False
