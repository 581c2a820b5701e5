"""What follows when a supervised agent crashes."""

import signal
from dataclasses import replace
from datetime import datetime, timedelta

from console.owners.registry import owner_of
from console.rules.backoff import backoff
from console.rules.restraints import suspended
from console.rules.resuming import died_again
from console.rules.runs import lived
from store.records.agents import Agent, Crashes, Restraint, Runs
from store.records.diagnosis import Diagnosis, Exit
from store.records.policy import Policy
from store.records.vocabulary import Category, Reason, Restart

NOT_STARTED = "did not start"
_LONGEST_DELAY = timedelta(minutes=1)
_FIRST_WAIT, _LONGEST_WAIT = timedelta(seconds=30), timedelta(minutes=15)


def spell_exit(status: Exit) -> str:
    if status.out_of_memory and status.code != 0:
        return "out of memory"
    if status.signal is not None:
        names = {int(known): known.name for known in signal.Signals}
        return f"killed by {names.get(status.signal, f'signal {status.signal}')}"
    return "exit status unknown" if status.code is None else f"exit {status.code}"


def restart_delay(crashes: int) -> timedelta:
    """0, 1, 2, 4... seconds, at most a minute."""
    return backoff(crashes - 2, _LONGEST_DELAY) if crashes > 1 else timedelta(0)


def after_crash(
    agent: Agent, at: datetime, status: str, diagnosis: Diagnosis, policy: Policy, started: bool = True
) -> Agent:
    """Counted in the window, then restarted or suspended. A config that cannot start is not retried."""
    window = (*(time for time in agent.crashes.times if at - time <= policy.crash_window), at)
    restarts = agent.setup is not None and agent.setup.restart is not Restart.NEVER
    crashed = replace(
        died_again(agent, f"died again after its resume ({status})"),
        runs=Runs(start_at=at + restart_delay(len(window)) if restarts else None, last_exit=status),
        crashes=Crashes(at, window, agent.crashes.count + 1, diagnosis, _waited(agent, at, policy)),
    )
    is_hopeless = not started and diagnosis.as_found.category is Category.CONFIG
    if is_hopeless or len(window) >= policy.crash_limit:
        return suspended(crashed, Reason.CRASH_LOOP, at, diagnosis)
    return crashed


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
        died_again(agent, f"died again after its resume ({status})"),
        runs=Runs(start_at=at + wait, last_exit=status),
        crashes=replace(agent.crashes, down_since=None, diagnosis=diagnosis, provider_waited=waited + wait),
        restraints=replace(agent.restraints, pause=Restraint(Reason.PROVIDER_LIMIT, at, at + wait)),
    )


def awaits_comparison(agent: Agent) -> bool:
    """Whether its run has failed, and its monitor has yet to say what changed since a good one."""
    diagnosis, pause = agent.crashes.diagnosis, agent.restraints.pause
    is_down = agent.crashes.down_since or (pause and pause.reason is Reason.PROVIDER_LIMIT)
    return bool(is_down and diagnosis and not diagnosis.changes) and owner_of(agent).starts_runs


def with_changes(agent: Agent, changes: tuple[str, ...]) -> Agent:
    assert agent.crashes.diagnosis is not None
    diagnosis = replace(agent.crashes.diagnosis, changes=changes)
    return replace(agent, crashes=replace(agent.crashes, diagnosis=diagnosis))


def _waited(agent: Agent, at: datetime, policy: Policy) -> timedelta | None:
    """A long run shows that the provider came back, so the next outage starts afresh."""
    return None if lived(agent, at) > policy.crash_window else agent.crashes.provider_waited
