"""The `[agents.ID]` tables."""

import os
import re
from pathlib import Path

from console.config.model import AgentConfig
from console.config.policy_table import POLICY_KEYS, override_policy
from console.config.table import ConfigTable
from console.config.variables import reference_fault
from store.files.layout import agent_id_fault
from store.records.policy import Policy
from store.records.vocabulary import Restart

AGENT_KEYS = frozenset(
    {
        "command",
        "container",
        "role",
        "tags",
        "restart",
        "cwd",
        "env",
        "user",
        "host",
        "review_command",
        "resume_command",
        "policy",
    }
)
_ALLOWED = AGENT_KEYS | POLICY_KEYS
_OUR_VARIABLES = ("AGENT_CONSOLE_AGENT", "AGENT_CONSOLE_MAILBOX")


def read_agents(tables: ConfigTable, root: Path, policy: Policy) -> dict[str, AgentConfig]:
    agents: dict[str, AgentConfig] = {}
    owners: dict[tuple[str | None, str], str] = {}
    for agent_id in tables.values:
        if fault := agent_id_fault(agent_id):
            raise tables.error(agent_id, f"{fault}; rename it")
        table = tables.table(agent_id)
        agent = agents[agent_id] = _read_agent(agent_id, table, root, policy)
        if agent.container:
            owner = owners.setdefault((agent.host, agent.container), agent_id)
            if owner != agent_id:
                raise table.error("container", f"is already that of {owner}; give each agent its own")
    return agents


def _read_agent(agent_id: str, table: ConfigTable, root: Path, policy: Policy) -> AgentConfig:
    _check_keys(agent_id, table)
    own_policy, overridden = _read_policy(table, policy)
    cwd = table.text("cwd")
    return AgentConfig(
        id=agent_id,
        command=table.command("command"),
        container=_read_container(table),
        role=table.name("role"),
        tags=table.names("tags"),
        restart=table.choice("restart", Restart) or Restart.ON_FAILURE,
        cwd=root / os.path.expanduser(cwd) if cwd else root,
        env=_read_env(table.table("env")) if "env" in table.values else {},
        user=table.name("user"),
        host=table.name("host"),
        review_command=table.command("review_command"),
        resume_command=table.command("resume_command"),
        policy=own_policy,
        sets_activity_timeout="activity_timeout" in overridden,
    )


def _check_keys(agent_id: str, table: ConfigTable) -> None:
    for key in table.values.keys() - _ALLOWED:
        inner = table.values[key]
        if isinstance(inner, dict) and not AGENT_KEYS.isdisjoint(inner) and not agent_id_fault(key):
            raise table.error(key, f'unknown key; an id with a dot needs quotes: [agents."{agent_id}.{key}"]')
    table.allow_only(_ALLOWED)


def _read_policy(table: ConfigTable, base: Policy) -> tuple[Policy | None, frozenset[str]]:
    overridden = POLICY_KEYS.intersection(table.values)
    policy = override_policy(base, table) if overridden else None
    if "policy" in table.values:
        inner = table.table("policy")
        inner.allow_only(POLICY_KEYS)
        if twice := overridden.intersection(inner.values):
            raise inner.error(min(twice), "is also set in the agent's own table; keep one of the two")
        if inner.values:
            policy = override_policy(policy or base, inner)
        overridden = overridden.union(inner.values)
    return policy, overridden


def _read_container(table: ConfigTable) -> str | None:
    container = table.name("container")
    if container is None:
        return None
    if "command" in table.values:
        raise table.error("container", "an agent has a command or a container, not both; remove one")
    if not re.fullmatch(r"[a-zA-Z0-9][a-zA-Z0-9_.-]*", container):
        raise table.error("container", "must be a container's name or id as `docker ps -a` shows it")
    if "review_command" not in table.values and "resume_command" not in table.values:
        for key in ("cwd", "env", "user"):
            if key in table.values:
                raise table.error(key, "has no effect on a container; set it when you create the container")
    return container


def _read_env(table: ConfigTable) -> dict[str, str]:
    env = {}
    for name in table.values:
        if not name or "=" in name or not name.isprintable():
            raise table.error(name, "cannot name an environment variable; rename it")
        if name in _OUR_VARIABLES:
            raise table.error(name, "is set by the monitor; remove it")
        env[name] = table.text(name, may_be_empty=True) or ""
        if fault := reference_fault(env[name]):
            raise table.error(name, fault)
    return env
