import json
import os
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from store.files import sieve
from tests.coding_agents.homes import WRITERS
from tests.support.fleet import at

LOGS = ".agent-console/logs"


def lines(fleet, *arguments, **options):
    return [hit["line"] for hit in fleet.ok("search", *arguments, "--json", **options).json]


def test_logs_rotated_logs_and_reports_are_searched_the_latest_first(fleet):
    os.utime(fleet.write(f"{LOGS}/gone.log.1", "openai_api_key first\n"), (1e9, 1e9))
    fleet.write(f"{LOGS}/gone.log", "OPENAI_API_KEY second\nother\n2026-03-01T12:00:00Z OPENAI_API_KEY third")
    fleet.crash_history("impl-1", [at(0), at(1), at(2)], suspended=True)
    hits = fleet.ok("search", "openai_api_key", "--json").json
    assert [(hit["line"], hit["at"]) for hit in hits if hit["agent_id"] == "gone"] == [
        ("2026-03-01T12:00:00Z OPENAI_API_KEY third", "2026-03-01T12:00:00+00:00"),
        ("OPENAI_API_KEY second", None),
        ("openai_api_key first", None),
    ]
    assert {(hit["agent_id"], hit["source"]) for hit in hits} == {("gone", "log"), ("impl-1", "report")}
    assert len(lines(fleet, "openai_api_key", "--agent", "gone")) == 3
    assert "gone  log  OPENAI_API_KEY second" in fleet.ok("search", "second").out


@pytest.mark.parametrize("program", WRITERS)
def test_a_conversation_is_searched_as_it_reads_even_after_its_end(fleet, program):
    session = WRITERS[program](Path.home(), fleet.root, {})
    try:
        session.prompt('mend "the parser", please')
        session.call("c1", "make")
        session.fail_call("c1", "\n".join(f"step {number} of the build" for number in range(100)))
        assert fleet.agents()
    finally:
        session.quit()
    (hit,) = fleet.ok("search", '"the parser",', "--json").json
    assert (hit["source"], hit["line"]) == ("conversation", '> mend "the parser", please')
    assert hit["at"] is not None
    assert [line.strip() for line in lines(fleet, "step 50 of")] == ["step 50 of the build"]
    assert lines(fleet, "timestamp") == []


def test_what_a_line_shows_is_searched_and_not_its_bytes(fleet):
    message = {"content": [{"type": "text", "text": 'see "a\\b"'}]}
    said = {"type": "assistant", "session_id": "s", "message": message}
    log = f"\x1b[31mERROR\x1b[0m:  no disk\n10%\r100%\nОШИБКА 错误\n{json.dumps(said)}\n[.*]\n"
    fleet.write(f"{LOGS}/w.log", log)
    assert lines(fleet, "error: no disk") == ["ERROR:  no disk"]
    assert lines(fleet, "31m") == lines(fleet, "10%") == lines(fleet, "assistant") == []
    assert lines(fleet, "ошибка") == lines(fleet, "错") == ["ОШИБКА 错误"]
    assert len(lines(fleet, '"a\\b"')) == 1
    assert lines(fleet, ".*") == ["[.*]"]


def test_secrets_are_neither_shown_nor_found(fleet):
    token, body = "sk-" + "Ab1" * 10, "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC"
    key = f"-----BEGIN PRIVATE KEY-----\n{body}\n-----END PRIVATE KEY-----"
    fleet.write(f"{LOGS}/w.log", f"using {token}\n{key}\nMIIEnotakey\n")
    assert lines(fleet, "using") == ["using ***"]
    assert lines(fleet, token[:12]) == []
    assert lines(fleet, "MIIE") == ["MIIEnotakey"]


def test_since_leaves_out_old_files_and_lines_that_tell_an_old_time(fleet):
    now = datetime.now(UTC)
    os.utime(fleet.write(f"{LOGS}/old.log", "hit in an old file\n"), (1e9, 1e9))
    stamps = [(now - timedelta(hours=hours)).isoformat(timespec="seconds") for hours in (5, 1)]
    fleet.write(f"{LOGS}/new.log", f"{stamps[0]} hit\n{stamps[1]} hit\nhit with no time\n")
    assert lines(fleet, "hit", "--since", "2h") == ["hit with no time", f"{stamps[1]} hit"]


def test_a_long_line_is_cut_around_the_text_and_a_limit_is_named(fleet):
    fleet.write(f"{LOGS}/w.log", "needle\n" * 5 + "x" * 300_000 + " needle " + "y" * 300_000)
    ran = fleet.ok("search", "needle", "--limit", "2", "--json")
    long, short = (hit["line"] for hit in ran.json)
    assert " needle " in long and len(long) < 700
    assert short == "needle"
    assert "more than 2 hits" in ran.err
    assert len(lines(fleet, "needle", "--limit", "0")) == 6


def test_a_log_that_cannot_be_read_is_named_and_the_others_are_searched(fleet):
    fleet.write(f"{LOGS}/w.log", "needle\n")
    os.mkfifo(fleet.root / LOGS / "pipe.log")
    ran = fleet.ok("search", "needle")
    assert "w  log  needle" in ran.out
    assert "pipe.log was not searched: a named pipe" in ran.err


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ((" ",), 2, "give a text"),
        (("x" * 501,), 2, "at most 500"),
        (("x", "--since", "soon"), 2, "is not a time"),
        (("x", "--since", "2999-01-01"), 2, "in the future"),
        (("x", "--agent", "nobody"), 4, "no agent nobody"),
    ],
)
def test_a_bad_search_is_refused(fleet, arguments, code, words):
    ran = fleet.run("search", *arguments)
    assert (ran.code, ran.out) == (code, "")
    assert words in ran.err


def test_no_line_is_lost_or_doubled_at_the_edge_of_a_block(tmp_path, monkeypatch):
    monkeypatch.setattr(sieve, "_BLOCK", 16)
    chance = random.Random(1)
    for _ in range(200):
        data = b"".join(chance.choices([b"\n", b"Ab", b"x" * 30, b"\xff", b" "], k=40))
        (tmp_path / "log").write_bytes(data)
        with open(tmp_path / "log", "rb") as file:
            blocks = sieve.Sieve("aB").blocks_backwards(file, len(data))
            found = [row for _, rows in blocks for row in rows][::-1]
        assert [line for _, line in found] == [line for line in data.split(b"\n") if b"Ab" in line]
        assert all(data[start:].startswith(line) for start, line in found)
