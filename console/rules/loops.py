"""An agent's recent tool calls, and loops in them."""

from dataclasses import replace
from datetime import datetime
from hashlib import sha256

from store.records.calls import Call, Rut
from store.records.policy import Policy
from store.records.reports import ToolCall
from store.records.vocabulary import Reason

WINDOW = 40
"""A call is compared with so many before it."""
SHOWN_CALLS = 5
_CYCLE_LENGTHS = (2, 3, 4)
_CYCLE_REPEATS = 3


def remember(calls: tuple[Call, ...], call: ToolCall, policy: Policy) -> tuple[Call, ...]:
    """Add a call, and keep only as much as the rules and a review look at."""
    key = _short_digest(call.tool, call.input_digest, call.result_digest)
    result = "" if call.blank or not call.result_digest else _short_digest(call.result_digest)
    # With neither input nor result, two calls cannot be known to be the same.
    exempt = call.polling or not (call.input_digest or call.result_digest)
    earlier = [each for each in calls[-WINDOW:] if not each.polling]
    signs = (
        bool(result or call.failed) and any(each.key == key for each in earlier),
        bool(result) and any(each.result == result for each in earlier),
    )
    kept = [
        *calls,
        Call(key, call.failed, exempt, result, sum(signs), call.summary or call.tool, call.outcome),
    ]
    if len(kept) > SHOWN_CALLS and not (old := kept[-SHOWN_CALLS - 1]).repeats:
        kept[-SHOWN_CALLS - 1] = replace(old, summary="", outcome="")
    return tuple(kept[-max(policy.loop_repeats, WINDOW) :])


def find_loop(calls: tuple[Call, ...], at: datetime, policy: Policy) -> Rut | None:
    """The loop that the latest calls make, if they make one."""
    times = max(policy.loop_repeats, 2)
    if _ends_in_copies(calls, 1, times):
        summary = f"the same call with the same result {times} times running"
        return Rut(Reason.COGNITIVE_LOOP, at, summary, calls[-1:], times)
    for length in _CYCLE_LENGTHS:
        if _ends_in_copies(calls, length, _CYCLE_REPEATS):
            summary = f"a cycle of {length} calls with the same results {_CYCLE_REPEATS} times running"
            return Rut(Reason.COGNITIVE_LOOP, at, summary, calls[-length:], _CYCLE_REPEATS)
    return None


def spell_call(call: Call) -> str:
    result = call.outcome or ("failed" if call.failed else "")
    return " → ".join(filter(None, (call.summary, result)))


def spell_rut(rut: Rut) -> str:
    words = "; ".join(map(spell_call, rut.repeated))
    return f"{rut.summary}: {words}" if words else rut.summary


def _short_digest(*parts: str) -> str:
    return sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:12]


def _ends_in_copies(calls: tuple[Call, ...], length: int, copies: int) -> bool:
    """Whether the last `length` calls came so many times running. A cycle needs calls that differ."""
    block = [call.key for call in calls[-length:]]
    if any(call.polling for call in calls[-length:]) or (length > 1 and len(set(block)) == 1):
        return False
    return len(block) == length and [call.key for call in calls[-length * copies :]] == block * copies
