"""What the system says of one process that a program's records name. Nothing here lists processes."""

import os
from pathlib import Path

_WANTED = ("TMUX", "TMUX_PANE", "AGENT_CONSOLE_AGENT", "AGENT_CONSOLE_MAILBOX", "AGENT_CONSOLE_WORKSPACE")


def is_alive(pid: int, start_ticks: str | None) -> bool:
    """Whether this is still the process that began at that time. Only Linux can tell a reused pid."""
    if not os.path.isdir("/proc/self"):
        import psutil

        return psutil.pid_exists(pid)
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return False
    return bool(fields) and fields[0] not in b"ZX" and start_ticks in (None, fields[19].decode())


def own_pid_namespace() -> str | None:
    try:
        return os.readlink("/proc/self/ns/pid")
    except OSError:
        return None


def environment_of(pid: int) -> dict[str, str]:
    """Only the variables that place a session, so that its keys go no further."""
    try:
        entries = os.fsdecode(Path(f"/proc/{pid}/environ").read_bytes()).split("\0")
    except OSError:
        return {}
    pairs = (entry.partition("=") for entry in entries)
    return {name: value for name, _, value in pairs if name in _WANTED}


def has_keyboard(pid: int, terminal: str) -> bool:
    """Whether the process is in the foreground of this terminal. A suspended one leaves its shell there."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        state, group, device, foreground = fields[0], fields[2], int(fields[4]), fields[5]
        return state not in b"TZX" and group == foreground and device == os.stat(terminal).st_rdev
    except (OSError, IndexError):
        return False
