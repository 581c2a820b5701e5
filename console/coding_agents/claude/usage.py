"""Claude Code's spend. Each block of a message repeats its usage, and a fork copies its parent's rows."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from console.coding_agents.signals import amount_at, claude_usage, count_at, object_at, text_at
from console.coding_agents.transcript_file import time_at
from console.coding_agents.usage import TranscriptOrigin, UsageReader, first_rows, model_name
from store.mailbox.lines import parse_tokens
from store.records.spend import (
    UNKNOWN_MODEL,
    Charge,
    Headroom,
    Quota,
    SpendEntry,
    Spent,
    Statement,
    Tokens,
    by_model,
)
from store.text import one_line

_CONVERSATION_ID = re.compile(r"[0-9A-Za-z][0-9A-Za-z-]{5,63}")
_STATED_TOKENS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_WINDOWS = {"five_hour": "5h", "seven_day": "7d"}


class ClaudeUsage(UsageReader):
    marks = (b'"output_tokens"', b'"totalCostUSD"')

    def transcripts(self, home: Path) -> Iterator[Path]:
        yield from (home / "projects").glob("*/*/subagents/**/*.jsonl")
        yield from (home / "projects").glob("*/*.jsonl")

    def transcript_of(self, home: Path, conversation_id: str) -> Path | None:
        if not _CONVERSATION_ID.fullmatch(conversation_id):
            return None
        return next((home / "projects").glob(f"*/{conversation_id}.jsonl"), None)

    def origin(self, transcript: Path) -> TranscriptOrigin | None:
        session = next((p.parent for p in transcript.parents[:4] if p.name == "subagents"), transcript)
        cwd = next(filter(None, (text_at(row, "cwd") for row in first_rows(transcript))), None)
        return (
            TranscriptOrigin(session.stem, cwd) if cwd and _CONVERSATION_ID.fullmatch(session.stem) else None
        )

    def entries(self, row: dict[str, Any], notes: dict[str, str], now: datetime) -> Iterator[SpendEntry]:
        message = object_at(row, "message")
        if row.get("type") == "assistant" and (tokens := parse_tokens(claude_usage(message))).total:
            at = time_at(row, "timestamp") or now
            notes["at"] = at.isoformat()
            call_id = text_at(message, "id") or text_at(row, "uuid")
            yield Charge(at, call_id[:100] or None, model_name(text_at(message, "model")), tokens)
            if not row.get("isSidechain"):
                yield Headroom(tokens.context + tokens.output)
        elif row.get("type") == "cost-state" and not row.get("hasUnknownModelCost"):
            yield from _statement(
                time_at(notes, "at") or now, row.get("modelUsage"), amount_at(row, "totalCostUSD")
            )


def stream_entries(event: dict[str, Any], at: datetime) -> Iterator[SpendEntry]:
    """What an event of `stream-json` says besides its message's tokens."""
    if event["type"] == "result":
        models = object_at(event, "modelUsage")
        # The running total of a fork or a resumed conversation includes what it brought along.
        if "model_usage_since_last_result" in event:
            yield from _statement(at, event["model_usage_since_last_result"], None, is_running_total=False)
        else:
            yield from _statement(at, models, amount_at(event, "total_cost_usd"))
        if window := max((count_at(each, "contextWindow") for each in models.values()), default=0):
            yield Headroom(context_window=window)
    limit = object_at(event, "rate_limit_info")
    if (used := amount_at(limit, "utilization")) is not None:
        window_name, resets = text_at(limit, "rateLimitType"), count_at(limit, "resetsAt")
        resets_at = datetime.fromtimestamp(resets, UTC) if resets else None
        name = _WINDOWS.get(window_name) or one_line(window_name[:40]) or "plan"
        yield Headroom(quotas=(Quota(name, used * 100, resets_at),))


def _statement(
    at: datetime, models: object, total: float | None, is_running_total: bool = True
) -> Iterator[Statement]:
    stated = [
        (model_name(name), Spent(Tokens(*(count_at(figures, key) for key in _STATED_TOKENS)), cost))
        for name, figures in (models.items() if isinstance(models, dict) else ())
        if (cost := amount_at(figures, "costUSD")) is not None
    ]
    if not stated and total:
        stated = [(UNKNOWN_MODEL, Spent(cost=total))]
    if stated:
        yield Statement(at, by_model(stated), is_running_total)
