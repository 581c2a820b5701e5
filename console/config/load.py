"""Read and check agent-console.toml."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from console.config.agent_table import read_agents
from console.config.channel_table import read_channels
from console.config.model import Config, MetricsConfig
from console.config.policy_table import POLICY_KEYS, override_policy
from console.config.table import ConfigTable
from store.errors import UsageError
from store.files import layout
from store.files.safe_files import read_text
from store.records.vocabulary import Language

if TYPE_CHECKING:
    from console.diagnosis.rules import Rule

SIZE_LIMIT = 8 * 2**20
TOP_KEYS = frozenset(
    {
        "language",
        "resume_command",
        "analyst_command",
        "analyst_timeout",
        "theme",
        "keep_checkins",
        "policy",
        "agents",
        "notify",
        "diagnosis",
        "metrics",
        "keys",
    }
)
METRICS_KEYS = frozenset({"port", "address"})


def load_config(root: Path) -> Config:
    """The workspace's config, or the defaults if it has none. Any fault is a UsageError."""
    root = root.absolute()
    path = root / layout.CONFIG
    defaults = Config()
    if not os.path.lexists(path):
        return defaults
    top = ConfigTable(_parse(path), str(path))
    if misplaced := POLICY_KEYS.intersection(top.values):
        raise top.error(min(misplaced), "is a policy key; move it under [policy]")
    top.allow_only(TOP_KEYS)
    policy_table = top.table("policy")
    if misplaced := TOP_KEYS.intersection(policy_table.values):
        raise policy_table.error(min(misplaced), "is not a policy key; move it above the first [table]")
    policy_table.allow_only(POLICY_KEYS)
    policy = override_policy(defaults.policy, policy_table)
    return Config(
        language=top.choice("language", Language) or defaults.language,
        resume_command=top.command("resume_command"),
        analyst_command=top.command("analyst_command"),
        analyst_timeout=top.duration("analyst_timeout") or defaults.analyst_timeout,
        policy=policy,
        agents=read_agents(top.table("agents"), root, policy),
        channels=read_channels(top.tables("notify")),
        diagnosis_rules=tuple(_read_rule(table) for table in top.tables("diagnosis")),
        metrics=_read_metrics(top.table("metrics")) if "metrics" in top.values else None,
        keys=_read_keys(top.table("keys")),
        theme=top.name("theme"),
        keep_checkins=top.duration("keep_checkins") or defaults.keep_checkins,
    )


def _parse(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        text = read_text(path, SIZE_LIMIT)
    except (OSError, ValueError) as error:
        why = getattr(error, "strerror", None) or error
        raise UsageError(f"{path}: cannot be read ({why}); fix the file or remove it") from None
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise UsageError(f"{path}: its lists or tables nest too deeply; flatten them") from None
    except ValueError as error:
        curly = any(quote in text for quote in "“”‘’")
        advice = "fix that line, and use straight quotes" if curly else "fix that line"
        raise UsageError(f"{path}: not valid TOML: {str(error)[:200]}; {advice}") from None


def _read_rule(table: ConfigTable) -> Rule:
    from console.diagnosis.rules import parse_rule

    try:
        return parse_rule(table.values)
    except ValueError as error:
        raise UsageError(f"{table.file}: {table.path}: {error}") from None


def _read_metrics(table: ConfigTable) -> MetricsConfig:
    table.allow_only(METRICS_KEYS)
    port, address = table.whole("port", 1, 65535), table.name("address")
    if port is None:
        raise table.error("port", "is missing; add a line like port = 9464")
    return MetricsConfig(port, address) if address else MetricsConfig(port)


def _read_keys(table: ConfigTable) -> dict[str, str]:
    keys: dict[str, str] = {}
    for binding, value in table.values.items():
        if isinstance(value, dict) and table.path.count(".") < 4:  # TOML reads a dotted id as tables
            inner = _read_keys(table.table(binding))
            keys.update({f"{binding}.{rest}": pressed for rest, pressed in inner.items()})
        elif pressed := ",".join(table.names(binding)) if isinstance(value, list) else table.name(binding):
            keys[binding] = pressed
        else:
            raise table.error(binding, "names no key; give it one or remove the line")
    return keys
