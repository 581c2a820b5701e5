"""Exits with 0 that are no good news: a loop of instant runs, or a launcher that left a daemon."""

from dataclasses import replace
from datetime import datetime

from console.rules.runs import lived
from store.records.agents import Agent
from store.records.diagnosis import Diagnosis
from store.records.policy import Policy
from store.records.vocabulary import Category, Reason


def early_exit_trouble(agent: Agent, now: datetime, policy: Policy) -> Reason | None:
    """It lasts until a run stays up, or an operator starts or stops the agent."""
    early = agent.runs.early_exits
    if early is None or (agent.runs.current and lived(agent, now) >= policy.stable_after):
        return None
    if early.daemon:
        return Reason.DAEMON
    return Reason.RESTART_LOOP if early.count >= max(policy.crash_limit, 2) else None


def explain_early_exits(agent: Agent) -> Diagnosis | None:
    early = agent.runs.early_exits
    if early is None:
        return None
    if early.daemon:
        cause = "it put a daemon in the background and exited; the daemon was ended"
        fix = "Keep its command in the foreground: drop `&`, `nohup` or --daemon, or `exec` the program"
        respawning = 'If it restarts itself that way, set restart = "always"'
        return Diagnosis(Category.CONFIG, cause, early.daemon, (fix, respawning))
    fixes = (
        "Read its log: a command that has nothing to do, or prints only its usage, exits with 0",
        'If short runs are meant, set restart_delay = "30s" or a schedule',
    )
    return Diagnosis(Category.CONFIG, f"it exited at once with 0, {early.count} times running", None, fixes)


def with_early_exits_noticed(agent: Agent) -> Agent:
    assert agent.runs.early_exits is not None
    noticed = replace(agent.runs.early_exits, noticed=True)
    return replace(agent, runs=replace(agent.runs, early_exits=noticed))
