"""Declares the runner of a child process."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from console.runners.finding import FoundRun
from console.runners.inventory import Inventory
from console.runners.protocol import Runner, Sink
from console.runners.runner_type import RunnerType
from store.records.agents import RunnerSpec

if TYPE_CHECKING:
    from console.runners.process.meter import TreeMeter


class ProcessType(RunnerType):
    key = "command"
    can_freeze = True
    can_limit_memory = True

    def make(self, runs: Path, sink: Sink) -> Runner:
        from console.runners.process.runner import ProcessRunner

        return ProcessRunner(runs, sink)

    def find_runs(self) -> list[FoundRun]:
        from console.runners.process.finding import find_runs

        return find_runs()

    def prepare_adoption(self, runs: Path, run: FoundRun) -> None:
        from console.runners.process.finding import rewrite_journal
        from console.runners.process.table import LinuxTable, PortableTable

        rewrite_journal(runs, run, LinuxTable() if sys.platform == "linux" else PortableTable())

    def meter(self, runs: Path) -> "TreeMeter":
        from console.runners.process.meter import LinuxMeter, TreeMeter

        return LinuxMeter(runs) if sys.platform == "linux" else TreeMeter(runs)

    def memory_limiter(self, runs: Path) -> "TreeMeter":
        return self.meter(runs)

    def check_command(self, command: Sequence[str], cwd: Path, env: Mapping[str, str]) -> None:
        from console.runners.process.checks import check_command

        check_command(command[0], str(cwd), env)

    def inventory(
        self, spec: RunnerSpec, command: Sequence[str], cwd: Path, env: Mapping[str, str]
    ) -> Inventory:
        from console.runners.process.inventory import inventory_of

        return inventory_of(command, cwd, env)

    def identity(self, spec: RunnerSpec) -> object:
        return super().identity(spec) if spec.settings else None  # as released
