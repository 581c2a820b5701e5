"""Loops in an agent's tool calls, and the figures derived for an agent that reports none."""

from hashlib import sha256

from store.records.calls import Call
from store.records.policy import Policy
from store.records.reports import ToolCall

_CYCLE_LENGTHS = (2, 3, 4)
_CYCLE_REPEATS = 3
_FAILURE_WINDOW = 10


def remember(calls: tuple[Call, ...], call: ToolCall, policy: Policy) -> tuple[Call, ...]:
    """Add a call, and keep only as many as the rules look at."""
    spelled = "\0".join((call.tool, call.input_digest, call.result_digest))
    key = sha256(spelled.encode(errors="replace")).hexdigest()[:12]
    # With neither input nor result, two calls cannot be known to be the same.
    exempt = call.polling or not (call.input_digest or call.result_digest)
    window = max(policy.loop_repeats, max(_CYCLE_LENGTHS) * _CYCLE_REPEATS, _FAILURE_WINDOW)
    words = ""
    if any(earlier.key == key for earlier in calls):
        words = " → ".join(filter(None, (call.summary or call.tool, call.outcome)))
    return (*calls, Call(key, call.failed, exempt, words))[-window:]


def find_loop(calls: tuple[Call, ...], policy: Policy) -> str | None:
    """The evidence, if the latest calls are a loop."""
    if _repetition(calls, 1, policy.loop_repeats) == 1:
        return _naming(
            f"the same call with the same result {max(policy.loop_repeats, 2)} times running", calls[-1:]
        )
    for length in _CYCLE_LENGTHS:
        if _repetition(calls, length, _CYCLE_REPEATS) == 1:
            cycle = f"a cycle of {length} calls with the same results {_CYCLE_REPEATS} times running"
            return _naming(cycle, calls[-length:])
    return None


def _naming(loop: str, calls: tuple[Call, ...]) -> str:
    words = "; ".join(call.words for call in calls if call.words)
    return f"{loop}: {words}" if words else loop


def derive(calls: tuple[Call, ...], policy: Policy) -> tuple[float, float]:
    """Coherence and risk. They are scaled to the policy's limits, which only a loop crosses."""
    repetition = max(
        _repetition(calls, 1, policy.loop_repeats),
        *(_repetition(calls, length, _CYCLE_REPEATS) for length in _CYCLE_LENGTHS),
    )
    if repetition == 1:
        return round(policy.min_coherence / 2, 4), round((1 + policy.max_risk) / 2, 4)
    failures = sum(call.failed and not call.polling for call in calls[-_FAILURE_WINDOW:]) / _FAILURE_WINDOW
    coherence = 1 - (1 - policy.min_coherence) * repetition
    risk = policy.max_risk * (0.6 * failures + 0.3 * repetition)
    return round(coherence, 4), round(risk, 4)


def _repetition(calls: tuple[Call, ...], length: int, repeats: int) -> float:
    """How far, from 0 to 1, the latest calls have come towards `repeats` copies of a block of `length`."""
    block = calls[-length:]
    if any(call.polling for call in block) or (length > 1 and len({call.key for call in block}) == 1):
        return 0
    needed = length * (max(repeats, 2) - 1)
    matched = 0
    for later, earlier in zip(reversed(calls), reversed(calls[:-length]), strict=False):
        if later.key != earlier.key or matched == needed:
            break
        matched += 1
    return matched / needed
