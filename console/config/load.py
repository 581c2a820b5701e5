"""Read and check agent-console.toml."""

import os
from pathlib import Path
from typing import Any

from console.config.agents import AGENT_KEYS, read_agents
from console.config.model import Config
from console.config.other_supervisors import refuse_their_keys, refuse_their_tables
from console.config.policy import POLICY_KEYS, override_policy
from console.config.selections import SELECTING_KEYS, read_selections
from console.config.toml_size import shape_fault
from console.config.values import BadKeyError, WrittenFloat, allow_only, read, under
from store.errors import UsageError
from store.files import layout
from store.files.safe_files import read_text
from store.records.policy import Policy

SIZE_LIMIT = 8 * 2**20


def load_config(root: Path) -> Config:
    """The workspace's config, or the defaults if it has none. Any fault is a UsageError."""
    path = root.absolute() / layout.CONFIG
    return config_from(config_text(path), root) if os.path.lexists(path) else Config.model_construct()


def config_from(text: str, root: Path) -> Config:
    """The config that the workspace would have if its file held this text."""
    path = root.absolute() / layout.CONFIG
    try:
        with under():
            return _read(_parse(text, path), path.parent)
    except BadKeyError as error:
        raise UsageError(f"{path}: {error}") from None


def _read(values: dict[str, Any], root: Path) -> Config:
    if misplaced := POLICY_KEYS.intersection(values):
        raise BadKeyError(min(misplaced), "is a policy key; move it under [policy]")
    refuse_their_tables(values)
    keys = Config.key_names().union(SELECTING_KEYS)
    if misplaced := frozenset(values) & AGENT_KEYS - keys:
        raise BadKeyError(min(misplaced), "is an agent's key; move it into an [agents.NAME] table")
    allow_only(values, keys)
    with under("policy"):
        table = read(dict, values.get("policy", {}))
        if misplaced := frozenset(table) & Config.key_names():
            raise BadKeyError(min(misplaced), "is not a policy key; move it above the first [table]")
        if misplaced := frozenset(table) & AGENT_KEYS - POLICY_KEYS:
            raise BadKeyError(min(misplaced), "is not a policy key; move it into an [agents.NAME] table")
        refuse_their_keys(table)
        policy = override_policy(Policy(), table)
    with under("agents"):
        agents = read_agents(read(dict, values.get("agents", {})), root, policy)
    selections = read_selections(values, root, policy)
    values = {key: value for key, value in values.items() if key not in SELECTING_KEYS}
    config = Config.model_validate(values | {"policy": policy, "agents": agents})
    return config.model_copy(update={"selections": selections}) if selections else config


def config_text(path: Path) -> str:
    try:
        return read_text(path, SIZE_LIMIT)
    except (OSError, ValueError) as error:
        why = getattr(error, "strerror", None) or error
        raise UsageError(f"{path}: cannot be read ({why}); fix the file or remove it") from None


def _parse(text: str, path: Path) -> dict[str, Any]:
    import tomllib

    if fault := shape_fault(text):
        raise UsageError(f"{path}: {fault}")
    try:
        return tomllib.loads(text, parse_float=WrittenFloat)
    except RecursionError:
        raise UsageError(f"{path}: its lists or tables nest too deeply; flatten them") from None
    except ValueError as error:
        curly = any(quote in text for quote in "“”‘’")
        advice = "fix that line, and use straight quotes" if curly else "fix that line"
        raise UsageError(f"{path}: not valid TOML: {str(error)[:200]}; {advice}") from None
