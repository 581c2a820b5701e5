"""The runners, by the kind that is stored with an agent."""

from functools import cache
from pathlib import Path
from pkgutil import resolve_name

from console.runners.protocol import Launch, Lost, Runner, Sink
from console.runners.runner_type import RunnerType
from store.records.agents import Run, RunnerSpec

RUNNERS = {
    "process": "console.runners.process.declaration:ProcessType",
    "terminal": "console.runners.terminal.declaration:TerminalType",
    "docker": "console.runners.docker.declaration:DockerType",
    "kubernetes": "console.runners.kubernetes.declaration:KubernetesType",
}


@cache
def runner_type(kind: str) -> RunnerType:
    declared: type[RunnerType] = resolve_name(RUNNERS[kind]) if kind in RUNNERS else _UnknownType
    return declared()


def restarts_itself(run: Run | None) -> bool:
    """Whether what it runs has a life of its own, whatever becomes of the monitor or the config."""
    return run is not None and runner_type(run.runner.kind).restarts_itself


class _UnknownType(RunnerType):
    """Stands in for a kind that another version stored. Its runs are reported lost, and left alone."""

    runs_command = False
    lost_advice = "Upgrade agent-console on its host to a version that has this runner"

    def describe(self, spec: RunnerSpec) -> str:
        return f"{spec.kind}, which this version of agent-console does not know"

    def make(self, runs: Path, sink: Sink) -> Runner:
        self._sink = sink
        return self

    def ensure(self, launch: Launch) -> None:
        self._sink(Lost(launch.agent_id, launch.run_id, "this version of agent-console lacks its runner"))

    def close(self, *_: object, **__: object) -> None:
        """There is nothing to freeze, forget or close."""

    stop = ensure
    set_frozen = forget = close
