from pathlib import Path

from console.runners.protocol import Runner, Sink
from console.runners.runner_type import RunnerType
from store.records.agents import RunnerSpec


class ProcessType(RunnerType):
    key = "command"
    can_freeze = True

    def make(self, runs: Path, sink: Sink) -> Runner:
        from console.runners.process.runner import ProcessRunner

        return ProcessRunner(runs, sink)

    def identity(self, spec: RunnerSpec) -> object:
        return super().identity(spec) if spec.settings else None  # as released
