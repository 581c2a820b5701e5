"""The policy keys. `Policy` declares each with its default; here are only the ranges that are unusual."""

import signal
from dataclasses import fields, replace
from datetime import timedelta
from functools import cache
from typing import Annotated, Any

from pydantic import PlainValidator, create_model

from console.config.values import Duration, DurationOrZero, Table, between
from store.records.policy import Policy

POLICY_KEYS = frozenset(field.name for field in fields(Policy))
_STOP_SIGNALS = ("SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGWINCH", "SIGKILL")


def _stop_signal(value: object) -> str:
    """A signal's name, from the ways that pm2, supervisord and `kill` spell it."""
    for name in _STOP_SIGNALS:
        if str(value).upper().removeprefix("SIG") in (
            name.removeprefix("SIG"),
            str(signal.Signals[name].value),
        ):
            return name
    raise ValueError(f"must be one of {', '.join(_STOP_SIGNALS)}")


@cache
def _policy_table() -> type[Table]:
    share, count = Annotated[float, between(0, 1, float)], Annotated[int, between(1, 1_000_000)]
    usual: dict[type, Any] = {timedelta: Duration, float: share, int: count}
    types = {field.name: usual.get(type(field.default), field.type) for field in fields(Policy)}
    waits = ("stable_after", "stop_timeout", "provider_wait_limit", "archive_after", "waiting_notice_after")
    types |= dict.fromkeys((*waits, "thesis_timeout", "collusion_window", "probation"), DurationOrZero)
    types |= {"restart_delay": DurationOrZero, "stop_signal": Annotated[str, PlainValidator(_stop_signal)]}
    types["auto_resume_limit"] = Annotated[int, between(0, 1_000_000)]
    types["loop_repeats"] = Annotated[int, between(2, 1000)]  # one call is no loop
    types["token_budget"] = Annotated[int, between(1)]
    types["cost_budget"] = types["daily_budget"] = Annotated[float, between(0.0001, kind=float)]
    keys: dict[str, Any] = {name: (kind, None) for name, kind in types.items()}
    return create_model("PolicyTable", __base__=Table, **keys)


def override_policy(base: Policy, values: object) -> Policy:
    """The base, changed by a table of policy keys."""
    table = _policy_table().model_validate(values)
    return replace(base, **{key: getattr(table, key) for key in table.model_fields_set})
