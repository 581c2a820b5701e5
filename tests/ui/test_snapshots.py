"""Whole screens as plain text. After an intended change, run these tests with UPDATE_SNAPSHOTS=1."""

import os
from pathlib import Path

import pytest

from scripts.sample_fleet import NOW, make_sample_fleet
from scripts.sample_night import MORNING, make_sample_night
from tests.ui.driver import ConsoleDriver

SNAPSHOTS = Path(__file__).with_name("snapshots")
SMALL, MEDIUM, LARGE = (80, 24), (120, 36), (160, 45)

# The size, the keys, and the last thing to arrive on the screen.
SCREENS = {
    "agents-small": (SMALL, (), "TASK-043"),
    "agents-large": (LARGE, (), "Seen before"),
    "agent-in-review": (MEDIUM, ("j",), "Recent"),
    "no-match": (SMALL, ("/zebra", "enter"), "Nothing matches"),
    "resume": (SMALL, ("r",), "Resume implementer-1?"),
    "reviewer-picker": (SMALL, ("ja",), "Who reviews"),
    "verdict": (SMALL, ("2v",), "Your verdict"),
    "reviews": (SMALL, ("2",), "Latest"),
    "incidents": (SMALL, ("3",), "Seen before"),
    "tasks": (SMALL, ("4j",), "Done when"),
    "decisions": (SMALL, ("5",), "3 cents"),
    "activity": (SMALL, ("6",), "WHAT HAPPENED"),
    "log": (SMALL, ("l",), "KeyError"),
    "help": (SMALL, ("?",), "In a log"),
}


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    root = tmp_path_factory.mktemp("a-path-too-long-for-the-header") / "billing"
    root.mkdir()
    make_sample_fleet(root)
    return root


@pytest.mark.parametrize("name", SCREENS)
async def test_screen(sample, time_zone, name):
    time_zone("UTC")
    size, keys, last = SCREENS[name]
    await compare(name, ConsoleDriver(sample), NOW, size, keys, last)


@pytest.mark.parametrize(("name", "size"), [("timeline-small", SMALL), ("timeline-large", LARGE)])
async def test_timeline(root, time_zone, name, size):
    time_zone("UTC")
    make_sample_night(root)
    await compare(name, ConsoleDriver(root), MORNING, size, ("7",), "100%")


async def compare(name, operator, now, size, keys, last):
    snapshot = SNAPSHOTS / f"{name}.txt"
    try:
        await operator.open(size, now=now)
        await operator.press(*keys)
        await operator.see(last)
        await operator.settle()
        screen = operator.screen + "\n"
    finally:
        await operator.leave()
    if os.environ.get("UPDATE_SNAPSHOTS"):
        snapshot.write_text(screen, encoding="utf-8")
    assert screen == snapshot.read_text(encoding="utf-8")
