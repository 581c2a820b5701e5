"""Figures, their verdicts, and the report."""

import os
import platform
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median

import psutil

from benchmarks.processes import run
from benchmarks.tools import PM2, SUPERVISOR, Tools

_PACKAGES = ("agent-console", "textual", "rich", "sqlmodel", "watchfiles")


@dataclass(frozen=True, slots=True)
class Figure:
    work: str
    unit: str
    ours: Sequence[float]
    against: str = ""
    baseline: Sequence[float] = ()
    """Empty where the peer could not be installed."""
    limit: float | None = None
    """The highest ratio that meets the target; with nothing to compare against, the highest value."""

    @property
    def ratio(self) -> float | None:
        return median(self.ours) / median(self.baseline) if self.baseline and median(self.baseline) else None

    @property
    def verdict(self) -> str:
        if self.against and not self.baseline:
            return "not measured"
        if self.limit is None:
            return ""
        allowed = self.limit * median(self.baseline) if self.against else self.limit
        return "met" if median(self.ours) <= allowed else "missed"

    def cells(self) -> tuple[str, ...]:
        theirs = f"{_number(median(self.baseline))} {self.unit}" if self.baseline else "not measured"
        return (
            self.work,
            f"{_number(median(self.ours))} {self.unit}",
            f"{self.against}: {theirs}" if self.against else "",
            "" if self.ratio is None else _ratio(self.ratio),
            self._target(),
            self.verdict,
        )

    def as_json(self) -> dict[str, object]:
        return asdict(self) | {"median": median(self.ours), "ratio": self.ratio, "verdict": self.verdict}

    def _target(self) -> str:
        if self.limit is None:
            return ""
        return f"≤ {_ratio(self.limit)}" if self.against else f"≤ {self.limit:g} {self.unit}"


def table(figures: Sequence[Figure]) -> str:
    head = [("Work", "Ours", "Baseline", "Ratio", "Target", "Result"), ("---",) * 6]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (*head, *map(Figure.cells, figures)))


def setting(tools: Tools, load: float) -> Mapping[str, str]:
    models = (line for line in Path("/proc/cpuinfo").read_text().splitlines() if "model name" in line)
    model = next(models, platform.machine()).rpartition(":")[2].strip()
    memory = psutil.virtual_memory().total / (1 << 30)
    ask = f"from importlib.metadata import version; print(*(n + ' ' + version(n) + ',' for n in {_PACKAGES}))"
    versions = f"{run([tools.python, '-I', '-c', ask]).strip()} Python {platform.python_version()}"
    if tools.supervisord:
        versions += f", supervisor {SUPERVISOR}"
    if tools.pm2:
        versions += f", pm2 {PM2} on Node {run(['node', '--version']).strip()}"
    return {
        "Hardware": f"{len(os.sched_getaffinity(0))} cores of {model}, {memory:.0f} GiB",
        "System": f"Linux {platform.release()}, load {load:.1f} at the start",
        "Versions": versions,
        "Install": "editable" if tools.editable else "wheel",
        **{f"Not installed, {name}": why for name, why in tools.missing.items()},
    }


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _ratio(value: float) -> str:
    return f"1/{_number(1 / value)}" if 0 < value <= 0.2 else f"{value:.3g}×"
