from dataclasses import replace
from datetime import timedelta

import pytest

from console.rules.good_runs import after_run, last_good_run
from console.rules.runs import RunEnd
from store.records.policy import Policy
from store.records.snapshots import PastRun, RunRecord, RunSnapshot

CLEAN, CRASH, STOP = RunEnd.CLEAN, RunEnd.CRASH, RunEnd.REQUESTED


@pytest.mark.parametrize(
    ("runs", "good"),
    [
        pytest.param([(CRASH, 1)] * 3, None, id="it never worked"),
        pytest.param([(CRASH, 40)] * 3, None, id="it always dies slowly"),
        pytest.param([(CRASH, 40)], 0, id="a first crash has its own start"),
        pytest.param([(CLEAN, 1), (CRASH, 1)], 0, id="a short job"),
        pytest.param([(STOP, 60), (CRASH, 40)], 0, id="a slow death after a deploy"),
        pytest.param([(STOP, 60), (CRASH, 30), (CRASH, 100), (CRASH, 20)], 0, id="slow deaths"),
        pytest.param([(STOP, 60), (STOP, 1), (CRASH, 1)], 0, id="stopped before it proved itself"),
        pytest.param(
            [(STOP, 60), (CRASH, 20), (CRASH, 1), (CRASH, 1)], 1, id="it stayed up, unlike the next"
        ),
        pytest.param([(STOP, 60), (CRASH, 1200), (CRASH, 30)], 1, id="it far outlived the next"),
        pytest.param([(STOP, 60), (CRASH, 7200)], 1, id="it outlived the crash window"),
    ],
)
def test_the_last_good_run(runs, good):
    record = RunRecord("salt")
    for number, (ending, seconds) in enumerate(runs):
        record = replace(record, current=PastRun(str(number), RunSnapshot({})))
        record = after_run(record, ending, timedelta(seconds=seconds), Policy())
    found = last_good_run(record, sum(ending is CRASH for ending, _ in runs))
    assert (found and int(found.id)) == good
