"""Writes a small fleet of the current schema to schemas/: `python -m tests.store.make_fixture`.

Run it when a migration is added. The fixture of a released schema is never made again.
"""

import sqlite3
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from console.workspace.options import Options
from console.workspace.workspace import Workspace
from store.db.database import SCHEMA
from store.records.agents import Agent, Run, Runs, Setup, Usage
from store.records.hosts import Host
from store.records.outbox import Job, JobKind, Notice, NoticeKind
from store.records.vocabulary import Kind
from tests.support.fleet import CommandLineFleet, at

SCHEMAS = Path(__file__).with_name("schemas")


def live_a_little(fleet):
    fleet.task(1, "claimed", agent_id="writer-1")
    fleet.lock(1, "writer-1", at(0))
    fleet.task(2, "needs_input", dependencies="[TASK-001]")
    fleet.crash_task(3, "builder-1", [at(-3), at(-2), at(-1)])
    fleet.mail("coder", {"type": "tool_call", "tool": "Bash", "input": "make", "result": "ok"}, 0)
    call = {"message_id": "m1", "model": "house-model", "usage": {"input_tokens": 2**33}}
    fleet.mail("coder", {"type": "progress", **call}, 0)
    for name in ("cured", "blocked"):
        fleet.checkin(name, 0, coherence=0.35, risk=0.65, tags=["sql"])
    fleet.checkin("critic", 5, coherence=0.9, risk=0.1, reviewer=True, state="idle")
    fleet.checkin("stuck", 3, coherence=0.3, risk=0.7)
    fleet.once(6)
    for name, verdict in (("cured", "resume"), ("blocked", "block")):
        session = fleet.agent(name, now=at(7))["session_id"]
        move = ("--root-cause", "too much at once", "--condition", "max_risk=0.5", "--verdict", verdict)
        ran = fleet.run("review", "synthesis", session, *move, now=at(7))
        assert ran.code in (0, 5), ran
    fleet.once(9)
    fleet.ok("correct", fleet.agent("blocked", now=at(9))["incident_id"], "--cause", "it was lost", now=at(9))


def add_what_a_rehearsal_cannot(root):
    with closing(Workspace(Options(root))) as workspace, workspace.store.write() as tx:
        run = Run("run-1", "0123456789abcdef", at(0), started_at=at(0), pid=4242)
        worker = Agent(
            "worker-1",
            "build-2",
            at(0),
            Kind.SUPERVISED,
            setup=Setup(run.launch),
            runs=Runs(run),
            usage=Usage(2**33, 1.5),
        )
        tx.put(worker)
        tx.put(replace(Host("build-2"), monitor_pid=4241, monitor_schema=SCHEMA, last_pass_at=at(9)))
        tx.put(Job("job-1", "build-2", JobKind.REPLY, "TASK-002", "ann", at(9), at(9), "use the draft"))
        tx.put(
            Notice(
                "notice-1", "feishu", NoticeKind.INCIDENT, "崩溃", ("a", "b"), at(9), None, error="refused"
            )
        )


def main():
    with tempfile.TemporaryDirectory() as folder:
        fleet = CommandLineFleet(folder, host="build-1")
        live_a_little(fleet)
        add_what_a_rehearsal_cannot(fleet.root)
        with closing(sqlite3.connect(fleet.root / ".agent-console/console.db")) as database:
            dump = "\n".join(database.iterdump())
    (SCHEMAS / f"{SCHEMA}.sql").write_text(dump + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
