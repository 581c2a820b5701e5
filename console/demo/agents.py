"""The demo's agents: small scripts, most of which use the real mailbox. None calls a model."""

import itertools
import json
import os
import random
import signal
import sys
import time
from collections.abc import Iterable
from pathlib import Path

from store.mailbox.outgoing import append_line, read_directive

_WORK = {
    "deployer": ("building the image", "pushing layers", "waiting for the rollout", "checking health"),
    "implementer": (
        "reading orders/api.py",
        "adding the cursor",
        "running the unit tests",
        "tidying imports",
    ),
    "quality": ("replaying saved queries", "comparing rankings", "checking response times"),
    "indexer": ("fetching a batch", "embedding descriptions", "writing the shard"),
    "planner": ("listing the billing tables", "ordering the steps", "writing the rollback for each"),
}


def main(role: str) -> None:
    if role == "reviewer":
        return _review()
    if role == "crawler":
        return _hang()
    if role == "cache":
        return _leak()
    mailbox = os.environ["AGENT_CONSOLE_MAILBOX"]
    is_first_run = read_directive(mailbox)["run"] == 0
    if role == "deployer":
        print(f"deploying to {_region()}")
    elif role == "indexer" and is_first_run:
        _get_stuck(mailbox, role, ((0.7, 0.2), (0.55, 0.25), (0.43, 0.30)))
    elif role == "planner" and is_first_run:
        _get_stuck(
            mailbox, role, ((0.8, 0.2), (0.7, 0.3), (0.6, 0.4), (0.5, 0.5), (0.42, 0.58), (0.35, 0.65))
        )
    dice = random.Random(role)
    figures = (
        (round(dice.uniform(0.75, 0.95), 2), round(dice.uniform(0.05, 0.25), 2)) for _ in itertools.count()
    )
    return _work(mailbox, role, figures, pause=2.0)


def _region() -> str:
    print("reading the deployment settings")
    for task in Path("tasks").glob("*/TASK-001.md"):
        if answer := task.read_text(encoding="utf-8").partition("## 用户决策")[2].split():
            return answer[0]
    time.sleep(0.4)
    sys.exit("ERROR: the setting DEPLOY_REGION is not set")


def _work(mailbox: str, role: str, figures: Iterable[tuple[float, float]], pause: float) -> None:
    for step, (coherence, risk) in zip(itertools.cycle(_WORK[role]), figures):
        print(time.strftime("%H:%M:%S"), step)
        append_line(mailbox, {"type": "checkin", "coherence": coherence, "risk": risk, "state": "working"})
        time.sleep(pause)


def _get_stuck(mailbox: str, role: str, figures: Iterable[tuple[float, float]]) -> None:
    _work(mailbox, role, figures, pause=0.5)
    while True:
        signal.pause()


def _hang() -> None:
    for page in range(1, 4):
        print(f"GET /catalogue?page={page}")
        time.sleep(0.5)
    while True:
        signal.pause()


def _leak() -> None:
    kept = []
    for page in itertools.count(1):
        kept.append(b"x" * 2**20)
        print(f"cached page {page}")
        time.sleep(2)


def _review() -> None:
    sys.stdin.read()
    time.sleep(10)  # long enough to watch, or to give the verdict first
    answer = {
        "reasoning": "A scripted answer, not a model's: risk rose at every check-in while the plan grew.",
        "concerns": ["Resumed as it is, it would take on the whole migration again."],
        "root_cause": "It tried to plan every table at once (scripted).",
        "conditions": {"max_risk": 0.5, "instruction": "Plan one table at a time."},
        "verdict": "resume",
    }
    print(json.dumps(answer))


if __name__ == "__main__":
    main(sys.argv[1])
