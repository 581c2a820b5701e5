"""Runs agents as Deployments, StatefulSets and Jobs that already exist. Kubernetes restarts; we judge.

One thread serves them all. Each method only hands its work to that thread's event loop.
"""

import asyncio
import threading
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path

from console.runners.kubernetes.clusters import Clusters, Settings
from console.runners.kubernetes.directives import DirectiveRounds
from console.runners.kubernetes.mail import PodMail
from console.runners.kubernetes.mirror import Pace
from console.runners.kubernetes.namespace import NamespaceView
from console.runners.kubernetes.objects import Workload, WorkloadName
from console.runners.kubernetes.output import PodOutput, StreamBudget
from console.runners.kubernetes.run import WorkloadRun
from console.runners.kubernetes.selecting import WorkloadSearch
from console.runners.logs import LOG_CAP
from console.runners.protocol import Launch, RunEvent, SelectedAgents, Sink

_USUAL_PACE = Pace()
_CLOSING_SECONDS = 2.0


class KubernetesRunner:
    def __init__(self, runs: Path, sink: Sink, *, log_cap: int = LOG_CAP, pace: Pace = _USUAL_PACE) -> None:
        self._folder, self._sink, self._log_cap = runs.absolute(), sink, log_cap
        self._clusters, self._budget = Clusters(pace), StreamBudget()
        self._rounds = DirectiveRounds()
        self._runs: dict[str, WorkloadRun] = {}
        """By agent."""
        self._lookouts: dict[str, asyncio.Task[None]] = {}
        self._search: asyncio.Task[None] | None = None
        self._closed = False
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._serve, name="kubernetes", daemon=True)
        self._thread.start()

    def ensure(self, launch: Launch) -> None:
        self._soon(lambda: self._run_of(launch).repeat())

    def stop(self, launch: Launch) -> None:
        self._soon(lambda: self._run_of(launch).stop(launch))

    def set_frozen(self, launch: Launch, frozen: bool) -> None:
        """A pod cannot be frozen."""

    def forget(self, agent_id: str, run_id: str) -> None:
        def drop() -> None:
            if (run := self._runs.get(agent_id)) and run.launch.run_id == run_id:
                self._runs.pop(agent_id).abandon()
            with suppress(OSError):
                self._cursors(run_id).unlink()

        self._soon(drop)

    def watch(self, agent_id: str, settings: Settings, began: Callable[[], None]) -> None:
        def begin() -> None:
            self._lookouts[agent_id] = asyncio.create_task(self._look_out(settings, began))

        self.unwatch(agent_id)
        self._soon(begin)

    def unwatch(self, agent_id: str) -> None:
        self._soon(lambda: (task := self._lookouts.pop(agent_id, None)) and task.cancel())

    def select(
        self,
        selections: Mapping[str, Settings],
        taken: Collection[Settings],
        tell: Callable[[SelectedAgents], None],
    ) -> None:
        def begin() -> None:
            if self._search:
                self._search.cancel()
            search = WorkloadSearch(self._clusters, selections, taken, tell)
            self._search = asyncio.create_task(search.keep_telling())

        self._soon(begin)

    def last_seen(self, settings: Settings) -> Workload | None:
        """The workload as the watch has it. It makes no request, and any thread may ask."""
        view = self._clusters.known_view(settings)
        return view.workload(WorkloadName.parse(settings["kubernetes"])) if view else None

    def close(self) -> None:
        self._soon(self._loop.stop)
        self._closed = True
        self._thread.join(_CLOSING_SECONDS)

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop):  # it ends the tasks that are left
            self._loop.run_forever()

    def _soon(self, work: Callable[[], object]) -> None:
        if not self._closed:
            self._loop.call_soon_threadsafe(work)

    def _run_of(self, launch: Launch) -> WorkloadRun:
        run = self._runs.get(launch.agent_id)
        if run is None or run.launch.run_id != launch.run_id:
            if run:  # a database that was replaced has given the agent a new run
                run.abandon()
            run = self._runs[launch.agent_id] = WorkloadRun(launch, self._clusters, self._output, self._emit)
        return run

    def _output(self, view: NamespaceView, launch: Launch, wake: Callable[[], None]) -> PodOutput:
        mail = PodMail(view, launch, self._rounds, wake)
        cursors = self._cursors(launch.run_id)
        return PodOutput(view, launch.log, cursors, self._log_cap, self._budget, mail, wake)

    def _cursors(self, run_id: str) -> Path:
        return self._folder / f"{run_id}.copied"

    async def _look_out(self, settings: Settings, began: Callable[[], None]) -> None:
        name, changed = WorkloadName.parse(settings["kubernetes"]), asyncio.Event()
        async with self._clusters.watching(settings, name, changed.set) as view:
            while True:
                changed.clear()
                if view.is_current(name.kind) and (workload := view.workload(name)) and workload.is_on:
                    began()
                await changed.wait()

    def _emit(self, event: RunEvent) -> None:
        if not self._closed:
            self._sink(event)
