"""Which of an agent's runs a crash is compared with."""

from dataclasses import replace
from datetime import timedelta

from console.rules.runs import RunEnd
from store.records.policy import Policy
from store.records.snapshots import PastRun, RunRecord

_MUCH_LONGER = 10


def after_run(record: RunRecord, ending: RunEnd, length: timedelta, policy: Policy) -> RunRecord:
    """Staying up is not enough for a run that crashed: a broken agent may take a minute to die each time."""
    run = record.current and replace(record.current, length=length)
    stayed_up = length >= policy.stable_after
    has_crashed = ending in (RunEnd.CRASH, RunEnd.DIED_BEFORE_REQUEST, RunEnd.NOT_STARTED)
    if run and (ending is RunEnd.CLEAN or length > policy.crash_window or (stayed_up and not has_crashed)):
        return RunRecord(record.salt, good=run)
    good, doubtful = record.good, record.doubtful
    if doubtful and (not stayed_up or doubtful.length >= length * _MUCH_LONGER):
        good = doubtful
    return RunRecord(record.salt, good=good, doubtful=run if stayed_up else None)


def ended_well(ending: RunEnd, length: timedelta, policy: Policy) -> bool:
    """Whether nothing that the run printed can have ended it."""
    return ending is RunEnd.CLEAN or (ending is RunEnd.REQUESTED and length >= policy.stable_after)


def last_good_run(record: RunRecord, recent_crashes: int) -> PastRun | None:
    """For want of a better one, a first crash is compared with the start of its own run."""
    return record.good or (record.doubtful if recent_crashes <= 1 else None)
