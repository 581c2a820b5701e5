"""An invented night, played through the real rules on a scripted clock. No process is started.

It leaves a workspace to look at with `--now NOW`: the same pictures and snapshots every time.
"""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from console.ingest.ingest import Ingest
from console.ingest.reports import take_report
from console.rules.resuming import pardoned
from console.rules.runs import with_run_seen
from console.rules.spending import with_spending, with_spends
from console.transitions import recovery, reviews, runs
from console.workspace.options import Options
from console.workspace.workspace import Workspace
from store.db.database import SCHEMA
from store.db.transaction import Transaction
from store.files import layout
from store.records.diagnosis import Exit
from store.records.history import Crash
from store.records.reports import Argument, Checkin, Conditions, Progress, Report
from store.records.spend import Spend, Spent
from store.records.vocabulary import Activity, Phase, Reason

NOW = datetime(2026, 3, 14, 3, 42, 10, tzinfo=UTC)

_ROLES = {
    "implementer-1": "implementer",
    "implementer-2": "implementer",
    "planner-1": "planner",
    "quality-1": "quality",
    "quality-2": "quality",
    "translator": "translator",
    "docs-writer": "writer",
    "indexer": "indexer",
    "release-bot": "release",
}
_TASKS = (
    ("done", 38, "Design the invoice schema", "planner", "", ""),
    ("claimed", 41, "Render invoices as PDF", "implementer", "TASK-038", "implementer-1"),
    ("available", 42, "Email invoices to customers", "implementer", "TASK-041", ""),
    ("available", 43, "End-to-end tests for billing", "quality", "TASK-042", ""),
    ("claimed", 44, "Plan the move to usage pricing", "planner", "", "planner-1"),
    ("claimed", 45, "翻译发票模板和帮助中心", "translator", "", "translator"),
    ("claimed", 46, "Retry failed card payments", "implementer", "", "implementer-2"),
    ("needs_input", 47, "Which tax rate applies to EU resellers?", "finance", "", ""),
)
_THREAD = """---
id: THR-007
topic: Round each invoice line, or only the total?
status: open
started_at: 2026-03-14T01:05:00+00:00
---

## Question

The two differ by up to **3 cents** on long invoices, and `ledger.py` rounds each line today.

## Please answer as

- rounding: <each line | total only>
- applies to old invoices: <yes | no>
"""
_CRASH_LOG = """03:17:58 INFO  claimed TASK-041 Render invoices as PDF
03:17:58 INFO  loaded 14 templates from billing/templates
03:17:59 WARN  no cached session; signing in to the model provider
Traceback (most recent call last):
  File "/srv/billing/worker.py", line 88, in <module>
    client = connect(os.environ["OPENAI_API_KEY"])
  File "<frozen os>", line 679, in __getitem__
KeyError: 'OPENAI_API_KEY'
"""
# How many minutes ago each was last written, and its text.
_LOGS = {
    "implementer-1": (24, _CRASH_LOG * 3),
    "indexer": (95, "indexed 48,112 invoices\n"),
    "quality-1": (0, "reading the synthesis of planner-1\n"),
}


def make_sample_fleet(root: Path) -> None:
    _write_files(root)
    night = _Night(root)
    night.start_everyone(minutes_ago=4600)
    night.crash_loop("implementer-2", minutes_ago=2900)
    night.resume("implementer-2", minutes_ago=2880, why="restored the key in /etc/billing.env")
    night.crash_loop("implementer-1", minutes_ago=24)
    night.work()
    night.review()
    with night.at(minutes_ago=0) as tx:
        tx.put(
            replace(
                night.workspace.host,
                monitor_pid=4120,
                monitor_schema=SCHEMA,
                last_pass_at=NOW,
                last_acted_at=_ago(4),
            )
        )
    night.workspace.close()


def _ago(minutes: float) -> datetime:
    return NOW - timedelta(minutes=minutes)


def _write_files(root: Path) -> None:
    agents = (
        f'[agents.{name}]\ncommand = "python worker.py"\nrole = "{role}"\n' for name, role in _ROLES.items()
    )
    files = {
        layout.CONFIG: "\n".join([*agents, '[agents.auditor]\nreview_command = "codex exec -"\n']),
        "decisions/threads/THR-007.md": _THREAD,
    }
    files |= {f"{layout.LOGS}/{name}.log": text for name, (_, text) in _LOGS.items()}
    for folder, number, title, role, needs, agent in _TASKS:
        holder = f"agent_id: {agent}\nclaimed_at: {_ago(50).isoformat()}\n" if agent else ""
        header = f"id: TASK-0{number}\ntitle: {title}\nrole: {role}\npriority: 2\ndependencies: [{needs}]\n"
        body = "## Done when\n\n- `make test` passes\n- the change is described in `CHANGELOG.md`\n"
        files[f"tasks/{folder}/TASK-0{number}.md"] = f"---\n{header}{holder}---\n\n{body}"
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    for name, (minutes_ago, _) in _LOGS.items():
        written = _ago(minutes_ago).timestamp()
        os.utime(root / layout.LOGS / f"{name}.log", (written, written))


class _Night:
    def __init__(self, root: Path) -> None:
        self.workspace = Workspace(Options(root))
        self.workspace.clock.fixed = _ago(4600)
        Ingest(self.workspace).everything()

    @contextmanager
    def at(self, minutes_ago: float) -> Iterator[Transaction]:
        self.workspace.clock.fixed = _ago(minutes_ago)
        with self.workspace.store.write() as tx:
            yield tx

    def start_everyone(self, minutes_ago: float) -> None:
        with self.at(minutes_ago) as tx:
            for name in _ROLES:
                self._start(tx, name)

    def crash_loop(self, name: str, minutes_ago: float) -> None:
        diagnosis = self.workspace.diagnose(_CRASH_LOG, Exit(code=1))
        for earlier in (9, 4, 0):
            with self.at(minutes_ago + earlier) as tx:
                crash = Crash(f"{name} {tx.now}", name, tx.now, "exit 1", diagnosis, _CRASH_LOG)
                if not runs.end_in_crash(tx, tx.fleet.agents[name], crash, None).restraints.suspension:
                    self._start(tx, name)

    def resume(self, name: str, minutes_ago: float, why: str) -> None:
        with self.at(minutes_ago) as tx:
            recovery.resume_agent(tx, pardoned(tx.fleet.agents[name]), "ops", why)
            self._start(tx, name)
        with self.at(minutes_ago - 1) as tx:
            recovery.recover(tx, tx.fleet.agents[name], "monitor", "stayed up")

    def work(self) -> None:
        calm = {
            "implementer-2": 0.18,
            "quality-1": 0.1,
            "quality-2": 0.3,
            "translator": 0.22,
            "docs-writer": 0.47,
        }
        with self.at(minutes_ago=1) as tx:
            for step in range(36):
                wobble, drift = 0.07 * math.sin(step * 0.9), (step / 35) ** 2
                slipping = Checkin(
                    _ago(52 - step), round(0.9 - 0.55 * drift, 2), round(0.12 + 0.53 * drift, 2)
                )
                self._say(tx, "planner-1", replace(slipping, tags=("billing", "python")))
                for name, risk in calm.items():
                    steady = Checkin(_ago(36 - step), round(1 - risk - wobble, 2), round(risk + wobble, 2))
                    tags = ("billing", "python") if name == "quality-1" else ("python", "tests")
                    self._say(tx, name, replace(steady, reviewer=name.startswith("quality"), tags=tags))
            edit = "Edit billing/retry.py"
            self._say(tx, "implementer-2", Progress(_ago(1), doing=edit, tokens=184_220))
            costs = {_ago(60): 2.0, _ago(1): 0.41}
            spent = [Spend(at, "implementer-2", "claude-opus-5", Spent(cost=costs[at])) for at in costs]
            sums = with_spends(None, spent, (), tx.now)
            tx.put(with_spending(tx.fleet.agents["implementer-2"], sums))
            tx.put(replace(tx.fleet.hosts[tx.host], spending=sums))
            self._say(tx, "quality-2", Progress(_ago(1), doing="Bash pytest tests/billing -q"))
            self._say(tx, "docs-writer", Progress(_ago(1), doing="Read docs/invoices.md"))
            self._say(tx, "indexer", Checkin(_ago(95), state=Activity.IDLE))
            push = "Bash git push origin v2.4.0"
            self._say(tx, "release-bot", Progress(_ago(7), Activity.WAITING, push, permission=True))

    def review(self) -> None:
        evidence = "silent for 5m at risk 0.65, coherence 0.35"
        with self.at(minutes_ago=12) as tx:
            agent = tx.fleet.agents["planner-1"]
            review = reviews.open_review(
                tx, agent, Reason.CRITICAL_MARGIN_TIMEOUT, evidence, "monitor", "quality-1"
            )
        moves = (
            (
                11,
                "planner-1",
                Phase.THESIS,
                Argument(
                    "Two pricing specs contradict each other, and I keep switching between them.",
                    conditions=Conditions(max_risk=0.55),
                ),
            ),
            (
                7,
                "quality-1",
                Phase.ANTITHESIS,
                Argument(
                    reasoning="That fits the log, but a risk limit does not settle which spec is right.",
                    concerns=("It rewrote PLAN.md nine times", "THR-007 is still unanswered"),
                ),
            ),
            (
                4,
                "planner-1",
                Phase.SYNTHESIS,
                Argument(
                    conditions=Conditions(
                        0.45, 0.6, instruction="Follow pricing-v2.md; ask before changing it."
                    ),
                ),
            ),
        )
        for minutes_ago, mover, phase, argument in moves:
            with self.at(minutes_ago) as tx:
                review = reviews.make_move(tx, review, mover, mover, phase, argument)

    def _say(self, tx: Transaction, name: str, report: Report) -> None:
        take_report(tx, name, report, self.workspace.diagnose)

    def _start(self, tx: Transaction, name: str) -> None:
        runs.begin_run(tx, tx.fleet.agents[name])
        tx.put(with_run_seen(tx.fleet.agents[name], tx.now, 4121 + list(_ROLES).index(name), None))
