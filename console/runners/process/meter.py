"""The CPU and memory of runs' whole process trees, from one look at the system's processes."""

import os
import resource
import signal
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from console.runners.measuring import Measurement
from console.runners.process.journal import Journal
from console.runners.process.table import LinuxTable, PortableTable, Process, ProcessTable, send, session_of
from store.files.proc import listed_resident_limit, read_proc, stat_of
from store.records.agents import Run

_PAGE = os.sysconf("SC_PAGE_SIZE")
_TICK = 1 / os.sysconf("SC_CLK_TCK")


@dataclass(frozen=True, slots=True)
class _Roots:
    """What tells a run's processes from all others."""

    agent: Process
    session: int
    """Also the wrapper's PID."""
    mark: int
    """In bytes; 0 if it has none."""


@dataclass(frozen=True, slots=True)
class _Member:
    pid: int
    cpu_seconds: float
    """With that of the children that it has waited for."""
    resident: int
    faults: int = 0


class TreeMeter:
    """A `Meter` and a `MemoryLimiter` for any system. It counts a page once for each process that has it."""

    def __init__(self, runs: Path, table: ProcessTable | None = None) -> None:
        self._folder = runs
        self._table = table or PortableTable()
        self._roots: dict[str, _Roots] = {}

    def read(self, runs: Collection[Run]) -> dict[str, Measurement]:
        readings = {}
        for run_id, pids in self._trees(runs).items():
            at = time.monotonic()
            if members := self._members(pids):
                memory, is_partial = self._memory(run_id, members)
                cpu_seconds = sum(member.cpu_seconds for member in members)
                readings[run_id] = Measurement(at, cpu_seconds, memory, len(members), is_partial)
        return readings

    def over(self, limits: Mapping[Run, int]) -> dict[Run, int]:
        trees, found = self._trees(limits), {}
        for run, limit in limits.items():
            members = self._members(trees.get(run.id, ()))
            if sum(member.resident for member in members) > limit:  # an upper bound, and far cheaper
                memory, _ = self._memory(run.id, members)
                if memory > limit:
                    found[run] = memory
        return found

    def kill(self, run: Run) -> None:
        """Kill the tree, its first process first. The runner ends any that is forked meanwhile."""
        pids = self._trees([run]).get(run.id, ())
        for pid in sorted(pids, key=lambda pid: pid != run.pid):
            if process := self._table.find(pid):
                send(self._table, process, signal.SIGKILL)

    def _trees(self, runs: Collection[Run]) -> dict[str, list[int]]:
        """The PIDs of each run that lives, without its wrapper."""
        found = {run.id: self._roots.get(run.id) or self._roots_of(run) for run in runs}
        self._roots = {
            run_id: roots
            for run_id, roots in found.items()
            if roots and self._table.find(roots.agent.pid) == roots.agent
        }
        return self._scan(self._roots) if self._roots else {}

    def _roots_of(self, run: Run) -> _Roots | None:
        try:
            entries = Journal(self._folder, run.id).read()
        except OSError:
            return None
        if entries.pids is None or entries.births is None or entries.boot != self._table.boot:
            return None
        return _Roots(
            self._table.recall(entries.pids[1], entries.births[1]), entries.pids[0], entries.mark * 1024
        )

    def _scan(self, wanted: Mapping[str, _Roots]) -> dict[str, list[int]]:
        return {
            run_id: [one.pid for one in self._table.family(roots.session, 0) if one.pid != roots.session]
            for run_id, roots in wanted.items()
        }

    def _members(self, pids: Collection[int]) -> list[_Member]:
        import psutil

        members = []
        for pid in pids:
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                members.append(_Member(pid, sum(process.cpu_times()[:4]), process.memory_info().rss))
        return members

    def _memory(self, run_id: str, members: list[_Member]) -> tuple[int, bool]:
        """The tree's memory, and whether that is only a lower bound."""
        return sum(member.resident for member in members), False


class LinuxMeter(TreeMeter):
    """Counts a shared page once, and sees other users' runs. It reads /proc itself, for speed."""

    def __init__(self, runs: Path) -> None:
        super().__init__(runs, LinuxTable())
        self._weighed: dict[str, tuple[object, tuple[int, bool]]] = {}

    def _roots_of(self, run: Run) -> _Roots | None:
        return super()._roots_of(run) or self._roots_without_journal(run)

    def _roots_without_journal(self, run: Run) -> _Roots | None:
        """A user who may only look cannot open the journal. But the wrapper's arguments name the run."""
        agent = self._table.find(run.pid) if run.pid else None
        if agent is None or not (stat := stat_of(agent.pid)):
            return None
        wrapper = stat.parent
        if f"/{run.id}.".encode() not in read_proc(wrapper, "cmdline"):
            return None
        return _Roots(agent, wrapper, max(_mark_of(agent.pid), 0))

    def _scan(self, wanted: Mapping[str, _Roots]) -> dict[str, list[int]]:
        self._weighed = {run_id: known for run_id, known in self._weighed.items() if run_id in wanted}
        by_session = {roots.session: run_id for run_id, roots in wanted.items()}
        by_mark = {roots.mark: run_id for run_id, roots in wanted.items() if roots.mark}
        trees: dict[str, list[int]] = {run_id: [] for run_id in wanted}
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            session = session_of(pid)
            if not session or pid in by_session:
                continue  # gone, one of the kernel's, or a wrapper
            if run_id := by_session.get(session) or by_mark.get(_mark_of(pid)):
                trees[run_id].append(pid)
        return trees

    def _members(self, pids: Collection[int]) -> list[_Member]:
        members = []
        for pid in pids:
            if stat := stat_of(pid):
                try:
                    own = time.clock_gettime(_cpu_clock(pid))  # exact, where `stat` counts in steps of 10 ms
                except OSError:
                    own = stat.own_ticks * _TICK
                children = stat.childrens_ticks * _TICK
                members.append(_Member(pid, own + children, stat.resident_pages * _PAGE, stat.minor_faults))
        return members

    def _memory(self, run_id: str, members: list[_Member]) -> tuple[int, bool]:
        """The kernel walks every page for this, so a tree that has touched none keeps its last figure."""
        state = [(member.pid, member.resident, member.faults) for member in members]
        if run_id not in self._weighed or self._weighed[run_id][0] != state:
            self._weighed[run_id] = state, _weigh(members)
        return self._weighed[run_id][1]


def _weigh(members: list[_Member]) -> tuple[int, bool]:
    """Each page is divided among its sharers. Of processes that hide theirs, only the largest counts."""
    total, hidden = 0, []
    for member in members:
        if words := read_proc(member.pid, "smaps_rollup").partition(b"\nPss:")[2].split(maxsplit=1):
            total += int(words[0]) * 1024
        elif (stat := stat_of(member.pid)) and stat.resident_pages:  # or else it has just ended
            hidden.append(member.resident)
    return total + max(hidden, default=0), len(hidden) > 1


def _cpu_clock(pid: int) -> int:
    """What clock_getcpuclockid(3) gives, which Python lacks."""
    return ~pid << 3 | 2


def _mark_of(pid: int) -> int:
    try:
        return resource.prlimit(pid, resource.RLIMIT_RSS)[0]
    except OSError:  # another user's, whose limits anyone may still read
        return listed_resident_limit(pid) or 0
