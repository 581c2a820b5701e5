"""What the system says of one process that a program's records name. Nothing here lists processes.

The hook imports this, so it stays light.
"""

import os
from collections.abc import Mapping

from store.files.proc import read_proc, stat_of

_WANTED = ("TMUX", "TMUX_PANE", "AGENT_CONSOLE_AGENT", "AGENT_CONSOLE_MAILBOX", "AGENT_CONSOLE_WORKSPACE")


def arguments_of(pid: int) -> list[str]:
    return os.fsdecode(read_proc(pid, "cmdline")).split("\0")[1:]


def is_alive(pid: int, start_ticks: int | None) -> bool:
    """Whether this is still the process that began at that time. Only Linux can tell a reused pid."""
    if not os.path.isdir("/proc/self"):
        import psutil

        return psutil.pid_exists(pid)
    status = stat_of(pid)
    return status is not None and status.state not in "ZX" and start_ticks in (None, status.start_ticks)


def own_pid_namespace() -> str | None:
    try:
        return os.readlink("/proc/self/ns/pid")
    except OSError:
        return None


def environment_of(pid: int) -> dict[str, str]:
    """Only the variables that place a session, so that its keys go no further."""
    pairs = (entry.partition("=") for entry in os.fsdecode(read_proc(pid, "environ")).split("\0"))
    return {name: value for name, _, value in pairs if name in _WANTED}


def has_keyboard(pid: int, terminal: str) -> bool:
    """Whether the process is in the foreground of this terminal. A suspended one leaves its shell there."""
    status = stat_of(pid)
    if status is None or status.state in "TZX" or status.group != status.foreground:
        return False
    try:
        return status.terminal == os.stat(terminal).st_rdev
    except OSError:
        return False


def tmux_socket(environment: Mapping[str, str]) -> str:
    """That of the server in whose pane a process with these variables began. Empty if there is none."""
    socket = environment.get("TMUX", "").rsplit(",", 2)[0]
    return socket if os.path.isabs(socket) else ""
