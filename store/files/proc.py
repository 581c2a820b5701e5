"""What Linux's /proc says of processes and their locks. The hook imports this, so it stays light."""

import os


class ProcessStat:
    """The fields of /proc/PID/stat that we use."""

    def __init__(self, line: bytes) -> None:
        head, _, rest = line.rpartition(b")")  # a name may hold spaces and brackets
        field = dict(enumerate(rest.split(), 3))  # as proc(5) numbers them
        self.name, self.state = head.partition(b"(")[2].decode(errors="replace"), field[3].decode()
        self.parent, self.group = int(field[4]), int(field[5])
        self.terminal, self.foreground = int(field[7]), int(field[8])
        self.minor_faults = int(field[10])
        self.own_ticks = int(field[14]) + int(field[15])
        self.childrens_ticks = int(field[16]) + int(field[17])
        self.threads = int(field[20])
        self.start_ticks = int(field[22])
        self.resident_pages = int(field[24])


class HeldLock:
    """A line of /proc/locks."""

    def __init__(self, kind: str, access: str, pid: int, file: str) -> None:
        major, minor, inode = file.split(":")
        self.is_flock, self.is_exclusive, self.pid = kind == "FLOCK", access == "WRITE", pid
        self.device, self.inode = os.makedev(int(major, 16), int(minor, 16)), int(inode)


def held_locks() -> list[HeldLock]:
    """Without those that are only waited for, or whose holder is unknown. Raises OSError off Linux."""
    with open("/proc/locks") as listing:
        lines = listing.read().splitlines()
    locks = []
    for line in lines:
        match line.split():
            case [_, kind, _, access, pid, file, *_] if pid.isdecimal() and file.count(":") == 2:
                locks.append(HeldLock(kind, access, int(pid), file))
    return locks


def read_proc(pid: int, name: str) -> bytes:
    """Empty if it has ended or is hidden from us, or the system is not Linux."""
    try:
        with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
            return file.read()
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return b""


def stat_of(pid: int) -> ProcessStat | None:
    line = read_proc(pid, "stat")
    return ProcessStat(line) if line else None


def listed_resident_limit(pid: int) -> int | None:
    """Its soft limit on resident memory, which anyone may read. None if it has none."""
    words = read_proc(pid, "limits").partition(b"Max resident set")[2].split(maxsplit=1)
    return int(words[0]) if words and words[0].isdigit() else None


def process_status(pid: int) -> dict[str, list[str]]:
    """The fields of /proc/PID/status. Raises OSError if the process is gone or hidden."""
    with open(f"/proc/{pid}/status", errors="replace") as file:
        lines = file.read().splitlines()
    return {name: value.split() for name, _, value in (line.partition(":") for line in lines)}
