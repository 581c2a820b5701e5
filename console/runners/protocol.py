"""The one interface behind which processes, containers and a cluster's workloads are run.

No method blocks for long: what takes time happens on the runner's own threads, and every outcome
arrives as an event at the sink, from any thread. Every method may be called again with the same arguments.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Protocol, runtime_checkable

from store.records.diagnosis import Diagnosis, Exit
from store.records.vocabulary import StopScope


@dataclass(frozen=True, slots=True)
class Launch:
    agent_id: str
    run_id: str
    """Unique for ever, and safe in a file name. A run starts at most once, whoever asks and however often."""
    log: Path
    stop_timeout: timedelta
    command: tuple[str, ...] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
    """The runner's own config keys that are set. A value that is not a text is in JSON."""
    cwd: Path | None = None
    env: Mapping[str, str] | None = None
    """The agent's environment. Nothing is inherited from the monitor."""
    user: str | None = None
    stop_signal: str = "SIGTERM"
    stop_scope: StopScope = StopScope.ALL
    """Who gets that signal. After `stop_timeout`, all get SIGKILL."""
    remark: str | None = None
    """For the history, once it has started. A runner ignores it."""
    began_outside: bool = False
    """A `Lookout` saw it begin. It is adopted, even if it has ended since, and never started."""
    memo: str | None = None
    """What its runner last asked to have stored with the agent. It outlasts runs, hosts and disks."""
    heard_at: datetime | None = None
    """Its last sign of life, if it has ever reported. What it reported before that is in the store."""


@dataclass(frozen=True, slots=True)
class Started:
    """The run is alive: begun just now, adopted, or seen again after `Lost`."""

    agent_id: str
    run_id: str
    at: datetime
    pid: int | None
    """The agent's own PID, not a wrapper's."""
    caveat: str | None = None
    """Something that the operator should change, such as a restart policy that would fight ours."""


@dataclass(frozen=True, slots=True)
class Exited:
    agent_id: str
    run_id: str
    at: datetime
    exit: Exit
    log_tail: str
    """The end of this run's own output, not yet cleaned or masked."""
    requested: bool = False
    """Someone asked for it: our `stop`, or `docker stop`."""
    interrupted: str | None = None
    """Why what it ran on went away, as in "Docker was restarted". That is neither a crash nor a request."""
    left_running: str | None = None
    """The command of something that outlived a clean exit and was then ended, not yet cleaned or masked."""
    left_successor: bool = False
    """The agent started that just before it exited, as a launcher does, or a bot that restarts itself."""


@dataclass(frozen=True, slots=True)
class StartFailed:
    agent_id: str
    run_id: str
    diagnosis: Diagnosis


@dataclass(frozen=True, slots=True)
class Lost:
    """Nothing can be known of the run for now. `Started` or `Exited` follows when that changes."""

    agent_id: str
    run_id: str
    why: str


@dataclass(frozen=True, slots=True)
class Unwell:
    """The run is alive but cannot work: unhealthy, or paused by another. `Started` follows when it can."""

    agent_id: str
    run_id: str
    diagnosis: Diagnosis


# The next four come only from a runner that `restarts_itself`.


@dataclass(frozen=True, slots=True)
class Starting:
    """Nothing of the run works just now, and nothing is known to be wrong. `Started` follows when it does."""

    agent_id: str
    run_id: str


@dataclass(frozen=True, slots=True)
class Crashed:
    """Something in the run has died, and the run goes on."""

    agent_id: str
    run_id: str
    at: datetime
    exit: Exit
    log_tail: str
    key: str
    """Unique to this death, and the same whenever it is told."""
    memo: str
    """It is stored in the same commit, so that a successor neither repeats nor misses a crash."""
    counts: bool = True
    """False while other replicas work on."""
    diagnosis: Diagnosis | None = None
    """Given if the runner knows better than the log."""
    place: str | None = None
    """Which part of the run it was, unless that goes without saying."""


@dataclass(frozen=True, slots=True)
class GaveUp:
    """What restarts the run will do so no more. The run lasts until it is stopped."""

    agent_id: str
    run_id: str
    diagnosis: Diagnosis


@dataclass(frozen=True, slots=True)
class Described:
    """If the run is being stopped, `stop` is called again once this memo is stored."""

    agent_id: str
    run_id: str
    memo: str
    summary: str | None = None
    """A few words on how it is, such as "2 of 3 replicas well"."""
    caveat: str | None = None


RunEvent = Started | Exited | StartFailed | Lost | Unwell | Starting | Crashed | GaveUp | Described
Sink = Callable[[RunEvent], None]


class Runner(Protocol):
    def ensure(self, launch: Launch) -> None:
        """Start this run. If an earlier monitor did, adopt it, or report the exit that was missed."""

    def stop(self, launch: Launch) -> None:
        """Thaw the run and end it with all its descendants. One that never began exits without beginning."""

    def set_frozen(self, launch: Launch, frozen: bool) -> None:
        """Freeze or thaw a run that was given to `ensure`."""

    def forget(self, agent_id: str, run_id: str) -> None:
        """Delete what was kept of a run. Call it only once the run's end is committed."""

    def close(self) -> None:
        """Stop watching. Agents keep running."""


@runtime_checkable
class Lookout(Protocol):
    """What a runner also offers if others can start what it runs (`RunnerType.can_begin_outside`)."""

    def watch(self, agent_id: str, settings: Mapping[str, str], began: Callable[[], None]) -> None:
        """Call `began`, from any thread, if this agent with no run is running now or is started later."""

    def unwatch(self, agent_id: str) -> None:
        """A call of `began` that is under way may still arrive."""


@dataclass(frozen=True, slots=True)
class SelectedAgent:
    name: str
    """What its agent should be called."""
    selected_by: str
    settings: Mapping[str, str]
    """As if it had a table of its own."""


@dataclass(frozen=True, slots=True)
class SelectedAgents:
    found: tuple[SelectedAgent, ...]
    problems: Mapping[str, str]
    """By selection, why some of its members may be missing."""


@runtime_checkable
class Selector(Protocol):
    """What a runner also offers if it has a `RunnerType.selection_table`."""

    def select(
        self,
        selections: Mapping[str, Mapping[str, str]],
        taken: Collection[Mapping[str, str]],
        tell: Callable[[SelectedAgents], None],
    ) -> None:
        """Call `tell`, from any thread, now and at each change. It takes the place of an earlier call.

        `selections` has each one's settings by its name. `taken` has those of the agents that have their own
        tables, which are no members.
        """
