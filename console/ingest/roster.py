"""Puts a config in force: the host's policy, and the agents that it lists."""

from __future__ import annotations

import shlex
import socket
from dataclasses import replace
from typing import TYPE_CHECKING

from console.ingest.postings import reprice
from console.rules.roster import configured, unconfigured
from console.runners.registry import runner_type
from console.transitions.recovery import retire
from store.db.fleet import Fleet
from store.db.transaction import Transaction
from store.records.agents import Agent, RunnerSpec, Setup
from store.records.hosts import Host
from store.text import clean, one_line

if TYPE_CHECKING:
    from console.config.model import AgentConfig, Config

_REMOVED = "removed from the config"
_LONGEST_COMMAND = 1000


def apply_config(tx: Transaction, config: Config, signature: str, actor: str, by_monitor: bool) -> None:
    """Only a monitor drops an agent that runs or is in trouble: the file may be missing for a moment."""
    host = tx.fleet.hosts.get(tx.host) or Host(tx.host)
    tx.put(
        replace(
            host,
            policy=config.policy,
            language=config.language,
            resume_command=config.resume_command,
            notifies=bool(config.channels),
            config_signature=signature,
            selection_problems=None if by_monitor else host.selection_problems,
            discovers=config.discover,
            prices=tuple((model, table.price) for model, table in config.prices.items()),
            fleet_budget=config.budget.daily if config.budget else None,
        )
    )
    if (host.prices or ()) != tx.fleet.hosts[tx.host].prices:
        reprice(tx)
    here = names_of_host(tx.fleet, tx.host)
    config = with_known_members(config, tx.fleet, tx.host)
    for entry in config.agents.values():
        enrol(tx, entry, tx.host if entry.host in here else entry.host or tx.host)
    for agent in list(tx.fleet.agents.values()):
        listed = config.agents.get(agent.id)
        if agent.setup is None:
            continue
        if agent.host == tx.host and (listed is None or listed.host not in here):
            if by_monitor or not (agent.runs.current or agent.restraints.suspension or agent.restraints.hold):
                drop(tx, agent, actor)
        elif listed is None and agent.host not in tx.fleet.hosts:
            drop(tx, agent, actor)


def with_known_members(config: Config, fleet: Fleet, host: str) -> Config:
    """With entries for the agents that its selections have found on this host."""
    from console.config.selections import with_members

    ours = (agent for agent in fleet.agents.values() if agent.host == host)
    return with_members(config, ours, names_of_host(fleet, host))


def names_of_host(fleet: Fleet, host: str) -> tuple[str | None, ...]:
    """The values of `host` that put an agent on this one."""
    return (None, host, socket.gethostname()) if fleet.hosts.keys() <= {host} else (None, host)


def enrol(tx: Transaction, entry: AgentConfig, host: str) -> None:
    known = tx.fleet.agents.get(entry.id)
    if known is not None and known.host != tx.host:
        # Its own host speaks for it. It moves here only when the config says so and nothing runs there.
        may_move = entry.host is not None and host == tx.host and known.runs.current is None
        if not may_move and known.host in tx.fleet.hosts:
            return
    elif known is not None and host != tx.host and (known.runs.current or known.setup is None):
        return
    agent = known or Agent(entry.id, host, tx.now)
    tx.put(configured(agent, setup_of(entry), host, entry.role, entry.tags, tx.now))


def drop(tx: Transaction, agent: Agent, actor: str, why: str = _REMOVED) -> None:
    if kept := unconfigured(agent, tx.now):
        tx.put(kept)
    else:
        retire(tx, agent.id, actor, why)


def retire_if_dropped(tx: Transaction, agent_id: str, actor: str) -> None:
    """Call when a run has ended: an agent that left the config stays on the table until then."""
    if tx.fleet.agents[agent_id].setup is None:
        retire(tx, agent_id, actor, _REMOVED)


def setup_of(entry: AgentConfig) -> Setup:
    runner = entry.runner
    return Setup(
        runner_type(runner.kind).digest(runner, entry) if runner else None,
        runner or RunnerSpec(),
        entry.restart,
        bool(entry.review_command),
        entry.resume_command,
        entry.policy,
        entry.sets_activity_timeout,
        schedule=entry.schedule,
        replica_of=entry.replica_of,
        warnings=entry.named_warnings,
        command=_shown_command(entry.command),
        max_memory=entry.max_memory,
        selected_by=entry.selected_by,
    )


def _shown_command(command: tuple[str, ...]) -> str | None:
    """Each word is masked before quoting can hide its shape, and the whole for a flag and its value."""
    return one_line(shlex.join(map(clean, command)), _LONGEST_COMMAND) or None
