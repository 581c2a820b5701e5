"""A backlog is taken in batches, with nothing slow under the lock, and each line still counts once."""

from contextlib import ExitStack, closing
from unittest.mock import patch

import pytest

from console.ingest import batches, mailboxes
from console.ingest.ingest import Ingest
from console.workspace.options import Options
from console.workspace.workspace import Workspace
from store.db.queries import history
from store.errors import DatabaseAwayError
from store.records.history import Crash, Sample
from tests.support.fleet import MISSING_KEY, at
from tests.support.locks import calls_under_lock


@pytest.fixture
def open_workspace(fleet):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(Workspace(Options(fleet.root))))


@pytest.fixture(autouse=True)
def smallest_batches(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_SECONDS", -1)


def test_a_monitor_takes_one_batch_and_a_command_takes_the_rest(fleet, open_workspace):
    for number in range(40):
        fleet.checkin(f"a{number}")
        fleet.task(number)
    workspace = open_workspace()
    ingest = Ingest(workspace, is_monitor=True)
    ingest.changes(None)
    assert len(workspace.fleet.agents) == 1
    assert sum(file.path.startswith("tasks/") for file in workspace.fleet.files.values()) == 16
    assert ingest.has_more
    assert len(fleet.agents()) == 40
    assert len(fleet.list("tasks")) == 40


def test_tasks_that_were_there_first_are_no_news_in_any_batch(fleet):
    for number in range(40):
        fleet.task(number)
    assert fleet.events("task") == []
    fleet.task(40)
    assert len(fleet.events("task")) == 1


def test_lines_count_once_when_another_reader_commits_them_first(fleet, open_workspace):
    fleet.checkin("a", risk=0.1)
    workspace, read_inbox = open_workspace(), mailboxes.read_inbox

    def read_and_be_overtaken(*arguments):
        batch = read_inbox(*arguments)
        patched.side_effect = read_inbox
        fleet.status()
        fleet.checkin("a", risk=0.2)
        return batch

    with patch.object(mailboxes, "read_inbox", side_effect=read_and_be_overtaken) as patched:
        Ingest(workspace).everything()
    assert [sample.risk for sample in history(workspace.store, Sample, None)] == [0.1, 0.2]


def test_a_batch_whose_commit_failed_is_taken_again(fleet, open_workspace):
    fleet.checkin("a", risk=0.1)
    workspace = open_workspace()
    ingest = Ingest(workspace, is_monitor=True)
    failing = patch.object(workspace.store.database, "commit", side_effect=DatabaseAwayError("disk full"))
    with failing, pytest.raises(DatabaseAwayError):
        ingest.changes(None)
    ingest.changes(())
    assert [sample.risk for sample in history(workspace.store, Sample, None)] == [0.1]


def test_nothing_is_read_or_diagnosed_under_the_lock(fleet, open_workspace):
    fleet.mail("a", {"type": "progress", "error": MISSING_KEY})
    fleet.crash_history("coder-1", [at(1), at(2)], suspended=True)
    fleet.write(".agent-logs/coder-1.log", MISSING_KEY)
    workspace = open_workspace()
    slow = ("console.diagnosis.diagnose.diagnose", "store.workspace.read.read", "console.ingest.files.tail")
    mail = ("console.ingest.mailboxes.read_inbox", "console.ingest.mailboxes.rotate_inbox")
    with calls_under_lock(workspace.store, *slow, *mail) as offenders:
        Ingest(workspace, is_monitor=True).everything()
    assert offenders == []
    assert [crash.diagnosis.category for crash in history(workspace.store, Crash, None)] == ["config"] * 2
    assert fleet.agent("a")["diagnosis"]["category"] == "config"


def test_no_agent_is_judged_while_its_check_in_lies_unread(fleet):
    names = [f"a{number}" for number in range(5)]
    for name in names:
        fleet.checkin(name, 0, coherence=0.35, risk=0.65)
    assert fleet.once(1) == []
    for name in names:
        fleet.checkin(name, 5, coherence=0.9, risk=0.1)
    assert fleet.once(6) == []
    assert sorted(decision["agent_id"] for decision in fleet.once(60)) == names
