"""The night before the demo: a script, played on a moved clock through the real rules, ledger and store.

No process is started, and no model is called.
"""

import random
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from itertools import groupby
from pathlib import Path

from console.ingest.ingest import Ingest
from console.ingest.postings import Posting, post
from console.ingest.reports import take_report
from console.rules import runs as run_rules
from console.rules.resuming import pardoned
from console.rules.stuck import evidence_of, stuck_of
from console.transitions import recovery, reviews, runs
from console.transitions.journal import MONITOR, because, record
from console.workspace.options import Options
from console.workspace.workspace import Workspace
from store.db.database import SCHEMA
from store.db.transaction import Transaction
from store.mailbox.lines import parse_fields
from store.records.agents import FINISHED
from store.records.diagnosis import Exit
from store.records.events import EventKind
from store.records.history import Crash
from store.records.reports import Argument, Conditions
from store.records.spend import Charge, ListPrice, Tokens
from store.records.vocabulary import Phase, Verdict

_MODEL = "scripted-model"
"""The demo's config gives it a price."""
_LENGTH = 11 * 60
_REPORTS_EVERY = 15
_OPERATOR, _REVIEWER, _VISITOR = "demo", "scripted-reviewer", "migrator"
_BAD_KEY = "anthropic.AuthenticationError: Error code: 401 - invalid x-api-key"
_LIMITED = "anthropic.RateLimitError: Error code: 429 - rate_limit_error"
_NO_MEMORY = "cached page 148\nMemoryError"


@dataclass(frozen=True, slots=True)
class _Shift:
    """An agent that reports: what it does, how heavily it spends, and the minutes in which it works."""

    doing: str
    tokens: int
    stretches: tuple[tuple[int, int], ...]


_SHIFTS = {
    "implementer-1": _Shift("editing orders/api.py", 90_000, ((0, 255), (375, _LENGTH))),
    "quality-1": _Shift("replaying saved queries", 30_000, ((0, 90), (165, 255), (375, 480), (570, _LENGTH))),
    "planner-1": _Shift("ordering the steps", 55_000, ((0, 135), (195, 420), (600, _LENGTH))),
    "indexer-1": _Shift("embedding descriptions", 18_000, ((45, 120), (225, 300), (405, 465), (585, 645))),
    "deployer-1": _Shift("checking health", 9_000, ((90, 135), (510, 540), (585, 615))),
    _VISITOR: _Shift("rewriting the invoices table", 140_000, ((330, 450), (495, 570))),
}
Step = tuple[float, Callable[[Transaction], None]]
"""The minute of the night, and what happens in it."""


def play_night(root: Path, end: datetime, stops: bool = True) -> None:
    """With `stops`, its monitor stops with its agents at the end, so that a real one starts them."""
    with closing(Workspace(Options(root))) as workspace:
        night = _Night(workspace, end)
        workspace.clock.fixed = night.start
        Ingest(workspace).everything()
        steps = sorted(
            [*night.steps(), *([(_LENGTH, night.stop)] if stops else [])], key=lambda step: step[0]
        )
        for minute, together in groupby(steps, key=lambda step: step[0]):
            workspace.clock.fixed = night.start + timedelta(minutes=minute)
            with workspace.store.write() as tx:
                for _, happen in together:
                    happen(tx)


class _Night:
    def __init__(self, workspace: Workspace, end: datetime) -> None:
        self.start, self._end = end - timedelta(minutes=_LENGTH), end
        self._workspace = workspace
        self._dice = random.Random(7)

    def steps(self) -> Iterator[Step]:
        yield 0, self._begin
        for name, shift in _SHIFTS.items():
            if name != _VISITOR and shift.stretches[0][0]:
                yield 1, partial(self._say, name, {"state": "idle"})
            for first, last in shift.stretches:
                for minute in range(first, last, _REPORTS_EVERY):
                    yield minute + 2, partial(self._work, name, shift)
                yield (
                    min(last, _LENGTH - 1),
                    partial(self._say, name, {"state": "idle"} if last < _LENGTH else {}),
                )
        yield 137, partial(self._crash, "planner-1", _LIMITED, resets_in=55)
        yield 192, lambda tx: recovery.end_pause(tx, tx.fleet.agents["planner-1"])
        yield from self._restart("planner-1", 192)
        yield from self._outage("implementer-1", 256, 372)
        yield from self._outage("quality-1", 262, 372)
        for minute in (170, 395, 610):
            yield minute, partial(self._crash, "cache-1", _NO_MEMORY)
            yield from self._restart("cache-1", minute + 0.1)
        yield 470, self._restart_crawler
        yield from self._review(450)
        push = {"state": "waiting", "permission": True, "doing": "Bash kubectl apply -f search.yaml"}
        yield 541, partial(self._say, "deployer-1", push)
        yield 572, lambda tx: recovery.retire(tx, _VISITOR, _VISITOR, FINISHED)

    def stop(self, tx: Transaction) -> None:
        for agent in list(tx.fleet.agents.values()):
            if agent.runs.current:
                tx.put(run_rules.without_run(run_rules.stopped_with_monitor(agent, tx.now)))
        tx.put(replace(self._workspace.host, monitor_pid=None))

    def _begin(self, tx: Transaction) -> None:
        # Heartbeats make no versions, so only the last of the night needs writing.
        tx.put(
            replace(
                self._workspace.host, monitor_pid=0x7FFFFFFF, monitor_schema=SCHEMA, last_pass_at=self._end
            )
        )
        for agent in list(tx.fleet.agents.values()):
            if agent.setup and agent.setup.launch:
                self._start(agent.id, tx)

    def _outage(self, name: str, begins: int, ends: int) -> Iterator[Step]:
        for minute in (begins, begins + 1):
            yield minute, partial(self._crash, name, _BAD_KEY)
            yield minute + 0.5, partial(self._start, name)
        yield begins + 2, partial(self._crash, name, _BAD_KEY)
        yield ends, partial(self._resume, name)
        yield from self._restart(name, ends)

    def _restart(self, name: str, minute: float) -> Iterator[Step]:
        yield minute, partial(self._start, name)
        yield minute + 0.1, lambda tx: recovery.verify(tx, name, MONITOR)

    def _review(self, minute: int) -> Iterator[Step]:
        def open_review(tx: Transaction) -> None:
            agent = tx.fleet.agents[_VISITOR]
            stuck = stuck_of(agent, tx.now, tx.fleet.policy_of(agent))
            assert stuck is not None
            reviews.open_review(
                tx, agent, stuck.reason, evidence_of(stuck, agent, tx.now), MONITOR, _REVIEWER
            )

        def move(mover: str, phase: Phase, argument: Argument, tx: Transaction) -> None:
            (review,) = tx.fleet.open_reviews.values()
            reviews.make_move(tx, review, mover, mover, phase, argument)

        cause = "It rewrote the whole table in one statement (scripted)."
        terms = Conditions(instruction="Work in batches of 10,000 rows.")
        doubt = Argument(reasoning="Resumed as it is, it would lock the table again (scripted).")
        yield minute + 1, partial(self._say, _VISITOR, {"state": "working"})
        yield minute + 1, partial(self._say, _VISITOR, {"type": "checkin", "coherence": 0.35, "risk": 0.7})
        yield minute + 2, open_review
        yield minute + 4, partial(move, _VISITOR, Phase.THESIS, Argument(cause, conditions=terms))
        yield minute + 20, partial(move, _REVIEWER, Phase.ANTITHESIS, doubt)
        verdict = Argument(cause, conditions=terms, verdict=Verdict.RESUME)
        yield minute + 44, partial(move, _REVIEWER, Phase.SYNTHESIS, verdict)
        yield minute + 45, partial(self._say, _VISITOR, {"type": "checkin", "coherence": 0.9, "risk": 0.2})

    def _work(self, name: str, shift: _Shift, tx: Transaction) -> None:
        tokens = int(shift.tokens * self._dice.uniform(0.4, 1.6))
        self._say(name, {"state": "working", "doing": shift.doing}, tx)
        charge = Charge(tx.now, f"{name} {tx.now}", _MODEL, Tokens(tokens, tokens // 5, tokens * 8))
        post(self._workspace.store, tx, Posting(name, None, None, [charge], {_MODEL: ListPrice()}))

    def _say(self, name: str, fields: dict[str, object], tx: Transaction) -> None:
        report = parse_fields({"type": "progress", **fields}, tx.now, tx.now)
        take_report(tx, name, report, self._workspace.diagnose)

    def _start(self, name: str, tx: Transaction) -> None:
        runs.begin_run(tx, tx.fleet.agents[name])
        tx.put(run_rules.with_run_seen(tx.fleet.agents[name], tx.now, None, None))

    def _crash(self, name: str, log: str, tx: Transaction, resets_in: int | None = None) -> None:
        crash = Crash(f"{name} {tx.now}", name, tx.now, "exit 1", self._workspace.diagnose(log, Exit(1)), log)
        reset = tx.now + timedelta(minutes=resets_in) if resets_in else None
        runs.end_in_crash(tx, tx.fleet.agents[name], crash, reset)

    def _resume(self, name: str, tx: Transaction) -> None:
        why = "put a new API key in .env"
        recovery.resume_agent(tx, pardoned(tx.fleet.agents[name]), _OPERATOR, why)
        record(tx, EventKind.RESUME, name, _OPERATOR, f"resumed, having been suspended{because(why)}")

    def _restart_crawler(self, tx: Transaction) -> None:
        record(
            tx,
            EventKind.RESTART,
            "crawler-1",
            _OPERATOR,
            f"asked for a restart{because('it had gone quiet')}",
        )
        self._start("crawler-1", tx)
