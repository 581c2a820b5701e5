import fcntl
import os
from contextlib import closing

import pytest

from console.effects.directives import Directives
from console.workspace.options import Options
from console.workspace.workspace import Workspace
from store.mailbox.folder import Folder


def test_a_holder_of_the_old_lock_blocks_no_hold(fleet):
    fleet.checkin("a", 0, coherence=0.35, risk=0.65)
    with fleet.write(".agent-console/locks/directives", "").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        fleet.once(6)
    assert fleet.directive("a")["action"] == "hold"


@pytest.mark.parametrize("stalls_before", ["read", "replace", "rename"])
def test_a_writer_that_stalled_never_puts_its_older_directive_in_place(fleet, monkeypatch, stalls_before):
    fleet.checkin("a", 0, coherence=0.35, risk=0.65)
    fleet.once(1)
    mailbox = fleet.root / ".agent-console/mailboxes/a"
    (mailbox / "directive.json").unlink()
    step, in_place = getattr(Folder, stalls_before), []

    def stall_then_go_on(*arguments):
        monkeypatch.setattr(Folder, stalls_before, step)
        fleet.once(6)
        try:
            return step(*arguments)
        finally:
            in_place.append(fleet.directive("a")["action"])

    monkeypatch.setattr(Folder, stalls_before, stall_then_go_on)
    with closing(Workspace(Options(fleet.root))) as workspace:
        Directives(workspace, all_agents=True).sync()
    assert in_place == ["hold"]
    assert fleet.directive("a")["action"] == "hold"
    assert sorted(os.listdir(mailbox)) == ["directive.json", "inbox.jsonl"]
