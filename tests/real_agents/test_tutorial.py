"""Follows docs/tutorial.md: runs its `sh` blocks, and waits for the output that its `text` blocks show."""

import json
import re
from pathlib import Path

from tests.real_agents.panes import Panes
from tests.support.waiting import wait_for

_PAGE = Path(__file__).parents[2] / "docs/tutorial.md"
_STEP = re.compile(r"(?ms)^```sh\n(.*?)^```\n(?:```text\n(.*?)^```\n)?")
_ENTER = "cd tutorial"
_ACTIONS = ("resume", "add", "monitor", "connect")


def steps_of(*numbers):
    sections = re.split(r"(?m)^## ", _PAGE.read_text())
    return [step for number in numbers for step in _STEP.findall(sections[number])]


def follow(step, shell):
    """`shell` runs a script in the folder above the tutorial's, and returns the finished process."""
    script, shown = step
    enter = "" if _ENTER in script else f"{_ENTER}\n"
    *first, last = script.replace("\\\n", " ").splitlines()
    ran = shell("set -e\n" + enter + script)
    if not shown or last.split()[1] in _ACTIONS:
        assert ran.returncode == 0, ran.stderr
        assert _shows(ran.stdout, shown), ran.stdout
        return
    assert ran.returncode in (0, 3, 4), ran.stderr
    again = "\n".join([_ENTER, *(line for line in first if re.match(r"\w+=", line)), last])
    wait_for(lambda: _shows(shell(again).stdout, shown), lambda: f"{shown} in\n{shell(again).stdout}")


def _shows(output, shown):
    """Each shown line is a part of some line, where `…` stands for anything."""
    patterns = (".*".join(map(re.escape, re.split(r" ?… ?", line))) for line in shown.splitlines())
    return all(re.search(pattern.replace(r"\ \ ", " +"), output) for pattern in patterns)


def test_the_tutorial_works_as_written(rig):
    def shell(script):
        return rig.run(["bash", "-c", script], "chat")

    folder, panes = rig.project / "tutorial", Panes(rig)
    settings = json.loads((rig.home / ".claude.json").read_text())
    settings["projects"][str(folder)] = {"hasTrustDialogAccepted": True}
    (rig.home / ".claude.json").write_text(json.dumps(settings))
    connect, see, approve = steps_of(4)
    for step in (*steps_of(1, 2, 3), connect):
        follow(step, shell)
    panes.start("claude", before=("env", "--chdir", folder)).type("run: touch notes.txt")
    follow(see, shell)
    follow(approve, shell)
    wait_for((folder / "notes.txt").exists, "the approved command to run")
    for step in steps_of(5, 6):
        follow(step, shell)
