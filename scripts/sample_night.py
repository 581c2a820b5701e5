"""The demo's night, ending on a fixed morning: a workspace to look at with `--now MORNING`."""

from datetime import UTC, datetime
from pathlib import Path

from console.demo.night import play_night
from console.demo.stage import furnish

MORNING = datetime(2026, 3, 14, 7, 42, 10, tzinfo=UTC)


def make_sample_night(root: Path) -> None:
    furnish(root)
    play_night(root, MORNING, stops=False)
