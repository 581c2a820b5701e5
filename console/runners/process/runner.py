"""Runs agents as processes that outlive the monitor."""

import logging
import os
import selectors
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from console.runners.log_keeper import LogKeeper
from console.runners.logs import LOG_CAP
from console.runners.process.journal import Journal
from console.runners.process.run import ProcessRun
from console.runners.process.table import (
    LinuxTable,
    PortableTable,
    Process,
    ProcessTable,
    is_alive,
    open_pidfd,
)
from console.runners.process.wrapper import catch_ignored_signals
from console.runners.protocol import Launch, RunEvent, Sink

_POLL_EVERY = 0.1
_RETRY_AFTER = 1.0
_LONGEST_WAIT = 3600.0
_logger = logging.getLogger(__name__)


class ProcessRunner:
    """Methods act at once on the caller's thread. Events reach the sink in order, from the watcher's."""

    run_type = ProcessRun

    def __init__(
        self, runs: Path, sink: Sink, *, log_cap: int = LOG_CAP, portable: bool = sys.platform != "linux"
    ) -> None:
        catch_ignored_signals()
        self._folder, self._sink, self._portable = runs.absolute(), sink, portable
        self._table: ProcessTable = PortableTable() if portable else LinuxTable()
        self._logs = LogKeeper(log_cap)
        self._lock = threading.Lock()
        self._runs: dict[str, ProcessRun] = {}
        self._events: list[RunEvent] = []
        self._changed: set[ProcessRun] = set()
        self._closed = False
        # The rest belongs to the watcher.
        self._due: dict[ProcessRun, float] = {}
        self._pidfds: dict[ProcessRun, tuple[Process, int]] = {}
        self._unreaped: set[subprocess.Popen[bytes]] = set()
        self._selector = selectors.PollSelector()
        self._woken, self._wake = os.pipe()
        os.set_blocking(self._wake, False)
        self._selector.register(self._woken, selectors.EVENT_READ)
        self._thread = threading.Thread(target=self._watch, name="process-watcher", daemon=True)
        self._thread.start()

    def ensure(self, launch: Launch) -> None:
        with self._lock:
            run = self._run(launch)
            if run.latest:
                self._events.append(run.latest)
            self._advance(run)
            self._wake_watcher()

    def stop(self, launch: Launch) -> None:
        with self._lock:
            run = self._run(launch)
            run.stop(launch)
            if run.ended and run.latest:
                self._events.append(run.latest)
            self._advance(run)
            self._wake_watcher()

    def set_frozen(self, launch: Launch, frozen: bool) -> None:
        with self._lock:
            if run := self._runs.get(launch.run_id):
                run.set_frozen(frozen)

    def forget(self, agent_id: str, run_id: str) -> None:
        with self._lock:
            self._runs.pop(run_id, None)
            Journal(self._folder, run_id).remove()

    def close(self) -> None:
        with self._lock:
            if self._closed:
                return
            self._wake_watcher()
            self._closed = True
        if threading.current_thread() is not self._thread:
            self._thread.join()
        self._logs.close()

    def _run(self, launch: Launch) -> ProcessRun:
        if launch.run_id not in self._runs:
            journal, log = Journal(self._folder, launch.run_id), self._logs.log(launch.log)
            self._runs[launch.run_id] = self.run_type(launch, journal, log, self._table, self._events.append)
        return self._runs[launch.run_id]

    def _advance(self, run: ProcessRun) -> None:
        try:
            run.advance()
        except Exception:  # one run's trouble must not end the watch over the others
            _logger.exception("Cannot look after %s just now", run.launch.agent_id)
            run.due = time.monotonic() + _RETRY_AFTER
        self._changed.add(run)

    def _wake_watcher(self) -> None:
        if not self._closed:
            with suppress(BlockingIOError):
                os.write(self._wake, b".")

    def _watch(self) -> None:
        while True:
            ready = [key for key, _ in self._selector.select(self._timeout())]
            with self._lock:
                if self._closed:
                    break
                if any(key.fd == self._woken for key in ready):
                    os.read(self._woken, 4096)
                now = time.monotonic()
                dead = [key.data for key in ready if key.fd != self._woken]
                for run in {*dead, *(run for run, due in self._due.items() if due <= now)}:
                    self._advance(run)
                while self._changed:
                    self._arm(self._changed.pop())
                events = self._events[:]
                self._events.clear()
            for event in events:
                try:
                    self._sink(event)
                except Exception:
                    _logger.exception("An event of %s was not taken", event.agent_id)
            self._unreaped = {child for child in self._unreaped if child.poll() is None}
        for descriptor in (self._wake, *(key.fd for key in self._selector.get_map().values())):
            os.close(descriptor)

    def _timeout(self) -> float | None:
        """Seconds until the watcher has something to do, or None if only an event can bring that."""
        waits = [due - time.monotonic() for due in self._due.values()]
        if self._unreaped:
            waits.append(_POLL_EVERY)
        return min(*waits, _LONGEST_WAIT) if waits else None

    def _arm(self, run: ProcessRun) -> None:
        """Arrange to hear of the run's next death or deadline."""
        if run in self._pidfds and self._pidfds[run][0] != run.watched:
            _, descriptor = self._pidfds.pop(run)
            self._selector.unregister(descriptor)
            os.close(descriptor)
        times = [] if run.due is None else [run.due]
        if run.watched and run not in self._pidfds and not self._open_pidfd(run, run.watched):
            times.append(time.monotonic() + _POLL_EVERY)
        if times:
            self._due[run] = min(times)
        else:
            self._due.pop(run, None)
        if run.ended and run.child:
            self._unreaped.add(run.child)
            run.child = None

    def _open_pidfd(self, run: ProcessRun, process: Process) -> bool:
        if self._portable:
            return False
        try:
            descriptor = open_pidfd(process.pid)
        except (OSError, ImportError):  # an old kernel, no ctypes, no descriptors left, or it has just died
            return False
        self._pidfds[run] = process, descriptor
        self._selector.register(descriptor, selectors.EVENT_READ, run)
        with suppress(OSError):
            return is_alive(self._table, process)  # or else the descriptor may be a stranger's
        return False
