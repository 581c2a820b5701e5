"""Runs agents as Docker containers that already exist."""

import logging
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from console.runners.docker.engine import Engine, EngineEvent, RefusedError
from console.runners.docker.lookout import ContainerLookout
from console.runners.docker.output import ContainerOutput
from console.runners.docker.record import RecordFile
from console.runners.docker.run import ContainerRun, Timing
from console.runners.docker.stream import EventStream
from console.runners.faults import diagnose_start
from console.runners.logs import LOG_CAP
from console.runners.protocol import Launch, RunEvent, Sink, StartFailed
from store.errors import NotFoundError, UserError

_USUAL_TIMING = Timing()
_logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class ContainerFacts:
    restart_policy: str
    """Docker's name for it; "no" is the one that does not fight ours."""
    auto_remove: bool
    writable_mounts: tuple[Path, ...]
    """The host's side of each bind mount that the container can write."""
    is_podman: bool = False


def inspect_for_doctor(docker_host: str | None, container: str) -> ContainerFacts:
    engine = Engine(docker_host)
    found = engine.inspect(container)
    if found is None:
        raise NotFoundError(
            f"Docker has no container {container}.\nCreate it, or correct `container` in agent-console.toml."
        )
    is_podman = False
    with suppress(RefusedError):  # a proxy may allow only the calls on containers
        is_podman = engine.facts().is_podman
    mounts = tuple(map(Path, found.writable_mounts))
    return ContainerFacts(found.restart_policy, found.auto_remove, mounts, is_podman)


class DockerRunner:
    """The engine is first contacted when there is a container to look after."""

    def __init__(
        self,
        runs: Path,
        sink: Sink,
        docker_host: str | None,
        *,
        log_cap: int = LOG_CAP,
        timing: Timing = _USUAL_TIMING,
    ) -> None:
        self._folder, self._sink, self._host = runs.absolute(), sink, docker_host
        self._log_cap, self._timing = log_cap, timing
        self._lock = threading.RLock()
        self._runs: dict[str, ContainerRun] = {}
        self._connection: tuple[Engine, EventStream] | None = None
        self._lookout: ContainerLookout | None = None
        self._closed = False

    def ensure(self, launch: Launch) -> None:
        self._look_after(launch, stopping=False)

    def stop(self, launch: Launch) -> None:
        self._look_after(launch, stopping=True)

    def set_frozen(self, launch: Launch, frozen: bool) -> None:
        if run := self._runs.get(launch.run_id):
            run.set_frozen(frozen)

    def watch(self, agent_id: str, settings: Mapping[str, str], began: Callable[[], None]) -> None:
        with self._lock, suppress(UserError):  # a start will say what is wrong with DOCKER_HOST
            if not self._closed:
                self._lookout = self._lookout or ContainerLookout(self._connect()[0])
                self._lookout.watch(agent_id, settings["container"], began)

    def unwatch(self, agent_id: str) -> None:
        if self._lookout:
            self._lookout.unwatch(agent_id)

    def forget(self, agent_id: str, run_id: str) -> None:
        with self._lock:
            if run := self._runs.pop(run_id, None):
                run.abandon()
            RecordFile(self._folder, run_id).remove()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for run in self._runs.values():
                run.abandon()
            if self._lookout:
                self._lookout.close()
            if self._connection:
                engine, stream = self._connection
                stream.close()
                engine.close()

    def _look_after(self, launch: Launch, stopping: bool) -> None:
        with self._lock:
            if self._closed:
                return
            if run := self._runs.get(launch.run_id):
                if stopping:
                    run.stop()
                if run.latest and (run.ended or not stopping):
                    self._emit(run.latest)
                return
            try:
                run = self._new_run(launch)
                if stopping:
                    run.stop()
                run.begin()
            except Exception as error:
                if not isinstance(error, UserError):
                    _logger.exception("Cannot start %s", launch.agent_id)
                self._runs.pop(launch.run_id, None)
                self._emit(StartFailed(launch.agent_id, launch.run_id, diagnose_start(error)))

    def _connect(self) -> tuple[Engine, EventStream]:
        if self._connection is None:
            engine = Engine(self._host)
            self._connection = engine, EventStream(engine, self._hear, self._timing.retry)
        return self._connection

    def _new_run(self, launch: Launch) -> ContainerRun:
        engine, stream = self._connect()
        file = RecordFile(self._folder, launch.run_id)
        output = ContainerOutput(engine, launch.log, file.cursor, self._log_cap)
        run = ContainerRun(launch, file, engine, stream, output, self._timing, self._emit)
        self._runs[launch.run_id] = run
        return run

    def _hear(self, event: EngineEvent | None) -> None:
        for run in list(self._runs.values()):
            run.hear(event)
        if self._lookout:
            self._lookout.hear(event)

    def _emit(self, event: RunEvent) -> None:
        with self._lock:
            if not self._closed:
                self._sink(event)
