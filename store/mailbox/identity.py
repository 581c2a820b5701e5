"""Which mailbox an agent's command speaks for. Light to import."""

import os

from store.errors import UsageError, UserError
from store.files import layout


def assigned_agent() -> str | None:
    """The id that this process's environment gives it."""
    mailbox = os.environ.get("AGENT_CONSOLE_MAILBOX", "")
    return os.environ.get("AGENT_CONSOLE_AGENT") or os.path.basename(mailbox.rstrip("/")) or None


def check_agent_id(agent_id: str) -> None:
    if fault := layout.agent_id_fault(agent_id):
        raise UsageError(f"{agent_id[:70]!r} cannot name an agent: {fault}")


def own_mailbox(workspace: str | None, named: str | None) -> tuple[str, str]:
    """The agent's id and its mailbox, which is made if need be. May raise OSError."""
    assigned = assigned_agent()
    if assigned and named is not None and named != assigned:
        raise UserError(f"this is agent {assigned!r}, which cannot speak for {named[:70]!r}; drop --agent")
    agent_id = assigned or named
    if agent_id is None:
        raise UsageError("no agent is named; give --agent ID, or set AGENT_CONSOLE_AGENT")
    if folder := os.environ.get("AGENT_CONSOLE_MAILBOX"):
        return agent_id, folder
    check_agent_id(agent_id)
    root = layout.find_workspace(workspace)
    folder = os.path.join(root, layout.MAILBOXES, agent_id)
    if not os.path.lexists(folder):
        if not os.path.isdir(root):
            raise UsageError(f"the workspace {root!r} is not a folder; name another with -C")
        layout.make_state_folder(root)
        layout.make_folder(folder)
    return agent_id, folder
