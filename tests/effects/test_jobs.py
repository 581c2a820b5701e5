from contextlib import closing
from unittest.mock import patch

import pytest

from console.effects.jobs import JobRunner
from console.ingest.ingest import Ingest
from console.workspace.options import Options
from console.workspace.workspace import Workspace
from store.errors import DatabaseAwayError
from store.records.cases import Incident
from store.records.diagnosis import Diagnosis
from store.records.outbox import Job, JobKind
from store.records.vocabulary import Category, Reason
from store.workspace import lookup


@pytest.fixture
def workspace(fleet):
    """It has read 30 finished tasks, and holds a job to write an incident's task."""
    for number in range(1, 31):
        fleet.task(number, "done")
    with closing(Workspace(Options(fleet.root))) as workspace:
        Ingest(workspace).everything()
        with workspace.store.write() as tx:
            diagnosis = Diagnosis(Category.CODE, "a bug")
            tx.put(Incident("INC-1", "a", tx.host, Reason.CRASH_LOOP, tx.now, diagnosis, 3))
            tx.put(Job("j1", tx.host, JobKind.WRITE_TASK, "INC-1", "monitor", tx.now, tx.now))
        yield workspace


def test_writing_a_blocked_task_opens_only_the_tasks_that_are_not_known(fleet, workspace):
    unknown = fleet.task(31, "done")
    with patch.object(lookup, "open_regular", wraps=lookup.open_regular) as opened:
        JobRunner(workspace).run("j1")
    assert [call.args[0] for call in opened.call_args_list] == [str(unknown)]
    assert workspace.fleet.incidents["INC-1"].task == "tasks/blocked/TASK-032.md"


@pytest.mark.parametrize("is_read_between", [False, True])
def test_a_task_is_written_once_though_it_moved_and_the_last_task_was_deleted(
    fleet, workspace, is_read_between
):
    done, runner = fleet.root / "tasks/done", JobRunner(workspace)
    (done / "TASK-030.md").unlink()
    failing = patch.object(workspace.store.database, "commit", side_effect=DatabaseAwayError("disk full"))
    with failing, pytest.raises(DatabaseAwayError):
        runner.run("j1")
    (written,) = fleet.root.glob("tasks/blocked/*")
    written.rename(done / written.name)
    if is_read_between:
        Ingest(workspace).everything()
    runner.run("j1")
    assert list(fleet.root.glob("tasks/blocked/*")) == []
    assert workspace.fleet.incidents["INC-1"].task == f"tasks/done/{written.name}"
