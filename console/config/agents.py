"""The `[agents.ID]` tables, which mix an agent's own keys with its policy's."""

import os
import re
from pathlib import Path
from typing import Any

from console.config.model import AgentConfig
from console.config.policy import POLICY_KEYS, override_policy
from console.config.values import BadKeyError, Text, allow_only, read, under
from store.files.layout import agent_id_fault
from store.records.policy import Policy

AGENT_KEYS = AgentConfig.key_names() - {"id", "sets_activity_timeout"}


def read_agents(tables: dict[str, Any], root: Path, policy: Policy) -> dict[str, AgentConfig]:
    agents: dict[str, AgentConfig] = {}
    owners: dict[tuple[str | None, str], str] = {}
    for agent_id, table in tables.items():
        if fault := agent_id_fault(agent_id):
            raise BadKeyError(agent_id, f"{fault}; rename it")
        with under(agent_id):
            agent = agents[agent_id] = _read_agent(agent_id, read(dict, table), root, policy)
        if agent.container:
            owner = owners.setdefault((agent.host, agent.container), agent_id)
            if owner != agent_id:
                raise BadKeyError(
                    agent_id, "container", f"is already that of {owner}; give each agent its own"
                )
    return agents


def _read_agent(agent_id: str, table: dict[str, Any], root: Path, policy: Policy) -> AgentConfig:
    for key in table.keys() - AGENT_KEYS - POLICY_KEYS:
        if isinstance(table[key], dict) and not AGENT_KEYS.isdisjoint(table[key]) and not agent_id_fault(key):
            raise BadKeyError(key, f'unknown key; an id with a dot needs quotes: [agents."{agent_id}.{key}"]')
        allow_only([key], AGENT_KEYS | POLICY_KEYS)
    own = {key: value for key, value in table.items() if key in AGENT_KEYS}
    own |= {"id": agent_id, "cwd": root, "policy": _read_policy(table, policy)}
    own["sets_activity_timeout"] = "activity_timeout" in (*table, *table.get("policy", ()))
    if "cwd" in table:
        with under("cwd"):
            own["cwd"] = root / os.path.expanduser(read(Text, table["cwd"]))
    agent = AgentConfig.model_validate(own)
    if agent.container:
        _check_container(agent.container, table)
    return agent


def _read_policy(table: dict[str, Any], base: Policy) -> Policy | None:
    """The merged policy, if the table overrides any of it, directly or in its own `policy`."""
    direct = {key: value for key, value in table.items() if key in POLICY_KEYS}
    policy = override_policy(base, direct) if direct else None
    if table.get("policy", {}) != {}:
        with under("policy"):
            policy = override_policy(policy or base, table["policy"])
            if twice := direct.keys() & table["policy"].keys():
                raise BadKeyError(min(twice), "is also set in the agent's own table; keep one of the two")
    return policy


def _check_container(container: str, table: dict[str, Any]) -> None:
    if "command" in table:
        raise BadKeyError("container", "an agent has a command or a container, not both; remove one")
    if not re.fullmatch(r"[a-zA-Z0-9][a-zA-Z0-9_.-]*", container):
        raise BadKeyError("container", "must be a container's name or id as `docker ps -a` shows it")
    if "review_command" not in table and "resume_command" not in table:
        for key in ("cwd", "env", "user"):
            if key in table:
                raise BadKeyError(key, "has no effect on a container; set it when you create the container")
