"""What the rest of the program may know of a runner. Light: methods import what they need when called."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from console.config.model import AgentConfig
    from console.config.values import Table
    from console.runners.finding import FoundRun
    from console.runners.inventory import Inventory
    from console.runners.measuring import MemoryLimiter, Meter
    from console.runners.protocol import Runner, Sink
    from store.records.agents import RunnerSpec
    from store.records.sessions import TmuxPane


class RunnerType:
    key: str
    """The key of `[agents.ID]` that selects this runner."""
    noun = "workload"
    """What it runs, for errors in the config."""
    example = ""
    """Commented lines for the config that `init` writes."""
    lost_advice = "Read the monitor's log; the monitor keeps trying"
    runs_command = True
    """Whether it starts `command` with `cwd`, `env` and `user`, or takes over something that exists."""
    can_freeze = False
    can_limit_memory = False
    has_screen = False
    """Whether its agents draw on a screen, so that not all of their output is a sign of life."""
    can_begin_outside = False
    """Whether others can start what it runs. If so, its runner is also a `Lookout`."""
    restarts_itself = False
    """Whether what it runs is restarted by others, and so has a life of its own.

    A run then goes on through its crashes, and is left as it is when the monitor or the config lets it go.
    """
    stop_effect: str | None = None
    """What a stop does, if that is not to send `stop_signal`."""

    def make(self, runs: Path, sink: Sink) -> Runner:
        raise NotImplementedError

    def find_runs(self) -> Iterable[FoundRun]:
        """Its living runs of every workspace, read from the system alone. Needless if none can be doubled."""
        return ()

    def prepare_adoption(self, runs: Path, run: FoundRun) -> None:
        """Make `ensure` adopt a run that `find_runs` gave, whatever has become of the files in `runs`."""

    def meter(self, runs: Path) -> Meter | None:
        """What measures its runs' CPU and memory, if anything can."""
        return None

    def memory_limiter(self, runs: Path) -> MemoryLimiter:
        """What enforces `max_memory`, for a runner that `can_limit_memory`."""
        raise NotImplementedError

    def memory_advice(self, spec: RunnerSpec, size: str) -> str:
        """How to set such a limit, for a runner that cannot."""
        return f"set the limit on the {self.noun} itself"

    def table(self) -> type[Table]:
        """The model of its own config keys. Those that are set are stored, so none may be a secret."""
        from console.config.values import Table

        return Table

    def selection_table(self) -> type[Table] | None:
        """The model of a `[[KEY]]` table, which stands for many agents. It makes the runner a `Selector`."""
        return None

    def describe(self, spec: RunnerSpec) -> str | None:
        """A few words for the operator. Two agents of a host may not take over the same described thing."""
        return None

    def describe_stopped(self, spec: RunnerSpec, memo: str | None) -> str | None:
        """How it was left, for an agent with no run."""
        return None

    def restart_effect(self, spec: RunnerSpec, memo: str | None) -> str:
        """What the monitor does to bring it back, to follow "The monitor"."""
        return "restarts it"

    def why_not_frozen(self, memo: str | None) -> str | None:
        """What a hold should add, where the operator might expect a freeze."""
        return None

    def problems(self, spec: RunnerSpec, governing: Mapping[str, Path]) -> Iterable[str]:
        """Its `doctor` checks. `governing` names the paths that no agent should be able to write."""
        return ()

    def examiner(self, governing: Mapping[str, Path]) -> Callable[[RunnerSpec], Iterable[str]]:
        """The checks for one run of `doctor`. A runner whose agents share their answers overrides this."""
        return lambda spec: self.problems(spec, governing)

    def check_installed(self) -> None:
        """Raise CannotStartError if this machine lacks a program that the runner itself needs."""

    def check_command(self, command: Sequence[str], cwd: Path, env: Mapping[str, str]) -> None:
        """Raise CannotStartError if it can tell, without trying, that this would not start."""

    def inventory(
        self, spec: RunnerSpec, command: Sequence[str], cwd: Path, env: Mapping[str, str]
    ) -> Inventory:
        """What a run would be made of now. It may raise UserError, and runs nothing of the agent's."""
        from console.runners.inventory import Inventory

        return Inventory()

    def pane(self, spec: RunnerSpec, runs: Path, run_id: str) -> TmuxPane | None:
        """The run's terminal, if it has one."""
        return None

    def attach_command(self, spec: RunnerSpec, memo: str | None) -> list[str] | None:
        """What hands over a terminal that is no pane, from any host. It may raise UserError."""
        return None

    def identity(self, spec: RunnerSpec) -> object:
        """The runner's part of the digest."""
        return spec.kind, spec.settings

    def digest(self, spec: RunnerSpec, agent: AgentConfig) -> str:
        """An agent restarts when this changes, so the formula is fixed: a new key adds to it only if set."""
        how = (agent.command, self.identity(spec), str(agent.cwd), sorted(agent.env.items()), agent.user)
        files = (tuple(map(str, agent.env_file)),) if agent.env_file else ()
        return hashlib.sha256(repr(how + files).encode(errors="replace")).hexdigest()[:16]
