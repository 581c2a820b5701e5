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

from console.runners.docker.engine import Container, Engine, EngineEvent, RefusedError
from console.runners.docker.exit import Death, caveat, death
from console.runners.docker.output import Output
from console.runners.docker.record import RecordFile
from console.runners.docker.stream import EventStream
from console.runners.ending import Ending
from console.runners.faults import diagnose_start
from console.runners.protocol import Exited, Launch, Lost, RunEvent, Sink, Started, StartFailed
from store.errors import UserError
from store.records.diagnosis import Diagnosis, Exit
from store.records.vocabulary import Category

_logger = logging.getLogger(__name__)
_START_PATIENCE = 60


@dataclass(frozen=True, slots=True)
class Timing:
    """How long a run waits for the engine, in seconds."""

    stop_grace: float = 0.5
    """How long a `stop` event may trail a death."""
    restart_grace: float = 3.0
    """How long the start of a `docker restart` may trail its stop."""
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
        output: Output,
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
        self._stop_wanted = False
        self._name = launch.settings["container"]
        self._frozen: bool | None = None
        self._dead_since: float | None = None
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
        if now and not self._record.container:
            # Written first, so that a successor can tell whether the start below was carried out.
            record = replace(self._record, container=now.id, tty=now.tty, before=now.started)
            try:
                with self._saving:
                    if not self._done:
                        self._file.write(record)
            except OSError as error:
                if not now.alive and not record.stopping:
                    return self._fail(diagnose_start(error))
            self._record = record
        if now and (now.alive or now.started != self._record.before):
            self._keep(began=now.started, started=now.started)
            if not now.alive:
                self._announce(now)
            return 0
        if self._stop_wanted or self._record.stopping:
            return self._conclude(Ending(datetime.now(UTC), Exit(), "", requested=True))
        if now is None:
            return self._vanished()
        try:
            self._engine.act(now.id, "start", patience=_START_PATIENCE)
        except RefusedError as refusal:
            return self._fail(_refused(self._name, refusal))
        if (after := self._engine.inspect(now.id)) is None or after.started != now.started:
            return self._start(after)
        return self._timing.retry  # Docker's own restart is pending

    def _vanished(self) -> float:
        name, record = self._name, self._record
        if record.container:  # with --rm, a quick run is gone before it can be inspected
            self._keep(began=record.before + 1, started=record.before + 1)
            return 0
        fixes = (
            f"create it: docker create --name {name} IMAGE",
            "or correct `container` in agent-console.toml",
        )
        evidence = f"No such container: {name}"
        return self._fail(Diagnosis(Category.CONFIG, f"container {name} not found", evidence, fixes))

    def _tend(self, now: Container) -> float:
        self._announce(now)
        self._output.follow(now.id, now.tty, self._record.began or now.started)
        if self._stop_wanted:
            self._keep(stopping=True)
        frozen = False if self._record.stopping else self._frozen
        try:
            if frozen is not None and frozen != (now.status == "paused"):
                self._engine.act(now.id, "pause" if frozen else "unpause")
            if self._record.stopping:
                seconds = math.ceil(self.launch.stop_timeout.total_seconds())
                self._engine.act(now.id, "stop", patience=seconds, t=str(seconds))
                return 0.05
        except RefusedError as refusal:
            _logger.warning("Docker refused a change to %s: %s", self._name, refusal)
            return self._timing.retry
        return self._timing.inspect

    def _judge(self, now: Container | None, started: int) -> float:
        events = {*self._events.copy(), *self._stream.remembered(self._record.container)}
        found = death(list(events), started, now)
        again = now if now and now.started != started else None
        self._dead_since = self._dead_since or time.monotonic()
        if again and (found.stopped or self._record.stopping):
            self._keep(started=again.started)
            self._dead_since = None
            return 0
        if (left := self._dead_since + self._grace(found) - time.monotonic()) > 0:
            return left
        record = self._record
        until = again.started if again else None
        tail = self._output.finish(record.container, record.tty, record.began or started, until)
        at = _moment(max(found.at, started) if found.at else None)
        return self._conclude(Ending(at, found.exit, tail, requested=found.stopped or record.stopping))

    def _grace(self, found: Death) -> float:
        if self._record.stopping or found.unprovoked:
            return 0
        return self._timing.restart_grace if found.stopped else self._timing.stop_grace

    def _announce(self, now: Container) -> None:
        note = caveat(self._name, now)
        event = Started(*self._names, _moment(now.started), now.pid or None, note)
        if event != self.latest:
            self._report(event)

    def _keep(self, **changes: Any) -> None:
        self._record = replace(self._record, **changes)
        with self._saving, suppress(OSError):  # supervision goes on when the disk is full
            if not self._done:
                self._file.write(self._record)

    def _conclude(self, ending: Ending) -> float:
        self._keep(ending=ending.to_json())
        return self._end(ending)

    def _end(self, ending: Ending) -> float:
        self._report(Exited(*self._names, ending.at, ending.exit, ending.log_tail, ending.requested))
        return 0

    def _fail(self, diagnosis: Diagnosis) -> float:
        self._report(StartFailed(*self._names, diagnosis))
        return 0

    def _report(self, event: RunEvent) -> None:
        self.latest = event
        if not self._done:
            self._emit(event)


def _refused(name: str | None, refusal: RefusedError) -> Diagnosis:
    if refusal.status in (400, 404):
        fix = f"create {name} again with a command, user and mounts that exist"
        return Diagnosis(Category.CONFIG, f"container {name} cannot start", str(refusal), (fix,))
    fix = f"clear what Docker names, and check with `docker start {name}`"
    return Diagnosis(Category.ENVIRONMENT, f"Docker refused to start {name}", str(refusal), (fix,))
