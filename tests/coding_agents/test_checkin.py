import json
from datetime import UTC, datetime

import pytest

from store.mailbox.directive import make_mailbox
from store.records.reports import Checkin
from tests.coding_agents.driver import REVIEW, console, direct, mailboxes, reports


def test_a_first_checkin_makes_the_mailbox_and_no_database(tmp_path):
    flags = "--agent a --coherence 0.8 --risk=0 --no-void --state idle --tag x --tag 中文 --reviewer"
    done = console(tmp_path, "--now", "2026-01-01T08:00+08:00", "checkin", *flags.split())
    assert (done.returncode, done.stdout) == (0, "a: proceed\n")
    at = datetime(2026, 1, 1, tzinfo=UTC)
    assert reports(mailboxes(tmp_path)[0]) == [Checkin(at, 0.8, 0, False, "idle", ("x", "中文"), True)]
    assert {path.name for path in (tmp_path / ".agent-console").iterdir()} == {".gitignore", "mailboxes"}


def test_a_held_agent_is_told_so(tmp_path):
    folder = make_mailbox(tmp_path, "a")
    direct(folder, "hold", reason="budget", review={**REVIEW, "brief": "\x1b[2JYou looped."})
    done = console(tmp_path / "unseen", "checkin", AGENT_CONSOLE_MAILBOX=str(folder))
    assert (done.returncode, done.stdout) == (
        3,
        "a: hold (budget)\nReview REV-1 awaits your thesis.\nYou looped.\n",
    )
    done = console(tmp_path, "checkin", "--json", AGENT_CONSOLE_AGENT="a")
    assert done.returncode == 3
    assert json.loads(done.stdout)["action"] == "hold"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--agent a --risk nan", "number from 0 to 1"),
        ("--agent a --coherence -1", "number from 0 to 1"),
        ("--agent a --state busy", "working, idle, waiting"),
        ("--agent a --risk", "needs a value"),
        ("--agent a --void=1", "does not take"),
        ("--agent ../x", "cannot name an agent"),
        ("--risk 0.1", "no agent is named"),
    ],
)
def test_a_wrong_checkin_writes_nothing(tmp_path, flags, cause):
    done = console(tmp_path, "checkin", *flags.split())
    assert done.returncode == 2
    assert cause in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_an_agent_speaks_only_for_itself(tmp_path):
    done = console(tmp_path, "checkin", "--agent", "b", AGENT_CONSOLE_AGENT="a")
    assert done.returncode == 1
    assert "cannot speak for" in done.stderr
    assert mailboxes(tmp_path) == []


def test_a_missing_mailbox_is_an_error_of_two_lines(tmp_path):
    done = console(tmp_path, "checkin", AGENT_CONSOLE_MAILBOX=str(tmp_path / "gone"))
    assert done.returncode == 1
    assert len(done.stderr.splitlines()) == 2
    assert "gone" in done.stderr
