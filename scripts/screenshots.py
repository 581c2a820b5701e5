"""Makes screenshots/*.png from the installed program in a real terminal: `python -m scripts.screenshots`."""

import os
import tempfile
import time
from pathlib import Path

from scripts.live_fleet import live_fleet
from scripts.picture import save_picture
from scripts.sample_fleet import NOW, make_sample_fleet
from scripts.sample_night import MORNING, make_sample_night
from tests.support.terminal import Terminal

FOLDER = Path(__file__).parents[1] / "screenshots"

# The size, the keys, and the last thing to arrive on the screen.
_PICTURES = {
    "agents": ((120, 39), "", "Seen before"),
    "agents-small": ((80, 24), "", "TASK-043"),
    "agents-wide": ((160, 45), "j", "synthesis in REV-1"),
    "review": ((100, 30), "2", "quality-1 · challenge"),
    "reviewer-picker": ((100, 30), "2a", "Who reviews"),
    "incident-light": ((100, 30), "T3", "Incident report"),
}


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    os.environ["TZ"] = "UTC"  # spend is kept by the local hour
    time.tzset()
    with tempfile.TemporaryDirectory() as home:
        root = Path(home).resolve() / "billing"
        root.mkdir()
        make_sample_fleet(root)
        environment = {"HOME": str(root.parent), "TZ": "UTC"}
        for name, (size, keys, last) in _PICTURES.items():
            with Terminal("-C", root, "--now", NOW.isoformat(), size=size, env=environment) as terminal:
                terminal.see("Help")
                terminal.press(keys)
                terminal.see(last)
                terminal.settle(quiet=0.5)
                save_picture(terminal.screen, FOLDER / f"{name}.png")
        _picture_timeline(root.with_name("search"), environment)
        with (
            live_fleet(root.with_name("shop")) as fleet,
            Terminal("-C", fleet.root, size=(110, 24), env=environment) as terminal,
        ):
            terminal.see("Help")
            terminal.press("j")
            terminal.see("hung?", "leaking?", "spinning?", timeout=90)
            terminal.settle()
            save_picture(terminal.screen, FOLDER / "scripts.png")


def _picture_timeline(root: Path, environment: dict[str, str]) -> None:
    root.mkdir()
    make_sample_night(root)
    for name, size, keys, last in (
        ("timeline", (160, 45), ("j", "<", *["left"] * 9), "REPLAY"),
        ("timeline-small", (80, 24), (), "Spend by hour"),
    ):
        with Terminal("-C", root, "--now", MORNING.isoformat(), size=size, env=environment) as terminal:
            terminal.see("Help")
            terminal.press("7")
            terminal.see("100%")
            terminal.press(*keys)
            terminal.see(last)
            terminal.settle(quiet=1.0)
            save_picture(terminal.screen, FOLDER / f"{name}.png")


if __name__ == "__main__":
    main()
