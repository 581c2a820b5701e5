"""The policy keys, in `[policy]` or in an agent's table."""

from dataclasses import fields, replace
from datetime import timedelta
from typing import Any

from console.config.table import ConfigTable
from store.records.policy import Policy

_DEFAULTS = {field.name: field.default for field in fields(Policy)}
POLICY_KEYS = frozenset(_DEFAULTS)

_MAY_BE_ZERO = frozenset(
    {
        "stable_after",
        "stop_timeout",
        "provider_wait_limit",
        "archive_after",
        "waiting_notice_after",
        "auto_resume_limit",
        "thesis_timeout",
        "collusion_window",
        "probation",
    }
)


def override_policy(base: Policy, table: ConfigTable) -> Policy:
    """The base, changed by whichever policy keys the table has."""
    changes = {key: _read(table, key) for key in table.values if key in POLICY_KEYS}
    return replace(base, **changes) if changes else base


def _read(table: ConfigTable, key: str) -> Any:
    default = _DEFAULTS[key]
    if key == "token_budget":
        return table.whole(key, 1)
    if key == "cost_budget":
        return table.number(key, 0.0001)
    if key == "loop_repeats":
        return table.whole(key, 2, 1000)  # one call is no loop
    if isinstance(default, timedelta):
        return table.duration(key, may_be_zero=key in _MAY_BE_ZERO)
    if isinstance(default, float):
        return table.number(key, 0, 1)
    return table.whole(key, 0 if key in _MAY_BE_ZERO else 1, 1_000_000)
