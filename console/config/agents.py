"""The `[agents.ID]` tables, which mix an agent's own keys with its runner's and its policy's."""

import json
import os
import re
from pathlib import Path
from typing import Any

from console.coding_agents.continuing import program_in
from console.config.model import AgentConfig
from console.config.other_supervisors import refuse_their_keys
from console.config.policy import POLICY_KEYS, override_policy
from console.config.replicas import replicas_of
from console.config.shell_syntax import command_warning, env_warnings
from console.config.values import BadKeyError, Name, Table, Text, allow_only, read, under
from console.runners.registry import RUNNERS, runner_type
from console.runners.runner_type import RunnerType
from store.files.accounts import closed_folder, other_account
from store.files.layout import agent_id_fault
from store.records.agents import RunnerSpec
from store.records.policy import Policy
from store.sizes import spell_size

_TABLES = {kind: runner_type(kind).table() for kind in RUNNERS}
_WORKED_OUT = {"id", "runner", "sets_activity_timeout", "replica_of", "replica", "warnings", "selected_by"}
_OWN_KEYS = AgentConfig.key_names() - _WORKED_OUT
_RUNNER_KEYS = {key: field for table in _TABLES.values() for key, field in table.model_fields.items()}
_SELECTS = {runner_type(kind).key: kind for kind in RUNNERS}
AGENT_KEYS = _OWN_KEYS.union(_RUNNER_KEYS)
_TABLE_KEYS = AGENT_KEYS | POLICY_KEYS
_RESTART_KEYS = {"restart", "restart_delay", "schedule", "stop_signal", "stop_scope", "stop_timeout"}
_HOME = re.compile(r"(?:~|\$HOME|\$\{HOME\})(?:/+|$)")
_MOST_ENV_FILES = 20
_MOST_WARNINGS = 10


def read_agents(tables: dict[str, Any], root: Path, policy: Policy) -> dict[str, AgentConfig]:
    agents: dict[str, AgentConfig] = {}
    owners: dict[object, str] = {}
    replicated = 0
    for agent_id, table in tables.items():
        if fault := agent_id_fault(agent_id):
            raise BadKeyError(agent_id, f"{fault}; rename it")
        with under(agent_id):
            agent = _read_agent(agent_id, read(dict, table), root, policy)
            if agent.replicas is not None:
                agents.update((each.id, each) for each in replicas_of(agent, tables, replicated))
                replicated += agent.replicas
                continue
            agents[agent_id] = agent
            if agent.runner and not agent.command:
                runner = runner_type(agent.runner.kind)
                owner = owners.setdefault((agent.host, runner.describe(agent.runner)), agent_id)
                if owner != agent_id:
                    raise BadKeyError(runner.key, f"is already that of {owner}; give each agent its own")
    return agents


def _read_agent(agent_id: str, table: dict[str, Any], root: Path, policy: Policy) -> AgentConfig:
    for key in table.keys() - AGENT_KEYS - POLICY_KEYS:
        if isinstance(table[key], dict) and not AGENT_KEYS.isdisjoint(table[key]) and not agent_id_fault(key):
            raise BadKeyError(key, f'unknown key; an id with a dot needs quotes: [agents."{agent_id}.{key}"]')
    refuse_their_keys(table)
    allow_only(table, _TABLE_KEYS)
    own = {key: value for key, value in table.items() if key in _OWN_KEYS}
    own |= {"id": agent_id, "cwd": root, "policy": read_policy(table, policy), "runner": _read_runner(table)}
    own["sets_activity_timeout"] = "activity_timeout" in (*table, *table.get("policy", ()))
    if "schedule" in table and own["runner"] is None:
        raise BadKeyError("schedule", "is only for an agent that the monitor starts; add a command")
    with under("user"):
        user = read(Name, table["user"]) if "user" in table else None
    if "cwd" in table:
        with under("cwd"):
            own["cwd"] = _read_cwd(read(Text, table["cwd"]), root, user)
    if "env_file" in table:
        with under("env_file"):
            own["env_file"] = [_path(name, root, user) for name in _file_names(table["env_file"])]
    agent = AgentConfig.model_validate(own)
    _check_memory_limit(agent)
    if agent.continue_conversation and program_in(agent.command) is None:
        problem = "needs `claude` or `codex` as the command, with no shell around it; remove it"
        raise BadKeyError("continue_conversation", problem)
    keys = [key for key in ("command", "review_command", "resume_command") if key in table]
    of_commands = (command_warning(key, table[key], getattr(agent, key), agent.cwd) for key in keys)
    warnings = (*filter(None, of_commands), *env_warnings(agent.env))[:_MOST_WARNINGS]
    return agent.model_copy(update={"warnings": warnings}) if warnings else agent


def _check_memory_limit(agent: AgentConfig) -> None:
    if agent.max_memory is None:
        return
    if agent.runner is None:
        raise BadKeyError("max_memory", "is only for an agent that the monitor starts; add a command")
    runner = runner_type(agent.runner.kind)
    if not runner.can_limit_memory:
        advice = runner.memory_advice(agent.runner, spell_size(agent.max_memory))
        raise BadKeyError("max_memory", f"cannot be enforced on a {runner.noun}; remove it, and {advice}")


def _file_names(value: object) -> list[str]:
    names = value if isinstance(value, list) else [value]
    if len(names) > _MOST_ENV_FILES or not all(isinstance(name, str) for name in names):
        raise BadKeyError(f'must be a path in quotes, like ".env", or a list of up to {_MOST_ENV_FILES}')
    return [read(Text, name) for name in names]


def _read_cwd(text: str, root: Path, user: str | None) -> Path:
    """A folder that works with `~` as the monitor's home stays, or an upgrade would move the agent."""
    as_released = root / os.path.expanduser(text)
    if not _HOME.match(text):
        return as_released
    account = other_account(user)
    works = os.path.isdir(as_released) and not (account and closed_folder(as_released, account))
    return as_released if works else _path(text, root, user)


def _path(text: str, root: Path, user: str | None) -> Path:
    """Relative to the workspace. `~` and `$HOME` are the home of the agent's user."""
    if home := _HOME.match(text):
        account = other_account(user)
        return Path(account.pw_dir if account else os.path.expanduser("~"), text[home.end() :])
    return root / os.path.expanduser(text)


def read_policy(table: dict[str, Any], base: Policy) -> Policy | None:
    """The merged policy, if the table overrides any of it, directly or in its own `policy`."""
    direct = {key: value for key, value in table.items() if key in POLICY_KEYS}
    policy = override_policy(base, direct) if direct else None
    if table.get("policy", {}) != {}:
        with under("policy"):
            policy = override_policy(policy or base, table["policy"])
            if twice := direct.keys() & table["policy"].keys():
                raise BadKeyError(min(twice), "is also set in the agent's own table; keep one of the two")
    return policy


def _read_runner(table: dict[str, Any]) -> RunnerSpec | None:
    """The runner that the table selects. Any other runner's key takes precedence over `command`."""
    given = {key: value for key, value in table.items() if key in _RUNNER_KEYS}
    for key in list(given):
        if given[key] is False and _RUNNER_KEYS[key].default is False:
            del given[key]  # a switch that is left off selects nothing
    selector = next((key for key in given if key in _SELECTS), "command")
    for key in given:
        if key not in _TABLES[_SELECTS[selector]].model_fields or selector not in table:
            home = next(runner_type(kind).key for kind in _TABLES if key in _TABLES[kind].model_fields)
            raise BadKeyError(key, f"is only for an agent that is run by `{home}` alone; remove it")
    if selector not in table:
        return None
    kind = _SELECTS[selector]
    runner = runner_type(kind)
    spec = spec_of(kind, _TABLES[kind], given)
    refuse_restart_keys(table, runner)
    if runner.runs_command and "command" not in table:
        raise BadKeyError(selector, "needs a command; add one")
    if not runner.runs_command:
        if "command" in table:
            raise BadKeyError(selector, f"an agent has a command or a {runner.noun}, not both; remove one")
        policy = table.get("policy")
        if "all" in (table.get("stop_scope"), isinstance(policy, dict) and policy.get("stop_scope")):
            advice = "remove it, and run the program under an init that signals its group, such as `tini -g`"
            raise BadKeyError(
                "stop_scope", f"only the first process of a {runner.noun} is signalled; {advice}"
            )
        unused = table.keys() & {"cwd", "env", "env_file", "user"}
        if unused and "review_command" not in table and "resume_command" not in table:
            advice = f"set it when you create the {runner.noun}"
            raise BadKeyError(min(unused), f"has no effect on a {runner.noun}; {advice}")
    return spec


def refuse_restart_keys(table: dict[str, Any], runner: RunnerType) -> None:
    """Those that say when the monitor starts an agent, and how it ends one."""
    policy = table.get("policy")
    keys = _RESTART_KEYS.intersection([*table, *(policy if isinstance(policy, dict) else ())])
    if keys and runner.restarts_itself:
        problem = f"has no effect on a {runner.noun}, which the monitor does not restart or signal; remove it"
        raise BadKeyError(min(keys), problem)


def spec_of(kind: str, model: type[Table], given: dict[str, Any]) -> RunnerSpec:
    settings = model.model_validate(given).model_dump(mode="json", exclude_defaults=True)
    texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in settings.items()}
    return RunnerSpec(kind, tuple(sorted(texts.items())))
