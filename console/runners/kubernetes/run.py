"""One run of a workload: from when it is scaled up or adopted until it is at 0, gone or finished."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from console.runners.ending import exit_of
from console.runners.faults import diagnose_start
from console.runners.kubernetes import advice
from console.runners.kubernetes.clusters import Clusters
from console.runners.kubernetes.counting import CrashCounter
from console.runners.kubernetes.errors import ClusterError
from console.runners.kubernetes.health import health_of
from console.runners.kubernetes.memo import WorkloadMemo
from console.runners.kubernetes.namespace import NamespaceView
from console.runners.kubernetes.objects import MAILBOX, Pod, Workload, WorkloadName
from console.runners.kubernetes.output import PodOutput
from console.runners.kubernetes.rivals import rival_of, warning_of
from console.runners.protocol import (
    Crashed,
    Described,
    Exited,
    GaveUp,
    Launch,
    Lost,
    RunEvent,
    Sink,
    Started,
    StartFailed,
    Starting,
    Unwell,
)
from store.records.diagnosis import Exit

_LAST_POD_NEWS = timedelta(seconds=1)
"""A Job's failure and its last pod's come by two watches, in either order."""
_PAST_GRACE = timedelta(seconds=30)
"""A pod on a dead node never goes, so a stop waits only this much longer than the pod may take."""
_logger = logging.getLogger("agent-console.kubernetes")


class WorkloadRun:
    """All of it runs on the runner's event loop."""

    def __init__(
        self,
        launch: Launch,
        clusters: Clusters,
        make_output: Callable[[NamespaceView, Launch, Callable[[], None]], PodOutput],
        sink: Sink,
    ) -> None:
        self.launch = launch
        self._clusters, self._make_output, self._sink = clusters, make_output, sink
        self._name = WorkloadName.parse(launch.settings["kubernetes"])
        self._ids = launch.agent_id, launch.run_id
        self._memo = self._stored = WorkloadMemo.from_json(launch.memo)
        self._crashes = CrashCounter(self._memo)
        self._last_exit = Exit()
        self._is_stopping = self._is_over = False
        self._scaled: Workload | None = None
        """The workload as it was before our last change, which the watch has yet to show."""
        self._stopped_at: datetime | None = None
        self._failed_at: datetime | None = None
        self._said: RunEvent | None = None
        self._described: Described | None = None
        self._wake = asyncio.Event()
        self._alarm: asyncio.TimerHandle | None = None
        self._task = asyncio.create_task(self._live())

    def repeat(self) -> None:
        for event in filter(None, (self._described, self._said)):
            self._sink(event)

    def stop(self, launch: Launch) -> None:
        self._is_stopping, self._stored = True, WorkloadMemo.from_json(launch.memo)
        self._wake.set()
        if self._is_over:
            self.repeat()

    def abandon(self) -> None:
        self._task.cancel()

    @property
    def _has_begun(self) -> bool:
        return self._memo.run_id == self.launch.run_id

    async def _live(self) -> None:
        async with self._clusters.watching(
            self.launch.settings, self._name, self._notice, self._lose
        ) as view:
            self._view, self._output = view, self._make_output(view, self.launch, self._wake.set)
            self._notice()
            try:
                while not self._is_over:
                    self._wake.clear()
                    await self._try_step()
                    if not self._is_over:
                        await self._wake.wait()
            finally:
                self._output.pause()

    def _notice(self) -> None:
        """Deaths are taken from every change, since the next may say that the pod is being deleted."""
        self._wake.set()
        workload, view = self._view.workload(self._name), self._view
        if workload is None or not self._has_begun:
            return
        if view.is_current(self._name.kind) and not self._has_moved(workload):
            self._crashes.look(view, workload)
        for pod in view.pods_of(workload):
            if pod.is_leaving and pod.main.ended:
                self._last_exit = exit_of(pod.main.ended.code)

    async def _try_step(self) -> None:
        try:
            await self._step()
        except ClusterError as error:
            self._lose(str(error))
            self._look_again_in(self._clusters.pace.longest_retry)
        except Exception as error:
            _logger.exception("Looking after %s failed", self._name)
            if self._has_begun or self._is_stopping:
                self._lose(f"looking after it failed: {type(error).__name__}; see the monitor's log")
                self._look_again_in(self._clusters.pace.refused_retry)
            else:
                self._say(StartFailed(*self._ids, diagnose_start(error)))
                self._is_over = True

    async def _step(self) -> None:
        await self._report_crashes()
        if trouble := self._view.trouble(self._name.kind):
            self._output.pause()
            return self._lose(trouble)
        workload = self._view.workload(self._name)
        if not self._view.is_current(self._name.kind) or self._awaits_own_change(workload):
            return None
        if self._has_moved(workload):
            return self._lose(advice.other_context(self._memo.context, self._view.api.context))
        if workload is None:
            if self._has_begun or self._is_stopping or self.launch.began_outside:
                return self._end()
            return self._say(Unwell(*self._ids, advice.not_found(self._name, self._view.name)))
        if not self._has_begun:
            await self._begin(workload)
            return self._notice()
        self._memo = replace(self._memo, has_mailbox=MAILBOX in workload.variables)
        if self._stopped_at is None and workload.replicas:
            self._memo = replace(self._memo, uid=workload.uid, replicas=workload.replicas)
        if self._is_stopping:
            return await self._wind_down(workload)
        return await self._judge(workload)

    def _awaits_own_change(self, workload: Workload | None) -> bool:
        old = self._scaled
        return bool(old and workload and workload.uid == old.uid and workload.generation <= old.generation)

    def _has_moved(self, workload: Workload | None) -> bool:
        """Whether the current context has changed since, so that a namesake is in another cluster."""
        memo = self._memo
        if "context" in self.launch.settings or memo.context in ("", self._view.api.context):
            return False
        return memo.place == self._place and (workload is None or workload.uid != memo.uid)

    @property
    def _place(self) -> str:
        return f"{self._view.name}/{self._name}"

    async def _begin(self, workload: Workload) -> None:
        """One that is at 0 when we first see it is left so. Only a later start scales it up."""
        context, memo = self._view.api.context, self._memo
        is_known = memo.place == self._place and (memo.context == context or memo.uid == workload.uid)
        memo = memo if is_known else WorkloadMemo()
        is_start = is_known and not (self.launch.began_outside or self._is_stopping)
        if is_start and not (workload.replicas or workload.is_complete or workload.failure):
            await self._scale(workload, memo.replicas or 1)
        self._crashes.begin(self._view, workload, memo.counted)
        self._memo = WorkloadMemo(
            context,
            self._place,
            workload.uid,
            self.launch.run_id,
            memo.replicas,
            rival=rival_of(workload, memo, datetime.now(UTC)) if self.launch.began_outside else None,
        )

    async def _scale(self, workload: Workload, replicas: int) -> None:
        await self._view.api.scale(self._view.name, workload, replicas)
        self._scaled = workload

    async def _judge(self, workload: Workload) -> None:
        pods, now = self._view.pods_of(workload), datetime.now(UTC)
        if workload.failure:
            self._failed_at = self._failed_at or now
            if now < self._failed_at + _LAST_POD_NEWS:
                return self._look_again_at(self._failed_at + _LAST_POD_NEWS)
            self._describe()
            return self._say(GaveUp(*self._ids, advice.job_failed(workload)))
        if not workload.is_on:
            await self._output.save(pods)
            return self._end(has_finished=workload.is_complete)
        self._follow_output(pods)
        self._output.mail.follow(pods)
        self._crashes.forget_all_but({pod.uid for pod in pods})
        health = health_of(workload, pods, self._view.warnings_of, now)
        rival, lapses_at = warning_of(self._memo.rival, self._name, now)
        caveat = rival or health.ailing or self._output.problem or self._output.mail.problem
        self._describe(health.summary, caveat)
        if health.up_since:
            since = self._said.at if isinstance(self._said, Started) else health.up_since
            self._say(Started(*self._ids, since, None, caveat))
        elif health.trouble:
            self._say(Unwell(*self._ids, health.trouble))
        else:
            self._say(Starting(*self._ids))
        next_look = min(filter(None, (health.changes_at, lapses_at)), default=None)
        return self._look_again_at(next_look) if next_look else None

    async def _wind_down(self, workload: Workload) -> None:
        pods, now = self._view.pods_of(workload), datetime.now(UTC)
        if workload.is_on and self._stopped_at:
            return self._end()  # somebody has scaled it back, and is not fought
        self._memo = replace(self._memo, stopped_at=self._memo.stopped_at or now.timestamp())
        if workload.is_on:
            if (self._stored.uid, self._stored.replicas) != (workload.uid, workload.replicas):
                return self._describe()  # `stop` is called again once the count is safely stored
            await self._output.save(pods)
            await self._scale(workload, 0)
            self._stopped_at = datetime.now(UTC)
            self._describe()
            return self._wake.set()
        self._stopped_at = self._stopped_at or now
        left = [pod for pod in pods if not pod.is_over]
        give_up_at = self._stopped_at + max((pod.grace for pod in left), default=timedelta()) + _PAST_GRACE
        if not left or now >= give_up_at:
            await self._output.save(pod for pod in pods if pod.is_leaving and pod.is_over)
            return self._end()
        self._follow_output(pods)
        return self._look_again_at(give_up_at)

    def _follow_output(self, pods: list[Pod]) -> None:
        if self.launch.settings.get("follow_log") != "false":
            self._output.follow(pods)

    async def _report_crashes(self) -> None:
        while crash := await self._crashes.next_crash(self._view, self._output):
            self._said = self._described = None
            self._sink(
                Crashed(
                    self.launch.agent_id,
                    self.launch.run_id,
                    crash.death.end.finished,
                    crash.death.exit,
                    crash.log_tail,
                    crash.death.key,
                    self._spell_memo(),
                    crash.counts,
                    crash.diagnosis,
                    advice.whereabouts(crash.death),
                )
            )

    def _spell_memo(self) -> str:
        return replace(self._memo, counted=self._crashes.counted, fallen=self._crashes.fallen).to_json()

    def _end(self, has_finished: bool = False) -> None:
        workload = self._view.workload(self._name)
        self._memo = replace(self._memo, is_at_zero=workload is not None and workload.replicas == 0)
        self._describe()
        how = Exit(0) if has_finished else self._last_exit
        stopped_at = self._memo.stopped_at
        at = datetime.fromtimestamp(stopped_at, UTC) if stopped_at else datetime.now(UTC)
        self._say(Exited(*self._ids, at, how, "", requested=not has_finished))
        self._is_over = True

    def _lose(self, why: str) -> None:
        if self._is_stopping:  # its state will read suspended or stopped, and not unknown
            self._describe(caveat=f"{self._name} cannot be stopped, and may still be running: {why}")
        self._say(Lost(*self._ids, why))

    def _describe(self, summary: str | None = None, caveat: str | None = None) -> None:
        described = Described(*self._ids, self._spell_memo(), summary, caveat)
        if described != self._described:
            self._described = described
            self._sink(described)

    def _say(self, event: RunEvent) -> None:
        if event != self._said:
            self._said = event
            self._sink(event)

    def _look_again_at(self, time: datetime) -> None:
        self._look_again_in((time - datetime.now(UTC)).total_seconds())

    def _look_again_in(self, seconds: float) -> None:
        if self._alarm:
            self._alarm.cancel()
        self._alarm = asyncio.get_running_loop().call_later(seconds, self._wake.set)
