"""Vital signs, sampled by whoever looks, and kept in that process alone."""

import os
import time
from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from statistics import fmean

from console.fleet.details import log_path_of
from console.fleet.views import AgentView, VitalSigns
from console.owners.registry import owner_of
from console.rules.symptoms import BEATS, activity_symptom, growth_of, is_rhythm, memory_symptom
from console.runners.measuring import Measurement, Meter
from console.runners.registry import runner_type
from console.workspace.workspace import Workspace
from store.db.queries import stored_text
from store.files import layout
from store.files.logs import last_line, log_signature
from store.records.agents import Agent, Run
from store.records.files import file_key
from store.records.vocabulary import State
from store.text import one_line

SHORTEST_INTERVAL = 0.1
"""Seconds between two readings that give a CPU figure."""

_POINT_SECONDS = 1.5
_RECENT_SECONDS = 3.0
_LONGEST_INTERVAL = 10.0
_POINTS, _MINUTES = 30, 240
_CPU_POINTS_JUDGED = 5


@dataclass(slots=True)
class _Trace:
    """What has been seen of one run."""

    run_id: str
    baseline: Measurement | None = None
    cpu: deque[float] = field(default_factory=lambda: deque(maxlen=_POINTS))
    memory: deque[tuple[float, int]] = field(default_factory=lambda: deque(maxlen=_POINTS))
    memory_by_minute: deque[tuple[float, int]] = field(default_factory=lambda: deque(maxlen=_MINUTES))
    output_at: datetime | None = None
    silence: timedelta = timedelta(0)
    usual_silence: timedelta = timedelta(0)
    writes: list[datetime] = field(default_factory=list)
    """The latest times of output. A burst of lines counts once."""

    def add(self, reading: Measurement) -> None:
        """Points come evenly, however often it is read; only the first CPU figure comes sooner."""
        before = self.baseline
        interval = reading.at - before.at if before else 0.0
        if before is None or interval > _LONGEST_INTERVAL:  # nobody looked meanwhile
            self.cpu.clear()
            self.memory.clear()
        elif interval < (_POINT_SECONDS if self.cpu else SHORTEST_INTERVAL):
            return
        elif reading.cpu_seconds >= before.cpu_seconds:  # or else a process left, and took its share along
            self.cpu.append(100 * (reading.cpu_seconds - before.cpu_seconds) / interval)
        self.baseline = reading
        self.memory.append((reading.at, reading.memory_bytes))
        if not self.memory_by_minute or reading.at - self.memory_by_minute[-1][0] >= 60:
            self.memory_by_minute.append(self.memory[-1])

    def note_silence(self, since: datetime, now: datetime) -> None:
        if since != self.output_at:
            self.usual_silence = max(self.usual_silence, self.silence)
        if not self.writes or (since - self.writes[-1]).total_seconds() >= _POINT_SECONDS:
            self.writes = [*self.writes, since][-BEATS:]
        self.output_at, self.silence = since, now - since


class Sampler:
    """For one thread at a time. It does nothing between calls."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._meters: dict[str, Meter | None] = {}
        self._traces: dict[str, _Trace] = {}
        self._last_lines: dict[str, tuple[str, str | None]] = {}
        self._earlier: dict[str, tuple[Measurement, ...]] = {}
        """By run, the readings of the last `sample_once`, the later first."""

    def sample(self, views: Collection[AgentView]) -> dict[str, VitalSigns]:
        """The signs of those agents that we run. A run's first sample has no CPU figure yet."""
        views = [view for view in views if owner_of(view.agent).starts_runs]
        readings = self._read(views)
        return {view.id: self._signs(view, readings) for view in views}

    def sample_once(self, views: Collection[AgentView]) -> dict[str, VitalSigns]:
        """One look, with CPU figures and no history.

        A figure takes two readings, `SHORTEST_INTERVAL` apart. One from an earlier look spares the wait, if
        it is recent or the run has used no CPU since.
        """
        views = [view for view in views if owner_of(view.agent).starts_runs]
        readings = self._read(views)
        before = {key: _baseline(self._earlier.get(key, ()), each) for key, each in readings.items()}
        if waiting := {key: readings[key] for key, baseline in before.items() if baseline is None}:
            latest = max(each.at for each in waiting.values())
            time.sleep(max(0.0, latest + SHORTEST_INTERVAL - time.monotonic()))
            readings, before = self._read(views), before | waiting
        self._traces, self._last_lines, self._earlier = {}, {}, {}
        for view in views:
            if (run := view.agent.runs.current) and run.id in readings and (baseline := before.get(run.id)):
                self._traces[view.id] = _Trace(run.id, baseline)
                self._earlier[run.id] = readings[run.id], baseline
        return {view.id: self._signs(view, readings) for view in views}

    def _read(self, views: list[AgentView]) -> dict[str, Measurement]:
        workspace = self._workspace
        if workspace.clock.fixed:
            return {}  # today's processes say nothing of another time
        by_kind: dict[str, list[Run]] = {}
        for view in views:
            if (run := view.agent.runs.current) and view.agent.host == workspace.store.host:
                by_kind.setdefault(run.runner.kind, []).append(run)
        readings: dict[str, Measurement] = {}
        for kind, runs in by_kind.items():
            if kind not in self._meters:
                self._meters[kind] = runner_type(kind).meter(workspace.root / layout.RUNS)
            if meter := self._meters[kind]:
                readings |= meter.read(runs)
        return readings

    def _signs(self, view: AgentView, readings: dict[str, Measurement]) -> VitalSigns:
        agent, run, now = view.agent, view.agent.runs.current, self._workspace.now()
        signs = self._output(agent, now)
        # Of the past, a log that has grown since is no evidence of silence.
        if run is None or run.started_at is None or self._workspace.store.as_of:
            self._traces.pop(agent.id, None)
            return signs
        trace = self._traces.get(agent.id)
        if trace is None or trace.run_id != run.id:
            trace = self._traces[agent.id] = _Trace(run.id)
        signs = replace(signs, run_id=run.id)
        if reading := readings.get(run.id):
            trace.add(reading)
            signs = _with_figures(signs, trace, reading)
        limit = agent.setup.max_memory if agent.setup else None
        symptom = memory_symptom(signs.memory_bytes, signs.growth, limit)
        # One that reports is judged by its reports, and one that is held is meant to be still.
        if view.state is State.WORKING and not agent.life.has_reported:
            since = max(signs.last_output_at or run.started_at, run.started_at)
            trace.note_silence(since, now)
            recent = signs.cpu_history[-_CPU_POINTS_JUDGED:]
            cpu = fmean(recent) if recent else None
            had_rhythm = is_rhythm(trace.writes)
            symptom = symptom or activity_symptom(trace.silence, trace.usual_silence, cpu, had_rhythm)
            signs = replace(signs, silent_since=since)
        return replace(signs, symptom=symptom)

    def _output(self, agent: Agent, now: datetime) -> VitalSigns:
        workspace, path = self._workspace, log_path_of(agent)
        is_local, key = agent.host == workspace.store.host, file_key(agent.host, path)
        signature = _signature_of(f"{workspace.root}/{path}") if is_local else self._stored_signature(key)
        size, _, changed_ns = signature.partition(":")
        if not changed_ns.isdigit() or size == "0":
            return VitalSigns()
        at = workspace.clock.from_timestamp(int(changed_ns) / 1e9)
        if workspace.clock.fixed and at > now:
            return VitalSigns()
        if agent.id not in self._last_lines or self._last_lines[agent.id][0] != signature:
            if is_local:
                line = last_line(workspace.root / path)
            else:
                line = (stored_text(workspace.store, key) or "").rstrip().rpartition("\n")[2]
            self._last_lines[agent.id] = signature, _for_people(line)
        return VitalSigns(self._last_lines[agent.id][1], min(at, now))

    def _stored_signature(self, key: str) -> str:
        """What its own host's monitor last saw of a log."""
        with self._workspace.store.lock:
            file = self._workspace.fleet.files.get(key)
        return (file and file.signature) or ""


def _baseline(earlier: Iterable[Measurement], reading: Measurement) -> Measurement | None:
    """An earlier reading from which this one gives a figure for the present."""
    for before in earlier:
        age, used = reading.at - before.at, reading.cpu_seconds - before.cpu_seconds
        if age >= SHORTEST_INTERVAL and used == 0:
            return replace(before, at=max(before.at, reading.at - _RECENT_SECONDS))
        if SHORTEST_INTERVAL <= age <= _RECENT_SECONDS and used > 0:
            return before
    return None


def _signature_of(path: str) -> str:
    try:
        return log_signature(os.stat(path))
    except OSError:
        return ""


def _for_people(line: str) -> str | None:
    if line.startswith("{"):  # perhaps an event of a coding agent
        from console.coding_agents.streams import readable

        line = " ".join(readable(line))
    return one_line(line, 300) or None


def _with_figures(signs: VitalSigns, trace: _Trace, reading: Measurement) -> VitalSigns:
    fast = growth_of(list(trace.memory))
    slow = None if fast else growth_of(list(trace.memory_by_minute))
    return replace(
        signs,
        cpu_percent=round(trace.cpu[-1], 1) if trace.cpu else None,
        memory_bytes=reading.memory_bytes,
        is_memory_partial=reading.is_partial,
        processes=reading.processes,
        cpu_history=tuple(trace.cpu),
        memory_history=tuple(size for _, size in (trace.memory_by_minute if slow else trace.memory)),
        growth=fast or slow,
    )
