"""When a scheduled agent runs next."""

from dataclasses import replace
from datetime import UTC, datetime, tzinfo

from store.records.agents import Agent

_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


def next_slot(schedule: str, after: datetime, zone: tzinfo) -> datetime:
    """The first time after `after` that the cron text names. Raises ValueError if it names none."""
    from cronsim import CronSim, CronSimError

    try:
        slots = CronSim(_SHORTHANDS.get(schedule.lower(), schedule), after.astimezone(zone))
        return next(slot for slot in (each.astimezone(UTC) for each in slots) if slot > after)
    except CronSimError as error:
        raise ValueError(str(error).lower()) from None
    except StopIteration:
        raise ValueError("no such day ever comes") from None


def awaits_slot(agent: Agent) -> bool:
    """Whether it is between runs with none due. Slots that pass during a run or a restraint are skipped."""
    runs = agent.runs
    return _is_scheduled(agent) and not (
        runs.current or runs.start_at or runs.stopped_at or agent.restraints.active
    )


def with_next_slot(agent: Agent, now: datetime, zone: tzinfo) -> Agent:
    assert agent.setup is not None and agent.setup.schedule is not None
    return replace(agent, runs=replace(agent.runs, start_at=next_slot(agent.setup.schedule, now, zone)))


def waits_for_slot(agent: Agent) -> bool:
    """Whether its next run is the schedule's, and not a retry or a resume."""
    is_retried = agent.crashes.down_since or agent.recovery.resume or agent.restraints.active
    return _is_scheduled(agent) and not (agent.runs.current or agent.runs.stopped_at or is_retried)


def _is_scheduled(agent: Agent) -> bool:
    return agent.setup is not None and agent.setup.schedule is not None
