"""What the rows of one run share. Fleets and supervisors are made when a row first needs them."""

import random
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from benchmarks import fleets, supervisors
from benchmarks.processes import ENVIRONMENT, Failed, running, settle, wait_until
from benchmarks.supervisors import Supervised
from benchmarks.terminal import Terminal
from benchmarks.tools import Tools

FIRST_ROW = fleets.agent_name(0)
TAKES_KEYS = "Help"
"""The footer offers it once the console has loaded. Rows may show before that."""
CHECKINS_A_SECOND = 200
_LISTED_WORKSPACES = Path(ENVIRONMENT["HOME"], ".local/state/agent-console/workspaces")
_ON_SCREEN = 40
_STABLE_SECONDS = 12


@dataclass
class Bench:
    tools: Tools
    scratch: Path
    stack: ExitStack
    quick: bool
    reuse: bool
    sizes: tuple[int, ...]
    soak_seconds: float
    _fleets: dict[int, Path] = field(default_factory=dict)

    def repeats(self, full: int) -> int:
        return max(2, full // 4) if self.quick else full

    def fleet(self, size: int) -> Path:
        if size not in self._fleets:
            self._fleets[size] = fleets.seeded(self.tools, size, self.reuse)
        return self._fleets[size]

    @cached_property
    def ours(self) -> Supervised:
        return supervisors.start_ours(self.tools, self.scratch / "ours", self.stack)

    @cached_property
    def pm2(self) -> Supervised | None:
        program = self.tools.pm2
        return supervisors.start_pm2(program, self.scratch / "pm2", self.stack) if program else None

    @cached_property
    def supervisord(self) -> Supervised | None:
        program = self.tools.supervisord
        return supervisors.start_supervisord(program, self.scratch / "sd", self.stack) if program else None

    def await_stable(self) -> None:
        """Our monitor still has work to do until its agents have been up for `stable_after`."""
        time.sleep(max(0, self.ours.up_since + _STABLE_SECONDS - time.monotonic()))

    @contextmanager
    def console(self, root: Path) -> Iterator[Terminal]:
        shutil.rmtree(_LISTED_WORKSPACES, ignore_errors=True)  # or it would look in on other rows' fleets
        with Terminal(self.tools.ours(root)) as terminal:
            terminal.expect(TAKES_KEYS)
            terminal.read_for(0.5)
            settle([terminal.pid])
            terminal.read_for(0.1)
            yield terminal

    @contextmanager
    def watched(self, size: int) -> Iterator[tuple[Terminal, int]]:
        """A console on a fleet that has a monitor, and that monitor's pid."""
        root = self.fleet(size)
        with supervisors.monitor(self.tools, root) as pid, self.console(root) as terminal:
            settle([pid])
            yield terminal, pid

    @contextmanager
    def baseline(self, name: str, *arguments: str | Path, marker: str = "READY") -> Iterator[Terminal]:
        with Terminal(self.tools.script(name, *arguments)) as terminal:
            terminal.expect(marker)
            settle([terminal.pid])
            terminal.read_for(0.1)
            yield terminal

    @contextmanager
    def traffic(self, size: int) -> Iterator[None]:
        """It spares the rows on screen, whose repainting could pass for the answer to a key."""
        folder, log = self.fleet(size) / fleets.MAILBOXES, self.scratch / "traffic.out"
        with running(self.tools.script("traffic", folder, str(CHECKINS_A_SECOND), str(_ON_SCREEN)), log):
            wait_until(log.read_text, "the first second of check-ins")
            start = time.monotonic()
            yield
            if len(log.read_text().split()) < time.monotonic() - start - 2:
                raise Failed(f"the check-ins fell short of {CHECKINS_A_SECOND} a second")


def interleave(repeats: int, *measures: Callable[[], float] | None) -> list[list[float]]:
    """Samples for each, taken in turn after one round of warming up. None gets none."""
    samples: list[list[float]] = [[] for _ in measures]
    for _ in range(repeats + 1):
        for taken, measure in zip(samples, measures, strict=True):
            if measure:
                taken.append(measure())
    return [taken[1:] for taken in samples]


def pause(seconds: float) -> float:
    """Uneven, so that samples do not keep step with a program's timers."""
    return seconds * random.uniform(1, 1.5)
