"""Tables such as `[[kubernetes]]`, each of which stands for every agent that a runner finds by it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from console.config.agents import read_policy, refuse_restart_keys, spec_of
from console.config.model import AgentConfig, Config
from console.config.policy import POLICY_KEYS
from console.config.values import BadKeyError, allow_only, under
from console.runners.registry import RUNNERS, runner_type
from store.records.agents import Agent, RunnerSpec
from store.records.policy import Policy

_TABLES = {kind: table for kind in RUNNERS if (table := runner_type(kind).selection_table())}
SELECTING_KEYS = {runner_type(kind).key: kind for kind in _TABLES}
SHARED_KEYS = frozenset({"role", "tags", "host", "policy"})
"""Those of an agent's keys that such a table may set for all of its agents."""
_MOST = 100


def read_selections(values: dict[str, Any], root: Path, policy: Policy) -> tuple[AgentConfig, ...]:
    """Each is the entry that its agents will have, but for their ids and their runner's settings."""
    found: dict[tuple[str | None, str], AgentConfig] = {}
    for key, kind in SELECTING_KEYS.items():
        tables = values.get(key, [])
        if isinstance(tables, str):
            raise BadKeyError(key, "is an agent's key; move it into an [agents.NAME] table")
        if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
            raise BadKeyError(key, f"must be a list of tables; begin each with [[{key}]], in double brackets")
        if len(tables) > _MOST:
            raise BadKeyError(
                key, f"has more than {_MOST} tables; give the workloads a label that they share"
            )
        for index, table in enumerate(tables):
            try:
                with under():
                    selection = _read_selection(kind, table, root, policy)
            except BadKeyError as error:
                raise BadKeyError(key, index, *error.path, error.problem) from None
            if found.setdefault((selection.host, selection.id), selection) is not selection:
                raise BadKeyError(key, index, "selects the same as an earlier table; remove one")
    return tuple(found.values())


def member_of(selection: AgentConfig, agent_id: str, runner: RunnerSpec) -> AgentConfig:
    return selection.model_copy(update={"id": agent_id, "runner": runner})


def with_members(config: Config, agents: Iterable[Agent], here: tuple[str | None, ...]) -> Config:
    """With an entry for each of a host's agents that a selection once found.

    One stays until its runner says that it no longer matches, so neither an outage nor an edit of the
    selector makes it lose its state.
    """
    selections = {each.id: each for each in config.selections if each.host in here}
    if not selections:
        return config
    of_kind = {each.runner.kind: each for each in reversed(selections.values()) if each.runner}
    entries = {name: entry for name, entry in config.agents.items() if entry.selected_by is None}
    for agent in agents:
        if (setup := agent.setup) is None or setup.selected_by is None or agent.id in entries:
            continue
        if selection := selections.get(setup.selected_by) or of_kind.get(setup.runner.kind):
            entries[agent.id] = member_of(selection, agent.id, setup.runner)
    return config.model_copy(update={"agents": entries})


def _read_selection(kind: str, table: dict[str, Any], root: Path, policy: Policy) -> AgentConfig:
    model, runner = _TABLES[kind], runner_type(kind)
    refuse_restart_keys(table, runner)
    allow_only(table, model.key_names() | SHARED_KEYS | POLICY_KEYS)
    spec = spec_of(kind, model, {key: value for key, value in table.items() if key in model.key_names()})
    name = runner.describe(spec)
    own = {key: value for key, value in table.items() if key in SHARED_KEYS}
    own |= {
        "id": name,
        "selected_by": name,
        "cwd": root,
        "runner": spec,
        "policy": read_policy(table, policy),
    }
    own["sets_activity_timeout"] = "activity_timeout" in (*table, *table.get("policy", ()))
    return AgentConfig.model_validate(own)
