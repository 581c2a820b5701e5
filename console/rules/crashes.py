"""What follows when a supervised agent's run ends."""

import signal
from dataclasses import replace
from datetime import datetime, timedelta

from store.records.agents import Agent, Restraint
from store.records.diagnosis import Diagnosis, Exit
from store.records.policy import Policy
from store.records.vocabulary import Reason, Restart

_LONGEST_BACKOFF = 60
_FIRST_WAIT, _LONGEST_WAIT = timedelta(seconds=30), timedelta(minutes=15)
_BETWEEN_SHORT_RUNS = timedelta(seconds=1)


def spell_exit(status: Exit) -> str:
    if status.out_of_memory and status.code != 0:
        return "out of memory"
    if status.signal is not None:
        known = status.signal in signal.Signals._value2member_map_
        return f"killed by {signal.Signals(status.signal).name if known else f'signal {status.signal}'}"
    return "exit status unknown" if status.code is None else f"exit {status.code}"


def backoff(crashes: int) -> timedelta:
    """0, 1, 2, 4... seconds, at most a minute."""
    return timedelta(seconds=0 if crashes < 2 else min(_LONGEST_BACKOFF, 2 ** min(crashes - 2, 6)))


def after_crash(agent: Agent, at: datetime, status: str, diagnosis: Diagnosis, policy: Policy) -> Agent:
    """Counted in the sliding window, then restarted or suspended."""
    window = (*(time for time in agent.crash_times if at - time <= policy.crash_window), at)
    restarts = agent.setup is not None and agent.setup.restart is not Restart.NEVER
    crashed = replace(
        _interrupted(agent, status, diagnosis),
        crashed_at=at,
        crash_times=window,
        crashes=agent.crashes + 1,
        start_at=at + backoff(len(window)) if restarts else None,
        provider_waited=_waited(agent, at, policy),
    )
    return suspended(crashed, Reason.CRASH_LOOP, at) if len(window) >= policy.crash_limit else crashed


def after_provider_limit(
    agent: Agent, at: datetime, status: str, diagnosis: Diagnosis, reset: datetime | None, policy: Policy
) -> Agent | None:
    """Paused and not counted; or None, once it has waited as long as the policy allows."""
    waited = _waited(agent, at, policy) or timedelta(0)
    if waited >= policy.provider_wait_limit or (agent.setup and agent.setup.restart is Restart.NEVER):
        return None
    wait = reset - at if reset and reset > at else min(waited + _FIRST_WAIT, _LONGEST_WAIT)
    wait = min(wait, policy.provider_wait_limit - waited)
    return replace(
        _interrupted(agent, status, diagnosis),
        pause=Restraint(Reason.PROVIDER_LIMIT, at, at + wait),
        provider_waited=waited + wait,
        crashed_at=None,
        start_at=at + wait,
    )


def after_clean_exit(agent: Agent, at: datetime, policy: Policy) -> Agent:
    finished = replace(agent, run=None, crashed_at=None, provider_waited=None, last_exit="exit 0")
    if agent.setup is None or agent.setup.restart is not Restart.ALWAYS:
        return replace(finished, stopped_at=at, start_at=None)
    is_short = _lived(agent, at) < min(policy.stable_after, _BETWEEN_SHORT_RUNS)
    return replace(finished, start_at=at + _BETWEEN_SHORT_RUNS if is_short else at)


def suspended(agent: Agent, reason: Reason, at: datetime) -> Agent:
    return replace(
        stopping(agent),
        suspension=Restraint(reason, at),
        start_at=None,
        pause=None,
        resume=None,
        probation=None,
    )


def stopping(agent: Agent) -> Agent:
    """Its run, if it has one, is to be ended. That end is no crash."""
    return replace(agent, run=replace(agent.run, stopping=True)) if agent.run else agent


def _interrupted(agent: Agent, status: str, diagnosis: Diagnosis) -> Agent:
    setback = f"died again after its resume ({status})" if agent.resume else agent.setback
    return replace(agent, run=None, last_exit=status, diagnosis=diagnosis, resume=None, setback=setback)


def _lived(agent: Agent, until: datetime) -> timedelta:
    return until - agent.run.started_at if agent.run and agent.run.started_at else timedelta(0)


def _waited(agent: Agent, at: datetime, policy: Policy) -> timedelta | None:
    """A long run shows that the provider came back, so the next outage starts afresh."""
    return None if _lived(agent, at) > policy.crash_window else agent.provider_waited
