"""Declares the runner of a process in a tmux terminal of its own."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from console.runners.finding import FoundRun
from console.runners.process.declaration import ProcessType
from console.runners.protocol import Runner, Sink
from store.records.agents import RunnerSpec
from store.records.sessions import TmuxPane


class TerminalType(ProcessType):
    key = noun = "terminal"
    example = """
# An interactive agent, in a terminal of its own. This needs tmux.
# [agents.coder]
# command = "claude"
# terminal = true
"""
    has_screen = True

    def make(self, runs: Path, sink: Sink) -> Runner:
        from console.runners.terminal.run import TerminalRunner

        return TerminalRunner(runs, sink)

    def find_runs(self) -> list[FoundRun]:
        return []  # ours have the same wrapper as the process runner's, so that finds them

    def table(self) -> Any:
        from pydantic import StrictBool

        from console.config.values import Table

        class TerminalTable(Table):
            terminal: StrictBool = False

        return TerminalTable

    def describe(self, spec: RunnerSpec) -> str:
        return "a terminal of its own"

    def check_installed(self) -> None:
        from console.runners.terminal.server import find_tmux

        find_tmux()

    def problems(self, spec: RunnerSpec, governing: Mapping[str, Path]) -> Iterator[str]:
        from console.runners.faults import CannotStartError

        try:
            self.check_installed()
        except CannotStartError as error:
            yield f"{error.diagnosis.cause}; {', '.join(error.diagnosis.fixes)}"

    def pane(self, spec: RunnerSpec, runs: Path, run_id: str) -> TmuxPane | None:
        from console.runners.process.journal import Journal
        from console.runners.terminal.server import first_pane

        with suppress(OSError):
            entries = Journal(runs, run_id).read()
            if entries.socket and entries.pids and entries.ending is None:
                return first_pane(entries.socket)
        return None
