"""Whether an agent's calls get it anywhere, and the figures derived for an agent that reports none.

The constants were chosen on recorded runs: `scripts/stall_rates.py` measures any change to them.
"""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime

from console.rules.loops import WINDOW, find_loop
from store.records.calls import Call, Headway, Rut
from store.records.policy import Policy
from store.records.vocabulary import OnStall, Reason

_WEIGHT = 0.1
"""Of the latest call, in the moving averages."""
_BEGINS_ABOVE, _ENDS_BELOW = 0.30, 0.15
_QUOTED_CALLS = 20


def headway_after(
    old: Headway | None, calls: tuple[Call, ...], at: datetime, policy: Policy, minds_loops: bool = True
) -> Headway:
    """The last of the calls is new. Without `minds_loops`, a loop counts only towards a stall."""
    headway, call = replace(old, at=at) if old else Headway(at), calls[-1]
    alarm = find_loop(calls, at, policy) if minds_loops else None
    if not call.polling:
        headway = replace(
            headway,
            failure_rate=_moved(headway.failure_rate, float(call.failed)),
            repeat_rate=_moved(headway.repeat_rate, call.repeats / 2),
        )
        headway = replace(headway, stall=_stall_of(headway, calls))
        if policy.on_stall is OnStall.HOLD and _level(headway) > _BEGINS_ABOVE:
            alarm = alarm or headway.stall
    if alarm:
        return replace(headway, alarm=alarm, calls_since_alarm=0)
    if headway.alarm and headway.calls_since_alarm < WINDOW:
        return replace(headway, calls_since_alarm=headway.calls_since_alarm + 1)
    return replace(headway, alarm=None, calls_since_alarm=0)


def derive(headway: Headway, policy: Policy) -> tuple[float, float]:
    """Coherence and risk. The risk reaches the policy's limit where a stall begins."""
    level, edge = _level(headway), policy.max_risk
    if level <= _BEGINS_ABOVE:
        risk = edge * level / _BEGINS_ABOVE
    else:
        risk = edge + (1 - edge) * (level - _BEGINS_ABOVE) / (1 - _BEGINS_ABOVE)
    return round(1 - headway.repeat_rate, 4), round(risk, 4)


def _moved(average: float, value: float) -> float:
    return average + _WEIGHT * (value - average)


def _level(headway: Headway) -> float:
    """The moving average of three signs: one of failure, and two of repetition."""
    return (headway.failure_rate + 2 * headway.repeat_rate) / 3


def _stall_of(headway: Headway, calls: tuple[Call, ...]) -> Rut | None:
    """A stall ends well below where it begins, so that one good call does not make it flicker."""
    if _level(headway) <= (_ENDS_BELOW if headway.stall else _BEGINS_ABOVE):
        return None
    judged = [call for call in calls if not call.polling]
    repeated, times = _most_repeated(judged)
    since = headway.stall.since if headway.stall else headway.at
    return Rut(Reason.STALL, since, _spell_signs(judged[-_QUOTED_CALLS:]), repeated, times)


def _spell_signs(calls: list[Call]) -> str:
    repeats, failures = sum(call.repeats > 0 for call in calls), sum(call.failed for call in calls)
    if not (repeats or failures):
        return "few of its calls have brought anything new"
    if not repeats:
        return f"{failures} of {len(calls)} recent calls failed"
    also = f", and {failures} failed" if failures else ""
    return f"{repeats} of {len(calls)} recent calls repeated a result{also}"


def _most_repeated(calls: list[Call]) -> tuple[tuple[Call, ...], int]:
    """The latest call with the commonest result, and how often that came. A failure wins a tie."""
    by_result = defaultdict(list)
    for call in calls:
        by_result[call.result or call.key].append(call)
    groups = [group for group in by_result.values() if len(group) > 1 and group[-1].repeats]
    if not groups:
        return (), 0
    alike = max(groups, key=lambda group: (len(group), group[-1].failed))
    latest = alike[-1]
    if any(call.key != latest.key for call in alike):
        latest = replace(latest, summary=f"various calls, such as {latest.summary}")
    return (latest,), len(alike)
