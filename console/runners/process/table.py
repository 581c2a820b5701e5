"""The system's processes: who is who, and which of them descend from a run."""

import math
import os
import resource
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from store.files.proc import listed_resident_limit, stat_of

_SYS_PIDFD_OPEN = 434
_DATES_DRIFT_SECONDS = 10.0


@dataclass(frozen=True, slots=True, order=True)
class Process:
    """A process, known by its PID and start time, since a PID alone gets reused."""

    pid: int
    born: str


class ProcessTable(Protocol):
    boot: str

    def find(self, pid: int) -> Process | None:
        """The process with this PID, or None if there is none or it is a zombie."""

    def age(self, process: Process) -> float:
        """Seconds since it started."""

    def recall(self, pid: int, born: str) -> Process:
        """The process that a journal names, as `find` would give it."""

    def family(self, session: int | None, mark: int) -> set[Process]:
        """A run's processes, as far as this system can tell."""


def session_of(pid: int) -> int | None:
    try:
        return os.getsid(pid)
    except OSError:
        return None


def is_alive(table: ProcessTable, process: Process | None) -> bool:
    return process is not None and table.find(process.pid) == process


def send(table: ProcessTable, process: Process, signal: int) -> None:
    if is_alive(table, process):
        with suppress(ProcessLookupError, PermissionError):
            os.kill(process.pid, signal)


def open_pidfd(pid: int) -> int:
    """A descriptor that becomes readable when the process dies. Linux only."""
    if hasattr(os, "pidfd_open"):
        return os.pidfd_open(pid)
    # A build for an old libc, such as conda-forge's, lacks the function. The kernel still has the call.
    import ctypes

    descriptor: int = ctypes.CDLL(None, use_errno=True).syscall(_SYS_PIDFD_OPEN, pid, 0)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), "pidfd_open failed")
    return descriptor


class LinuxTable:
    """Knows descendants by a mark: the soft limit on resident memory, which Linux does not enforce.

    Unlike a session, a parent or an environment, it outlasts setsid, a double fork and exec. Reading it is
    one system call, which makes a look at every process cheap enough to precede each restart.
    """

    def __init__(self) -> None:
        self.boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()

    def find(self, pid: int) -> Process | None:
        stat = stat_of(pid)
        if stat is None or (stat.state in "ZX" and stat.threads <= 1):  # other threads outlive the first
            return None
        return Process(pid, str(stat.start_ticks))

    def age(self, process: Process) -> float:
        return time.clock_gettime(time.CLOCK_BOOTTIME) - int(process.born) / os.sysconf("SC_CLK_TCK")

    def recall(self, pid: int, born: str) -> Process:
        return Process(pid, born)

    def family(self, session: int | None, mark: int) -> set[Process]:
        found = set()
        limit, ourselves = mark * 1024, os.getpid()
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            if not (its_session := session_of(pid)):
                continue  # gone, or one of the kernel's
            belongs = its_session == session or (mark and _memory_limit(pid) == limit)
            if belongs and pid != ourselves and (process := self.find(pid)):
                found.add(process)
        return found


def _memory_limit(pid: int) -> int | None:
    try:
        return resource.prlimit(pid, resource.RLIMIT_RSS)[0]
    except ProcessLookupError:
        return None
    except PermissionError:
        if os.geteuid():
            return None  # another user's, which we could not signal either
    # Root in a container may signal other users' processes, but not ask for their limits.
    return listed_resident_limit(pid)


def _first_start() -> float:
    import psutil

    try:
        return psutil.Process(1).create_time()
    except psutil.Error:  # it is hidden from us
        return psutil.boot_time()


class PortableTable:
    """Knows the session and its members' children. An orphan that left the session escapes it."""

    def __init__(self) -> None:
        # Nothing here names a boot for certain: the boot time moves when the clock is set.
        self.boot = "any"

    def find(self, pid: int) -> Process | None:
        import psutil

        try:
            process = psutil.Process(pid)
            if process.status() == psutil.STATUS_ZOMBIE:
                return None
            # Counted from the first process, whose start time moves along with every other.
            return Process(pid, f"{process.create_time() - _first_start():+.2f}")
        except psutil.Error:
            return None

    def recall(self, pid: int, born: str) -> Process:
        import psutil

        with suppress(psutil.Error, ValueError):  # the first release wrote a date
            if abs(psutil.Process(pid).create_time() - float(born)) < _DATES_DRIFT_SECONDS:
                return self.find(pid) or Process(pid, born)
        return Process(pid, born)

    def age(self, process: Process) -> float:
        import psutil

        try:
            return time.time() - psutil.Process(process.pid).create_time()
        except psutil.Error:
            return math.inf

    def family(self, session: int | None, mark: int) -> set[Process]:
        import psutil

        pids = {pid for pid in psutil.pids() if pid and session and session_of(pid) == session}
        for pid in list(pids):
            with suppress(psutil.Error):
                pids.update(child.pid for child in psutil.Process(pid).children(recursive=True))
        return {process for pid in pids - {os.getpid()} if (process := self.find(pid))}
