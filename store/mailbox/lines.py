"""One line of an inbox. Unknown fields are ignored, so a line cannot speak for another agent."""

import json
import re
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta

from store.durations import parse_duration, spell_duration
from store.mailbox.fields import Fields, flag, label, labels, moment, number, prose, shown, word
from store.mailbox.folder import LONGEST_LINE, MOST_TAGS
from store.mailbox.tool_calls import digest, is_blank, is_polling, outcome_of, summarize
from store.records.reports import Argument, Checkin, Conditions, Move, Progress, Report, ToolCall
from store.records.spend import Tokens
from store.records.vocabulary import Activity, Phase, Verdict

TOO_LONG = f"the line is longer than {LONGEST_LINE // 1024} KiB; send digests in place of long texts"
_CLOCK_TOLERANCE = timedelta(seconds=60)
_CONDITION_KINDS = ("max_risk", "min_coherence", "cooldown", "probation", "instruction")
_TOKEN_KINDS = tuple(
    f"{kind}_tokens" for kind in ("input", "output", "cache_read", "cache_write", "cache_write_1h")
)
_LONGEST_CONDITION = timedelta(days=365)
_DIGEST = re.compile(r"[0-9a-f]{8,128}")
_SHA256_OF_NOTHING = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"


class BrokenLineError(ValueError):
    """The line is not JSON at all."""


def parse_line(line: bytes, written_at: datetime, now: datetime, skew: timedelta = timedelta(0)) -> Report:
    """The line's report, with `skew` added to its own `at`. Raises ValueError with the cause."""
    if len(line) > LONGEST_LINE:
        raise ValueError(TOO_LONG)
    try:
        fields = json.loads(line.decode("utf-8-sig", errors="replace"), strict=False)
        if not isinstance(fields, dict):
            raise ValueError(f"the line is {shown(fields)}; write one JSON object on each line")
        return parse_fields(fields, written_at, now, skew)
    except json.JSONDecodeError as error:
        raise BrokenLineError(
            f"the line is torn or not JSON (column {error.colno}); append one whole object on each line"
        ) from None
    except RecursionError:
        raise ValueError("the line is nested too deeply; send digests in place of large values") from None


def parse_fields(
    fields: Fields, written_at: datetime, now: datetime, skew: timedelta = timedelta(0)
) -> Report:
    kind = fields.get("type")
    if not isinstance(kind, str) or kind not in _READERS:
        fault = "the line has no type" if kind is None else f"unknown type {shown(kind)}"
        raise ValueError(f"{fault}; give one of {', '.join(_READERS)}")
    stated = moment(fields, "at")
    if stated and stated + skew > now + _CLOCK_TOLERANCE:
        raise ValueError(
            f"at is in the future ({stated.isoformat()}); set the agent's clock, or leave it out"
        )
    return _READERS[kind](fields, min(stated + skew if stated else written_at, now))


def parse_argument(fields: Fields) -> Argument:
    conditions = fields.get("conditions")
    if conditions is not None and conditions != [] and not isinstance(conditions, Mapping):
        raise ValueError(f'conditions is {shown(conditions)}; give an object, like {{"max_risk": 0.5}}')
    return Argument(
        root_cause=prose(fields, "root_cause"),
        reasoning=prose(fields, "reasoning"),
        concerns=labels(fields, "concerns", most=50, limit=500) or (),
        conditions=parse_conditions(conditions if isinstance(conditions, Mapping) else {}),
        verdict=word(fields, "verdict", *Verdict),
    )


def parse_conditions(fields: Fields) -> Conditions:
    for kind in fields:
        if kind not in _CONDITION_KINDS:
            raise ValueError(f"unknown condition {shown(kind)}; give one of {', '.join(_CONDITION_KINDS)}")
    return Conditions(
        max_risk=number(fields, "max_risk"),
        min_coherence=number(fields, "min_coherence"),
        cooldown=_duration(fields, "cooldown"),
        probation=_duration(fields, "probation"),
        instruction=prose(fields, "instruction"),
    )


def conditions_json(conditions: Conditions) -> dict[str, float | str]:
    """The inverse of `parse_conditions`."""
    values = {kind: getattr(conditions, kind) for kind in _CONDITION_KINDS}
    return {
        kind: spell_duration(value) if isinstance(value, timedelta) else value
        for kind, value in values.items()
        if value is not None
    }


def _duration(fields: Fields, name: str) -> timedelta | None:
    value = fields.get(name)
    if value is None:
        return None
    try:
        if isinstance(value, str) and value.strip()[-1:].isalpha():
            duration = parse_duration(value)
        else:
            duration = timedelta(seconds=number(fields, name, _LONGEST_CONDITION.total_seconds()) or 0)
        if duration <= _LONGEST_CONDITION:
            return duration
    except ValueError:
        pass
    raise ValueError(f"{name} is {shown(value)}; give seconds or a duration like 10m, up to 365d")


def _checkin(fields: Fields, at: datetime) -> Checkin:
    return Checkin(
        at,
        coherence=number(fields, "coherence"),
        risk=number(fields, "risk"),
        void_active=flag(fields, "void_active"),
        state=word(fields, "state", *Activity),
        tags=labels(fields, "tags", most=MOST_TAGS, limit=64),
        reviewer=flag(fields, "reviewer"),
    )


def _tool_call(fields: Fields, at: datetime) -> ToolCall:
    tool = label(fields, "tool", 80)
    if not tool:
        raise ValueError('the tool call names no tool; add one, like "tool": "Bash"')
    given, result, polling = fields.get("input"), fields.get("result"), flag(fields, "polling")
    failed, blank = bool(flag(fields, "failed")), flag(fields, "blank")
    output = _output_of(result)
    return ToolCall(
        at,
        tool,
        input_digest="" if given is None else digest(given),
        result_digest="" if result is None else digest(result),
        failed=failed,
        summary=label(fields, "summary", 120) or summarize(tool, given),
        polling=is_polling(tool, given) if polling is None else polling,
        outcome=label(fields, "outcome", 120) or ("" if _DIGEST.fullmatch(output) else outcome_of(output)),
        blank=is_blank(tool, output, failed) if blank is None else blank,
    )


def _output_of(result: object) -> str:
    if result in (None, [], {}):
        return ""
    if not isinstance(result, str):
        return json.dumps(result, ensure_ascii=False)
    return "" if _DIGEST.fullmatch(result) and _SHA256_OF_NOTHING.startswith(result) else result


def parse_tokens(usage: Fields) -> Tokens:
    return Tokens(*(int(number(usage, name, 1e12) or 0) for name in _TOKEN_KINDS))


def _usage(fields: Fields) -> Tokens | None:
    usage = fields.get("usage")
    if usage is None:
        return None
    if not isinstance(usage, Mapping):
        raise ValueError(f'usage is {shown(usage)}; give an object, like {{"input_tokens": 1200}}')
    return parse_tokens(usage)


def _progress(fields: Fields, at: datetime) -> Progress:
    usage, tokens = _usage(fields), number(fields, "tokens", 1e12)
    return Progress(
        at,
        state=word(fields, "state", *Activity),
        doing=label(fields, "doing", 120),
        permission=bool(flag(fields, "permission")),
        error=label(fields, "error", 500) or None,
        resets_at=moment(fields, "resets_at"),
        tokens=usage.fresh if usage and tokens is None else int(tokens or 0),
        message_id=label(fields, "message_id") or None,
        cost=number(fields, "cost", 1e9),
        session=label(fields, "session") or None,
        finished=bool(flag(fields, "finished")),
        model=label(fields, "model", 100) or None,
        usage=usage,
        program=label(fields, "program", 20) or None,
    )


def _move(fields: Fields, at: datetime) -> Move:
    review_id = label(fields, "session_id", 64)
    phase = word(fields, "phase", Phase.THESIS, Phase.ANTITHESIS, Phase.SYNTHESIS)
    if not review_id or not phase:
        raise ValueError("a move needs a session_id and a phase; the directive's review names both")
    return Move(at, review_id, phase, parse_argument(fields))


_READERS: dict[str, Callable[[Fields, datetime], Report]] = {
    "checkin": _checkin,
    "tool_call": _tool_call,
    "progress": _progress,
    "move": _move,
}
