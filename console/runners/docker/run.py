"""One run of a container. It has its own thread, since any call to the engine can be slow."""

import logging
import math
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import psutil

from console.runners.docker import advice
from console.runners.docker.engine import Container, Engine, EngineEvent, RefusedError
from console.runners.docker.exit import (
    Death,
    death,
    died_with_engine,
    has_restarted,
    others_stopped_at,
    output_begins,
)
from console.runners.docker.output import ContainerOutput
from console.runners.docker.record import RecordFile
from console.runners.docker.stream import EventStream
from console.runners.ending import Ending
from console.runners.faults import diagnose_start
from console.runners.protocol import Exited, Launch, Lost, RunEvent, Sink, Started, StartFailed, Unwell
from store.errors import UserError
from store.records.diagnosis import Diagnosis, Exit

_logger = logging.getLogger(__name__)
_START_PATIENCE = 60


@dataclass(frozen=True, slots=True)
class Timing:
    """How long a run waits for the engine, in seconds."""

    stop_grace: float = 0.5
    """How long a `stop` event may trail a death."""
    restart_grace: float = 3.0
    """How long the start of a `docker restart` may trail its stop."""
    shutdown: float = 120.0
    """How long an engine that shuts down may wait for its slowest container."""
    retry: float = 1.0
    inspect: float = 30.0


def _moment(nanoseconds: int | None) -> datetime:
    return datetime.fromtimestamp(nanoseconds / 1e9, UTC) if nanoseconds else datetime.now(UTC)


class ContainerRun:
    def __init__(
        self,
        launch: Launch,
        file: RecordFile,
        engine: Engine,
        stream: EventStream,
        output: ContainerOutput,
        timing: Timing,
        emit: Sink,
    ) -> None:
        self.launch = launch
        self.latest: RunEvent | None = None
        self._file, self._engine, self._stream, self._output = file, engine, stream, output
        self._timing, self._emit = timing, emit
        self._names = launch.agent_id, launch.run_id
        self._record = file.read()
        self._events: deque[EngineEvent] = deque(maxlen=256)
        self._started: Started | None = None
        self._stop_wanted = False
        self._name = launch.settings["container"]
        self._frozen: bool | None = None
        self._dead_since: float | None = None
        self._kill_at: float | None = None
        self._done = False
        self._saving = threading.Lock()
        self._woken = threading.Event()
        self._thread = threading.Thread(target=self._live, name=f"container-{launch.agent_id}", daemon=True)

    @property
    def ended(self) -> bool:
        return isinstance(self.latest, Exited | StartFailed)

    def begin(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stop_wanted = True
        self._woken.set()

    def set_frozen(self, frozen: bool) -> None:
        self._frozen = frozen
        self._woken.set()

    def hear(self, event: EngineEvent | None) -> None:
        """Wake the run for an event of its container, or for None: the stream has broken or come back."""
        if event is None or event.container == self._record.container:
            if event:
                self._events.append(event)
            self._woken.set()

    def abandon(self) -> None:
        with self._saving:
            self._done = True
        self._woken.set()

    def _live(self) -> None:
        while not self._done and not self.ended:
            self._woken.clear()
            try:
                wait = self._reconcile()
            except Exception as error:
                if not isinstance(error, UserError):
                    _logger.exception("Cannot look after %s just now", self.launch.agent_id)
                if not isinstance(error, UserError) and self._record.started is None:
                    self._fail(diagnose_start(error))
                elif not isinstance(self.latest, Lost):
                    self._report(Lost(*self._names, str(error)))
                self._dead_since, wait = None, self._timing.retry
            if not self.ended:
                self._woken.wait(wait)

    def _reconcile(self) -> float:
        """Compare the container with what is wanted of it. Gives the seconds until the next look."""
        if self._record.ending:
            return self._end(Ending.from_json(self._record.ending))
        if self._stop_wanted and not self._record.container:
            self._keep(stopping=True)
        self._stream.require()
        now = self._engine.inspect(self._record.container or self._name)
        started = self._record.started
        if started is None:
            return self._start(now)
        if now and now.alive and now.started == started:
            return self._tend(now)
        return self._judge(now, started)

    def _start(self, now: Container | None) -> float:
        is_adopted = self.launch.began_outside
        if now and not self._record.container:
            # Written first, so that a successor can tell whether the start below was carried out.
            record = replace(self._record, container=now.id, tty=now.tty, before=now.started, froze=False)
            try:
                with self._saving:
                    if not self._done:
                        self._file.write(record)
            except OSError as error:
                if not now.alive and not record.stopping:
                    return self._fail(diagnose_start(error))
            self._record = record
        if now and (now.alive or now.started != self._record.before or (is_adopted and now.started)):
            self._keep(began=output_begins(self._own_events(), now), started=now.started)
            if not now.alive:
                self._announce(now)
            return 0
        if self._stop_wanted or self._record.stopping or is_adopted:
            return self._conclude(Ending(datetime.now(UTC), Exit(), "", requested=True))
        if now is None:
            return self._vanished()
        try:
            self._engine.act(now.id, "start", patience=_START_PATIENCE)
        except RefusedError as refusal:
            return self._fail(advice.refused(self._name, refusal))
        if (after := self._engine.inspect(now.id)) is None or after.started != now.started:
            return self._start(after)
        return self._timing.retry  # Docker's own restart is pending

    def _vanished(self) -> float:
        record = self._record
        if record.container:  # with --rm, a quick run is gone before it can be inspected
            self._keep(began=record.before + 1, started=record.before + 1)
            return 0
        return self._fail(advice.not_found(self._name))

    def _tend(self, now: Container) -> float:
        if self._record.live_restore != self._stream.facts.live_restore:
            self._keep(live_restore=self._stream.facts.live_restore)
        if self._stop_wanted:
            self._keep(stopping=True)
        self._announce(now)
        self._output.follow(now.id, now.tty, self._record.began or now.started)
        try:
            self._freeze_or_thaw(now)
            if self._record.stopping:
                return self._bring_down(now)
        except RefusedError as refusal:
            _logger.warning("Docker refused a change to %s: %s", self._name, refusal)
            return self._timing.retry
        return self._timing.inspect

    def _bring_down(self, now: Container) -> float:
        """The usual signal is left to Docker, so that an image's own STOPSIGNAL holds."""
        seconds = math.ceil(self.launch.stop_timeout.total_seconds())
        if self.launch.stop_signal == "SIGTERM":
            self._engine.act(now.id, "stop", patience=seconds, t=str(seconds))
            return 0.05
        if self._kill_at is None:
            self._engine.act(now.id, "kill", signal=self.launch.stop_signal)
            self._kill_at = time.monotonic() + seconds
        if (left := self._kill_at - time.monotonic()) > 0:
            return left
        self._engine.act(now.id, "kill")
        return 0.05

    def _freeze_or_thaw(self, now: Container) -> None:
        """Someone else's pause is lifted only to stop the container."""
        is_paused, record, frozen = now.status == "paused", self._record, self._frozen
        if frozen and not record.stopping:
            if not record.froze:
                self._keep(froze=True)
            if not is_paused:
                self._engine.act(now.id, "pause")
        elif is_paused:
            if record.stopping or (record.froze and frozen is not None):
                self._engine.act(now.id, "unpause")
                self._keep(froze=False)
        elif record.froze:
            self._keep(froze=False)

    def _judge(self, now: Container | None, started: int) -> float:
        found = death(self._own_events(), started, now)
        again = now if now and now.started != started else None
        self._dead_since = self._dead_since or time.monotonic()
        if again and (found.stopped or self._record.stopping):
            self._keep(started=again.started)
            self._dead_since = None
            return 0
        if (left := self._grace_left(found, now, time.monotonic() - self._dead_since)) > 0:
            return left
        record = self._record
        interrupted = None if record.stopping else self._interruption(found, now, started)
        until = output_begins(self._own_events(), again) if again else None
        tail = self._output.finish(record.container, record.tty, record.began or started, until)
        at = _moment(max(found.at, started) if found.at else None)
        requested = record.stopping or (found.stopped and not interrupted)
        return self._conclude(Ending(at, found.exit, tail, requested), interrupted)

    def _grace_left(self, found: Death, now: Container | None, waited: float) -> float:
        """How much longer to wait for what would give this death another meaning."""
        timing = self._timing
        if self._record.stopping or found.unprovoked:
            return 0
        if not found.stopped:
            return (timing.stop_grace if now else timing.restart_grace) - waited
        assert found.signalled is not None
        last = others_stopped_at(self._stream.remembered(), self._record.container, found.signalled)
        if last is None:
            return min(timing.retry, timing.shutdown - waited)
        since_last = max(0, time.time() - last / 1e9)
        return min(timing.restart_grace - min(waited, since_last), timing.shutdown - waited)

    def _interruption(self, found: Death, now: Container | None, started: int) -> str | None:
        record, stream = self._record, self._stream
        if now is None and not found.unprovoked:
            successor = self._engine.inspect(self._name)
            if successor and successor.started:
                return "its container was re-created"
        outlives = record.live_restore and stream.facts.live_restore and psutil.boot_time() < started / 1e9
        if not died_with_engine(found, outlives):
            return None
        away_at = max(stream.broke_at, self._engine.listens_since())
        if has_restarted(self._engine.past_events(), record.container, started, away_at):
            return "Docker was restarted"
        return None

    def _own_events(self) -> list[EngineEvent]:
        events = {*self._events.copy(), *self._stream.remembered()}
        return [event for event in events if event.container == self._record.container]

    def _announce(self, now: Container) -> None:
        note = advice.caveat(self._name, now, self._stream.facts)
        started = Started(*self._names, _moment(now.started), now.pid or None, note)
        ailment = self._ailment(now)
        if started != self._started or (ailment is None and started != self.latest):
            self._started = started
            self._report(started)
        # A check may print something new each time, which is no news.
        known = self.latest.diagnosis.cause if isinstance(self.latest, Unwell) else None
        if ailment and ailment.cause != known:
            self._report(Unwell(*self._names, ailment))

    def _ailment(self, now: Container) -> Diagnosis | None:
        if not now.alive or self._record.stopping:
            return None
        if now.status == "paused":
            is_ours = self._record.froze or self._frozen
            return None if is_ours else advice.paused_from_outside(self._name)
        return None if now.failed_check is None else advice.unhealthy(now.failed_check)

    def _keep(self, **changes: Any) -> None:
        self._record = replace(self._record, **changes)
        with self._saving, suppress(OSError):  # supervision goes on when the disk is full
            if not self._done:
                self._file.write(self._record)

    def _conclude(self, ending: Ending, interrupted: str | None = None) -> float:
        self._keep(ending=ending.to_json(), interrupted=interrupted)
        return self._end(ending)

    def _end(self, ending: Ending) -> float:
        ended = Exited(*self._names, ending.at, ending.exit, ending.log_tail, ending.requested)
        self._report(replace(ended, interrupted=self._record.interrupted))
        return 0

    def _fail(self, diagnosis: Diagnosis) -> float:
        self._report(StartFailed(*self._names, diagnosis))
        return 0

    def _report(self, event: RunEvent) -> None:
        self.latest = event
        if not self._done:
            self._emit(event)
