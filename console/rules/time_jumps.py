"""Moving the marks from which timeouts are counted, after the machine slept or its clock was set."""

from dataclasses import replace
from datetime import datetime, timedelta

from console.rules.schedule import waits_for_slot
from store.records.agents import Agent


def shifted(agent: Agent, jump: timedelta, now: datetime) -> Agent:
    def past(at: datetime | None) -> datetime | None:
        return at and min(at + jump, now)

    resume = agent.recovery.resume
    agent = replace(
        agent,
        life=replace(agent.life, quiet_since=past(agent.life.quiet_since)),
        recovery=replace(agent.recovery, resume=resume and replace(resume, at=min(resume.at + jump, now))),
    )
    if jump > timedelta(0):
        return agent  # waits for a provider or a restart did pass, asleep or not
    runs, crashes, pause = agent.runs, agent.crashes, agent.restraints.pause
    run = runs.current and replace(runs.current, started_at=past(runs.current.started_at))
    start_at = None if waits_for_slot(agent) else runs.start_at and runs.start_at + jump
    pause = pause and replace(pause, until=pause.until and pause.until + jump)
    return replace(
        agent,
        life=replace(agent.life, last_at=past(agent.life.last_at)),
        crashes=replace(
            crashes, down_since=past(crashes.down_since), times=tuple(at + jump for at in crashes.times)
        ),
        runs=replace(runs, current=run, start_at=start_at),
        restraints=replace(agent.restraints, pause=pause),
    )
