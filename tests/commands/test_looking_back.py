"""`--at`: each query must answer as it did then."""

import json
import os
from datetime import UTC, datetime

import pytest

from console.coding_agents.conversation import ConversationFollower
from console.coding_agents.registry import program_named
from console.fleet.past_output import transcript_length_at
from tests.store.make_fixture import live_a_little
from tests.support.fleet import CommandLineFleet, at
from tests.support.postgres import postgres, postgres_session, postgres_url  # noqa: F401
from tests.support.waiting import wait_for

QUERIES = (
    ("status", "--ended"),
    ("show", "cured"),
    ("show", "builder-1"),
    ("tasks",),
    ("incidents",),
    ("reviews",),
    ("review", "show", "REV-1"),
    ("notes",),
    ("events",),
    ("corrections",),
    ("digest",),
    ("usage", "--since", "30d"),
    ("usage", "--since", "30d", "--by", "model"),
)


def spend(fleet, agent, minutes, tokens):
    call = {"message_id": f"{agent}{minutes}", "model": "house-model", "usage": {"input_tokens": tokens}}
    fleet.mail(agent, {"type": "progress", **call}, minutes)


def back(fleet, minutes, *command):
    return fleet.run("--at", at(minutes).isoformat(), *command)


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_every_query_answers_as_it_did_then(tmp_path, database, request):
    fleet = CommandLineFleet(tmp_path, database == "postgres" and request.getfixturevalue("postgres_url"))
    live_a_little(fleet)
    spend(fleet, "coder", -70, 500)
    fleet.once(10)
    then = {query: fleet.run(*query, "--json", now=at(11)) for query in QUERIES}
    report = fleet.ok("incidents", "INC-1", now=at(11)).out

    spend(fleet, "coder", 12, 1000)
    spend(fleet, "newcomer", 12, 7)
    fleet.checkin("cured", 12, coherence=0.1, risk=0.9)
    fleet.task(2, "done", title="Renamed")
    (fleet.root / "tasks/claimed/TASK-001.md").unlink()
    fleet.once(13)
    fleet.ok("correct", "INC-1", "--cause", "found out later", now=at(14))
    fleet.ok("close", "INC-1", now=at(14))
    fleet.once(60)
    fleet.task(9)
    fleet.checkin("unread", 5)

    for query, answer in then.items():
        replayed = back(fleet, 11, *query, "--json")
        assert replayed.out == answer.out, query
        assert replayed.code == answer.code, query
        assert "not now" in replayed.err
    unchanged = [
        query for query in QUERIES if fleet.run(*query, "--json", now=at(60)).json == then[query].json
    ]
    assert len(unchanged) <= 1
    assert back(fleet, 11, "incidents", "INC-1").out == report
    assert back(fleet, 11, "show", "newcomer").code == 4


def test_the_past_is_read_only(fleet):
    fleet.crash_task(3, "builder-1", [at(-3), at(-2), at(-1)])
    fleet.once(0)
    before = fleet.list("events", now=at(1))
    for command, reason in (
        (("resume", "builder-1"), "without --at"),
        (("brake",), "without --at"),
        (("monitor", "--once"), "without --at"),
        (("checkin", "--agent", "x"), "--at"),
        (("init",), "read-only"),
        (("peek", "builder-1"), "screens are not kept"),
        (("logs", "builder-1", "-f"), "nothing to follow"),
        (("backup", fleet.root / "copy.db"), "leave out --at"),
    ):
        ran = back(fleet, 1, *command)
        assert ran.code in (1, 2), command
        assert reason in ran.err, command
    assert fleet.list("events", now=at(1)) == before


@pytest.mark.parametrize(
    ("time", "code", "words"),
    [
        ("teatime", 2, "is not a time"),
        ("", 2, "is not a time"),
        ("2999-01-01", 2, "in the future"),
        ("2h", 1, "history begins later, at 2026-03-0"),
        ("0001-01-05", 1, "history begins later"),
    ],
)
def test_a_time_that_cannot_be_shown_is_refused(fleet, time, code, words):
    fleet.checkin("a", 0)
    fleet.once(0)
    ran = fleet.run("--at", time, "status", now=at(60))
    assert (ran.code, ran.out) == (code, "")
    assert words in ran.err
    assert fleet.run("--at", "59m", "status", now=at(60)).out


def test_a_workspace_with_no_database_has_no_history_and_gets_none(fleet):
    assert "none has been kept" in fleet.run("--at", "1h", "status").err
    assert not (fleet.root / ".agent-console").exists()


def test_a_real_run_is_shown_without_its_later_output_or_todays_figures(fleet):
    source = "import os, time\nprint('early')\nwhile not os.path.exists('go'): time.sleep(.02)\n"
    command = fleet.script("a", source + "print('late')\ntime.sleep(999)")
    fleet.configure(f'[policy]\nstable_after = "0.2s"\n[agents.a]\ncommand = {command}\n')
    fleet.start_monitor()
    pid = fleet.wait_state("a", "working")["pid"]

    def logs_at(moment):
        return fleet.run("--at", moment.isoformat(), "logs", "a").out

    wait_for(lambda: fleet.agent("a")["last_seen_at"] and "early" in logs_at(datetime.now(UTC)))
    signs = fleet.agent("a")["last_seen_at"]
    moment = datetime.now(UTC)
    fleet.write("go", "")
    wait_for(lambda: fleet.agent("a")["last_seen_at"] != signs)
    status = fleet.run("--at", moment.isoformat(), "status", "--json").json
    (then,) = status["agents"]
    assert (then["state"], then["pid"], status["monitors"][0]["state"]) == ("working", pid, "running")
    assert (then["cpu_percent"], then["memory_bytes"], then["last_output"]) == (None, None, None)
    assert logs_at(moment) == "early\n"
    for word, hits in (("early", 1), ("late", 0)):
        assert len(fleet.run("--at", moment.isoformat(), "search", word, "--json").json) == hits
    assert len(fleet.list("search", "late")) == 1

    log = fleet.root / ".agent-console/logs/a.log"
    os.link(log, f"{log}.1")  # as if it had been rotated since
    assert logs_at(moment) == ""


@pytest.mark.parametrize("minute", [-1, 0, 1, 700, 1998, 1999, 5000])
def test_a_conversation_ends_at_the_moment(tmp_path, minute):
    path, program = tmp_path / "talk.jsonl", program_named("claude")
    with path.open("w") as file:
        for number in range(2000):
            row = {"type": "user", "timestamp": at(number).isoformat(), "message": {"content": f"n{number}"}}
            print(json.dumps(row), json.dumps({"type": "summary", "pad": "x" * 300}), sep="\n", file=file)
    follower = ConversationFollower(program, path, 4, transcript_length_at(program, path, at(minute)))
    assert follower.read()[-1:] == ([f"> n{min(minute, 1999)}"] if minute >= 0 else [])
    assert follower.read() == []
