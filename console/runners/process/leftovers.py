"""Which of the processes that outlive a clean exit may be the agent itself, gone to the background."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from console.runners.process.table import Process, ProcessTable

_LAST_MOMENT = 2.0
_TIMER_OUTLIVED = 1.0
# Tools start these on the side, to make their next call quicker.
_HELPER = re.compile(
    r"""
      (ssh-agent|gpg-agent|dirmngr|keyboxd|scdaemon|dbus-daemon|dbus-launch|sccache|watchman|adb)(\ |$)
    | ssh:\ .*\[mux\]
    | git[ -](credential-cache--daemon|fsmonitor--daemon|gc|maintenance|repack|pack-objects)\b
    | java\ .*\b(GradleDaemon|KotlinCompileDaemon)\b
    """,
    re.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class Leftover:
    command: str
    age: float
    """Seconds from its start to the agent's exit."""

    @property
    def is_successor(self) -> bool:
        """Whether starting it was the agent's last act."""
        return self.age < _LAST_MOMENT


def likely_daemon(table: ProcessTable, left: Iterable[Process], since_exit: float) -> Leftover | None:
    """The leftover to tell the operator of, or None if all are mere helpers."""
    leftovers = [Leftover(_command_of(one), table.age(one) - since_exit) for one in sorted(left)]
    suspects = [one for one in leftovers if one.command and not _is_helper(one)]
    return next((one for one in suspects if one.is_successor), suspects[0] if suspects else None)


def _is_helper(leftover: Leftover) -> bool:
    program, _, arguments = leftover.command.partition(" ")
    name = os.path.basename(program)
    if name == "sleep":  # `(sleep 300; kill $$) &` leaves its timer when the watchdog is called off
        return leftover.age >= _TIMER_OUTLIVED
    return _HELPER.match(f"{name} {arguments}") is not None


def _command_of(process: Process) -> str:
    """Empty if the process has just ended."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        try:
            found = psutil.Process(process.pid)
            return " ".join(" ".join(found.cmdline()).split()) or found.name()
        except psutil.AccessDenied:
            return f"pid {process.pid}"
    return ""
