"""Makes screenshots/demo.gif from the real demo in a real terminal: `python -m scripts.animation`."""

import tempfile

from scripts.picture import picture_of
from scripts.screenshots import FOLDER
from tests.support.terminal import Terminal

# The keys, what they bring to the screen, and the seconds for which it is shown.
_SCENES = (
    ((), "DEPLOY_REGION is not set", 3.5),
    (("4",), "Which region do we deploy to?", 1.5),
    (("e", "eu-west-1"), "eu-west-1", 2.0),
    (("enter",), "available", 1.0),
    (("1", ":", "deployer-1", "enter", "r"), "y Resume", 2.0),
    (("y",), "is back", 2.0),
    (("escape", ":", "coder-1", "enter"), "git push origin", 2.0),
    (("Y",), "Approve", 2.0),
    (("y",), "You approved", 1.5),
    (("7",), "Timeline", 3.0),
    (("H",), "Handover", 3.5),
)


def main() -> None:
    frames = []
    with (
        tempfile.TemporaryDirectory() as home,
        Terminal("demo", size=(100, 30), env={"HOME": home}) as terminal,
    ):
        terminal.see("suspended", timeout=90)
        for keys, shown, _ in _SCENES:
            terminal.press(*keys)
            terminal.see(shown, timeout=90)
            terminal.settle(quiet=0.5)
            frames.append(picture_of(terminal.screen).convert("RGB"))
        terminal.press("escape", "q")
        terminal.wait_for_exit()
    durations = [round(seconds * 1000) for _, _, seconds in _SCENES]
    frames[0].save(FOLDER / "demo.gif", save_all=True, append_images=frames[1:], duration=durations, loop=0)


if __name__ == "__main__":
    main()
