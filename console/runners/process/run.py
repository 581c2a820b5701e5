"""One run of a process, from its start or adoption to its end."""

import os
import random
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from console.runners.ending import Ending, exit_of
from console.runners.faults import CannotStartError, diagnose_start
from console.runners.logs import CappedLog
from console.runners.process import wrapper
from console.runners.process.checks import late_fault
from console.runners.process.journal import Entries, Journal
from console.runners.process.leftovers import likely_daemon
from console.runners.process.table import LinuxTable, Process, ProcessTable, is_alive, send, session_of
from console.runners.protocol import Exited, Launch, Lost, RunEvent, Sink, Started, StartFailed
from store.records.diagnosis import Diagnosis, Exit
from store.records.vocabulary import StopScope

_UNKILLABLE_AFTER = 10.0
_SHUTDOWN_SECONDS = 2.0
_WINDING_DOWN_SECONDS = 0.5
"""For helpers such as `tee` to end by themselves after a clean exit."""
_FREEZE_ROUNDS = 20
_LAST_WORDS_WITHIN = 2.0
_MARKS = range(2**51, 2**52)  # in KiB, so far beyond any real memory


class ProcessRun:
    """Each `advance` does whatever is due. It never waits; `watched` and `due` say when to call it again."""

    def __init__(
        self, launch: Launch, journal: Journal, log: CappedLog, table: ProcessTable, emit: Sink
    ) -> None:
        self.launch = launch
        self.watched: Process | None = None
        self.due: float | None = None
        self.latest: RunEvent | None = None
        self.child: subprocess.Popen[bytes] | None = None
        self._journal, self._log, self._table, self._emit = journal, log, table, emit
        self._step: Callable[[], None] | None = self._begin
        self._since = time.monotonic()
        self._entries = Entries()
        self._spawned = False
        self._wrapper: Process | None = None
        self._agent: Process | None = None
        self._session: int | None = None
        self._known: set[Process] = set()
        self._frozen: bool | None = None
        self._kill_at: float | None = None
        self._terminated = False
        self._died_at: float | None = None
        self._swept_at: float | None = None

    @property
    def ended(self) -> bool:
        return self._step is None

    def advance(self) -> None:
        self.due = None
        try:
            if self._step:
                self._step()
        except Exception as error:
            if self.latest is None and self._journal.is_blank():
                self._refuse(diagnose_start(error))
            elif self.latest is None:  # a failure would invite a twin
                self._report(Lost(*self._names, f"Cannot tell whether it runs: {error}"))
            raise

    def stop(self, launch: Launch) -> None:
        if self._kill_at is not None or self.ended:
            return
        self.launch = launch
        with suppress(OSError):
            if self._journal.read().status is not None:
                return  # a crash that came first stays a crash
        self._journal.note_stop()
        self._schedule_kill(self._journal.stop_asked_at() or time.time())

    def set_frozen(self, frozen: bool) -> None:
        self._frozen = frozen
        if self._step != self._watch or self._kill_at is not None:
            return
        if not frozen:
            for process in sorted(self._family(), reverse=True):
                send(self._table, process, signal.SIGCONT)
            return
        done = {self._wrapper}  # it stays awake, to record the death of a frozen agent
        for _ in range(_FREEZE_ROUNDS):  # again, for children forked meanwhile
            fresh = self._family() - done
            if not fresh:
                break
            for process in sorted(fresh):
                send(self._table, process, signal.SIGSTOP)
            done |= fresh

    def _begin(self) -> None:
        try:
            lock = self._journal.lock()
        except OSError:
            if not self._journal.read().pids:
                raise
            lock = None
        try:
            self._entries = entries = self._journal.read()
            if asked_at := self._journal.stop_asked_at():
                self._schedule_kill(asked_at)
            if entries.ending:
                self._end(entries.ending)
            elif entries.pids:
                self._adopt(entries.pids, wrapper_lives=lock is None)
            elif lock is None:
                self._look_again()
            elif entries.failure:
                self._refuse(late_fault(self.launch, *entries.failure))
            elif self._spawned or self._kill_at is not None:
                self._refuse(diagnose_start(OSError(entries.remark or "its wrapper ended before it began")))
            else:
                self._spawn(lock)
        finally:
            if lock is not None:
                os.close(lock)

    def _refuse(self, diagnosis: Diagnosis) -> None:
        """End a run that never began: as a failure, or as a requested exit if it was to stop anyway."""
        if self._kill_at is None:
            self._fail(diagnosis)
        else:
            self._record(Ending(datetime.now(UTC), Exit(), "", requested=True))

    def _spawn(self, lock: int) -> None:
        mark = random.SystemRandom().choice(_MARKS) if isinstance(self._table, LinuxTable) else 0
        try:
            place = self._log.begin(None, self._journal.note_place)
            # This also takes the disk block that the wrapper's lines will need.
            os.write(
                lock, f"\nbegin {self._table.boot} {mark} {time.time()}\nlog {place.offset} 0\n".encode()
            )
            self.child = self._start(lock, mark)
        except Exception as error:
            self._fail(diagnose_start(error))
            if not isinstance(error, CannotStartError | OSError):
                raise  # for the traceback in the monitor's log
        else:
            self._spawned = True
            self._look_again()

    def _start(self, lock: int, mark: int) -> subprocess.Popen[bytes]:
        return wrapper.spawn(self.launch, lock, self._journal.stop_path, mark, self._log)

    def _adopt(self, pids: tuple[int, int], wrapper_lives: bool) -> None:
        entries = self._entries
        if not self._spawned:
            self._log.begin(entries.place, self._journal.note_place)
        if entries.births is None and wrapper_lives:
            # The held lock vouches for the wrapper's PID, and its session for the agent's.
            shell, agent = map(self._table.find, pids)
            if agent and session_of(agent.pid) not in pids:
                agent = None
            if self._journal.read().status is None:
                entries.births = shell.born if shell else "-", agent.born if agent else "-"
                self._journal.note(f"born {' '.join(entries.births)}")
        if entries.births and entries.boot == self._table.boot:
            self._wrapper, self._agent = map(self._table.recall, pids, entries.births)
        alive = is_alive(self._table, self._wrapper) or is_alive(self._table, self._agent)
        if alive or self._spawned:
            self._session = pids[0]  # otherwise the number may be a stranger's by now
            self._report(Started(*self._names, datetime.fromtimestamp(entries.began, UTC), pids[1]))
        elif entries.status is not None:
            self._died_at = self._journal.changed_at()
        self._enter(self._watch)
        if self._frozen is not None:
            self.set_frozen(self._frozen)

    def _lifelines(self) -> tuple[Process | None, ...]:
        """The run lasts while one of these lives. Without its wrapper, only the status is lost."""
        return self._wrapper, self._agent

    def _watch(self) -> None:
        self.watched = next((one for one in self._lifelines() if is_alive(self._table, one)), None)
        if self.watched is None:
            self._died_at = self._died_at or time.time()
            self._enter(self._linger)
        elif self._kill_at is not None:
            self._signal_to_end(self._family())
            self.due = max(self._kill_at, time.monotonic() + 0.05)

    def _linger(self) -> None:
        """Wait a moment where the exit status alone could mislead."""
        entries, waited = self._journal.read(), time.monotonic() - self._since
        if (
            self._kill_at is None
            and entries.terminated
            and self._was_seen_alive
            and waited < _SHUTDOWN_SECONDS
        ):
            self._look_again()  # in a shutdown we are next, and the next monitor will judge this end
            return
        if self._kill_at is None and entries.status == 0 and (left := self._family()):
            if waited < _WINDING_DOWN_SECONDS:
                self._look_again()
                return
            if daemon := likely_daemon(self._table, left, time.time() - (self._died_at or time.time())):
                self._journal.note(f"{'successor' if daemon.is_successor else 'left'} {daemon.command}")
        self._enter(self._sweep)

    def _sweep(self) -> None:
        """Kill what the agent left running, and only then report its end, so that two runs never overlap."""
        left = set() if self._swept_at else self._family()  # it looks at every process of the machine
        if left and time.monotonic() < max(self._since, self._kill_at or 0) + _UNKILLABLE_AFTER:
            self._signal_to_end(left)
            self._look_again()
            return
        self._swept_at = self._swept_at or time.monotonic()
        if not self._log.is_drained() and time.monotonic() < self._swept_at + _LAST_WORDS_WITHIN:
            self._look_again()
            return
        entries = self._journal.read()
        if entries.failure:
            self._fail(late_fault(self.launch, *entries.failure))
            return
        at = datetime.fromtimestamp(max(self._died_at or 0, entries.began), UTC)
        self._record(
            Ending(at, exit_of(entries.status), self._log.tail(), requested=self._kill_at is not None)
        )

    def _signal_to_end(self, family: set[Process]) -> None:
        """Send the stop signal once, and SIGKILL after its timeout or a crash. The wrapper is spared."""
        targets = sorted(family - {self._wrapper}, key=lambda one: one != self._agent)
        if self._kill_at is not None and not self._terminated:
            self._terminated = True
            for process in targets:
                if process == self._agent or self.launch.stop_scope is StopScope.ALL:
                    send(self._table, process, signal.Signals[self.launch.stop_signal])
            for process in family:
                send(self._table, process, signal.SIGCONT)
        elif self._kill_at is None or time.monotonic() >= self._kill_at:
            for process in targets:
                send(self._table, process, signal.SIGKILL)
            if self._wrapper in family:
                send(self._table, self._wrapper, signal.SIGCONT)

    def _family(self) -> set[Process]:
        if self._entries.boot != self._table.boot:
            return set()
        remembered = {one for one in (*self._known, self._agent) if one and is_alive(self._table, one)}
        self._known = remembered | self._table.family(self._session, self._entries.mark)
        return self._known

    def _schedule_kill(self, asked_at: float) -> None:
        if self._kill_at is None:
            timeout = self.launch.stop_timeout.total_seconds()
            waited = max(time.time() - asked_at, 0)
            self._kill_at = time.monotonic() + max(timeout - waited, 0)

    def _enter(self, step: Callable[[], None]) -> None:
        self._step, self._since = step, time.monotonic()
        step()

    def _look_again(self) -> None:
        now = time.monotonic()
        self.due = now + min(0.001 + (now - self._since) / 4, 0.1)

    def _record(self, ending: Ending) -> None:
        self._journal.note(f"ended {ending.to_json()}")
        self._end(ending)

    def _end(self, ending: Ending) -> None:
        self._step = None
        exited = Exited(*self._names, ending.at, ending.exit, ending.log_tail, ending.requested)
        if not ending.requested:
            entries = self._journal.read()
            exited = replace(
                exited,
                interrupted=self._interruption(entries),
                left_running=entries.left_running,
                left_successor=entries.left_successor,
            )
        self._report(exited)

    def _interruption(self, entries: Entries) -> str | None:
        """Why a run that ended while no monitor watched did not end by itself."""
        if self._was_seen_alive or not entries.boot:
            return None
        if entries.boot != self._table.boot and (entries.terminated or not entries.status):
            return "the machine was restarted"
        return "it was shut down along with the monitor" if entries.terminated else None

    @property
    def _was_seen_alive(self) -> bool:
        return self._session is not None

    def _fail(self, diagnosis: Diagnosis) -> None:
        self._step = None
        self._report(StartFailed(*self._names, diagnosis))

    def _report(self, event: RunEvent) -> None:
        self.latest = event
        self._emit(event)

    @property
    def _names(self) -> tuple[str, str]:
        return self.launch.agent_id, self.launch.run_id
