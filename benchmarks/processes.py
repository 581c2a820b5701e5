"""Starting, weighing and ending our own processes. Linux only."""

import ctypes
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

Command = Sequence[str | Path]

_HOME = tempfile.TemporaryDirectory(prefix="bench-home-")
"""Empty, so that the caller's coding sessions are neither read nor measured."""
ENVIRONMENT = {
    **{name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ},
    "HOME": _HOME.name,
    "TERM": "xterm-256color",
    "COLORTERM": "truecolor",
    "LANG": "C.UTF-8",
}
"""What measured programs get: no setting of the caller's can change them, or link pm2 to a service."""
MIB = 1 << 20
_SET_CHILD_SUBREAPER = 36


class Failed(Exception):
    """A measurement did not see what it was to time."""


def adopt_orphans() -> None:
    """Daemons stay our descendants, so that we can find all that we started, and nothing else."""
    if ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise Failed("cannot adopt orphans, so processes could be left behind")


def end(pid: int) -> None:
    """Kill one of our processes with its descendants, and collect them."""
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        root.suspend()  # or a supervisor restarts what we kill
        family = [root, *root.children(recursive=True)]
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(family, timeout=10)


def end_all() -> None:
    while children := psutil.Process().children():
        for child in children:
            end(child.pid)


def own(pid: int) -> psutil.Process:
    process = psutil.Process(pid)
    if psutil.Process() not in process.parents():
        raise Failed(f"process {pid} is not one that the benchmark started")
    return process


@contextmanager
def running(command: Command, log: Path, env: Mapping[str, str] = ENVIRONMENT) -> Iterator[int]:
    """Yields the pid. To end before the block does is a failure."""
    with log.open("wb") as output:
        process = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        yield process.pid
        if process.poll() is not None:
            raise Failed(f"{spell(command)} ended early: {log.read_text()[-500:]}")
    finally:
        if process.poll() is None:
            end(process.pid)
        process.wait()


def run(
    command: Command, env: Mapping[str, str] = ENVIRONMENT, stdin: str = "", codes: Sequence[int] = (0,)
) -> str:
    done = subprocess.run(command, env=env, input=stdin, capture_output=True, text=True)
    if done.returncode not in codes:
        raise Failed(f"{spell(command)} exited {done.returncode}: {(done.stderr or done.stdout)[-500:]}")
    return done.stdout


def spell(command: Command) -> str:
    return " ".join(map(str, command))


def wait_until(condition: Callable[[], object], what: str, seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise Failed(f"waited {seconds:g} s for {what}")
        time.sleep(0.1)


def cpu_seconds(pids: Iterable[int]) -> float:
    """From each process's CPU clock: /proc counts in 10 ms ticks, too coarse for an idle one."""
    return sum(time.clock_gettime((~pid << 3) | 2) for pid in pids)


def settle(pids: Sequence[int]) -> None:
    """Until they have done their first sweep. If they never rest, that shows in the figures."""
    for _ in range(40):
        before = cpu_seconds(pids)
        time.sleep(0.5)
        if cpu_seconds(pids) - before < 0.03:
            return


def since(start: float, stop: float | None = None) -> float:
    """In milliseconds."""
    return ((time.perf_counter() if stop is None else stop) - start) * 1000
