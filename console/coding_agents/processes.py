"""What the system says of one process that a program's records name. Nothing here lists processes.

The hook imports this, so it stays light.
"""

import os
from collections import namedtuple

_WANTED = ("TMUX", "TMUX_PANE", "AGENT_CONSOLE_AGENT", "AGENT_CONSOLE_MAILBOX", "AGENT_CONSOLE_WORKSPACE")

ProcessStatus = namedtuple("ProcessStatus", "name state parent group terminal foreground start_ticks")


def status_of(pid: int) -> ProcessStatus | None:
    """None if it has ended, or the system is not Linux."""
    head, _, rest = _read(pid, "stat").rpartition(")")
    if not (fields := rest.split()):
        return None
    return ProcessStatus(head.partition("(")[2], fields[0], *(int(fields[i]) for i in (1, 2, 4, 5, 19)))


def arguments_of(pid: int) -> list[str]:
    return _read(pid, "cmdline").split("\0")[1:]


def is_alive(pid: int, start_ticks: int | None) -> bool:
    """Whether this is still the process that began at that time. Only Linux can tell a reused pid."""
    if not os.path.isdir("/proc/self"):
        import psutil

        return psutil.pid_exists(pid)
    status = status_of(pid)
    return status is not None and status.state not in "ZX" and start_ticks in (None, status.start_ticks)


def own_pid_namespace() -> str | None:
    try:
        return os.readlink("/proc/self/ns/pid")
    except OSError:
        return None


def environment_of(pid: int) -> dict[str, str]:
    """Only the variables that place a session, so that its keys go no further."""
    pairs = (entry.partition("=") for entry in _read(pid, "environ").split("\0"))
    return {name: value for name, _, value in pairs if name in _WANTED}


def has_keyboard(pid: int, terminal: str) -> bool:
    """Whether the process is in the foreground of this terminal. A suspended one leaves its shell there."""
    status = status_of(pid)
    if status is None or status.state in "TZX" or status.group != status.foreground:
        return False
    try:
        return bool(status.terminal == os.stat(terminal).st_rdev)
    except OSError:
        return False


def _read(pid: int, name: str) -> str:
    try:
        with open(f"/proc/{pid}/{name}", "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""
