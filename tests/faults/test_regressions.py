"""Each fault at the very moment that makes it matter, which a storm meets only by luck."""

import os
import shutil
import signal
import sys
from contextlib import closing
from unittest.mock import patch

import pytest

from console.effects.workers import Workers
from console.ingest.ingest import Ingest
from console.monitor.upkeep.housekeeping import keep_reserve
from console.monitor.upkeep.leftovers import clear_leftovers
from console.notify.announcer import Announcer
from console.notify.outbox import Outbox
from console.workspace.options import Options
from console.workspace.workspace import Workspace
from store.db.queries import history
from store.errors import DatabaseAwayError
from store.records.history import Crash, Sample
from store.records.outbox import Notice
from tests.support.feishu import LoopbackServer
from tests.support.waiting import wait_for

_SLEEPER = '[agents.worker]\ncommand = "sleep 600"\n'


@pytest.fixture
def workspace(fleet):
    with closing(Workspace(Options(fleet.root))) as workspace:
        yield workspace


def test_the_next_monitor_clears_what_a_kill_left_and_keeps_what_is_in_use(fleet):
    fleet.configure(_SLEEPER)
    fleet.ok("monitor", "--once")
    state = fleet.root / ".agent-console"
    (in_use,) = (state / "runs").iterdir()
    names = ("runs/ended.run", "runs/ended.stop", "runs/other.container", "locks/job-done", ".draft-1.tmp")
    left = [state / name for name in (*names, "mailboxes/worker/.directive.json.0a1b")]
    for path in left:
        path.touch()
        os.utime(path, (0, 0))
    (being_written := state / ".draft-2.tmp").touch()
    fleet.ok("monitor", "--once")
    assert [path for path in left if path.exists()] == []
    assert in_use.exists() and being_written.exists()


def test_a_living_run_keeps_its_file_even_under_the_wrong_database(fleet, tmp_path):
    fleet.configure(_SLEEPER)
    fleet.ok("monitor", "--once")
    with closing(Workspace(Options(fleet.root, str(tmp_path / "other.db")))) as stranger:
        clear_leftovers(stranger)
    assert len(list(fleet.root.glob(".agent-console/runs/*.run"))) == 1


@pytest.mark.parametrize("verb", ["restart", "stop"])
def test_a_crash_that_no_monitor_saw_is_recorded_though_a_request_came_after_it(fleet, workspace, verb):
    fleet.configure(_SLEEPER)
    fleet.ok("monitor", "--once")
    (agent,) = (process for process in fleet.processes() if process.name() != "sh")
    (journal,) = fleet.root.glob(".agent-console/runs/*.run")
    agent.send_signal(signal.SIGKILL)
    wait_for(lambda: "status 137" in journal.read_text())
    fleet.run(verb, "worker", "--no-wait")
    fleet.ok("monitor", "--once")
    crashes = history(workspace.store, Crash, None)
    assert [(crash.status, crash.counted) for crash in crashes] == [("killed by SIGKILL", False)]
    workspace.store.refresh()
    assert (workspace.fleet.agents["worker"].runs.current is None) == (verb == "stop")


def test_a_mailbox_that_is_away_for_a_moment_is_not_read_again(fleet, workspace, tmp_path):
    ingest, mailbox = Ingest(workspace), fleet.root / ".agent-console/mailboxes/worker"
    fleet.checkin("worker", coherence=0.7)
    ingest.everything()
    mailbox.rename(tmp_path / "away")
    ingest.changes([".agent-console/mailboxes/worker/inbox.jsonl"])
    shutil.copytree(tmp_path / "away", mailbox)
    fleet.checkin("worker", coherence=0.8)
    ingest.everything()
    assert [sample.coherence for sample in history(workspace.store, Sample, None)] == [0.7, 0.8]


def test_a_notice_is_not_sent_again_because_recording_it_failed(fleet, workspace):
    with LoopbackServer() as webhook:
        fleet.configure(f'[[notify]]\nkind = "webhook"\nurl = "{webhook.url}"\n')
        config, workers, store = workspace.read_config(), Workers(lambda: None), workspace.store
        outbox = Outbox(workspace, Announcer(lambda: config), workers)
        with store.write() as tx:
            outbox.configure(tx, config)
            tx.put(Notice("n1", config.channels[0].name, "host", "A title", (), tx.now, tx.now))
        with patch.object(store.database, "commit", side_effect=DatabaseAwayError("the disk is full")):
            outbox.send_due(at_once=False)
            wait_for(lambda: not workers.count())
        assert workspace.fleet.notices
        outbox.send_due(at_once=False)
        wait_for(lambda: not workers.count())
        assert (len(webhook.requests), workspace.fleet.notices) == (1, {})


@pytest.mark.skipif(sys.platform != "linux", reason="other systems may not count allocated blocks so")
def test_a_reserve_whose_making_was_cut_short_is_made_again(fleet):
    reserve = fleet.write(".agent-console/reserve", "")
    keep_reserve(fleet.root)
    assert reserve.stat().st_blocks * 512 >= 8 * 1024 * 1024
