"""Finds a reviewer's answer in whatever a model's CLI printed."""

import json
import re

from console.rules.reviews import fault_in
from store.mailbox.lines import parse_argument
from store.records.policy import Policy
from store.records.reports import Argument
from store.records.vocabulary import Phase

_LOOKS_AT = 200_000
_MOST_OBJECTS = 500
_ENVELOPE_KEYS = ("result", "structured_output", "response", "item", "text")


def read_answer(output: str, policy: Policy) -> Argument:
    """The last JSON object with a verdict: bare, in prose, in a fence, or in a CLI's own JSON envelope."""
    fields = _last_with_verdict(output[-_LOOKS_AT:], depth=3)
    if fields is None:
        raise ValueError("it printed no JSON object with a verdict")
    argument = parse_argument(fields)
    if argument.verdict is None:
        raise ValueError("its verdict is neither resume nor block")
    if fault := fault_in(Phase.SYNTHESIS, argument, policy):
        raise ValueError(fault)
    return argument


def _last_with_verdict(value: object, depth: int) -> dict[str, object] | None:
    if isinstance(value, dict) and "verdict" in value:
        return value
    inner: list[object] = []
    if isinstance(value, dict) and depth:
        inner = [value[key] for key in _ENVELOPE_KEYS if key in value]
    elif isinstance(value, str):
        inner, depth = _objects_in(value)[::-1], depth + 1
    return next(filter(None, (_last_with_verdict(each, depth - 1) for each in inner)), None)


def _objects_in(text: str) -> list[object]:
    decoder, objects, end = json.JSONDecoder(strict=False), [], 0
    for start in [match.start() for match in re.finditer(r'\{\s{0,200}"', text)][-_MOST_OBJECTS:]:
        if start >= end:
            try:
                found, end = decoder.raw_decode(text, start)
            except (ValueError, RecursionError):
                continue
            objects.append(found)
    return objects
