"""Claude Code's spend. Each block of a message repeats its usage, and a fork copies its parent's rows."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from console.coding_agents.claude.records import CONVERSATION_ID
from console.coding_agents.claude.tokens import claude_usage
from console.coding_agents.signals import amount_at, count_at, object_at, text_at
from console.coding_agents.transcript_file import time_at
from console.coding_agents.usage import TranscriptOrigin, UsageReader, first_rows, model_name
from store.mailbox.lines import parse_tokens
from store.records.spend import (
    UNKNOWN_MODEL,
    ByModel,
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

_STATED_TOKENS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_LATEST = "model_usage_since_last_result"
_WINDOWS = {"five_hour": "5h", "seven_day": "7d"}


class ClaudeUsage(UsageReader):
    marks = (b'"output_tokens"', b'"totalCostUSD"')

    def transcripts(self, home: Path) -> Iterator[Path]:
        yield from (home / "projects").glob("*/*/subagents/**/*.jsonl")
        yield from (home / "projects").glob("*/*.jsonl")

    def transcript_of(self, home: Path, conversation_id: str) -> Path | None:
        if not CONVERSATION_ID.fullmatch(conversation_id):
            return None
        return next((home / "projects").glob(f"*/{conversation_id}.jsonl"), None)

    def origin(self, transcript: Path) -> TranscriptOrigin | None:
        session = next((p.parent for p in transcript.parents[:4] if p.name == "subagents"), transcript)
        cwd = next(filter(None, (text_at(row, "cwd") for row in first_rows(transcript))), None)
        return (
            TranscriptOrigin(session.stem, cwd) if cwd and CONVERSATION_ID.fullmatch(session.stem) else None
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
        elif row.get("type") == "cost-state":
            at, total = time_at(notes, "at") or now, amount_at(row, "totalCostUSD")
            if stated := _stated(object_at(row, "modelUsage"), total):
                yield Statement(at, stated, has_cost=not row.get("hasUnknownModelCost"))


def stream_entries(event: dict[str, Any], at: datetime) -> Iterator[SpendEntry]:
    """What an event of `stream-json` says besides its message's tokens."""
    if event["type"] == "result":
        models = object_at(event, "modelUsage")
        # The running total of a fork or a resumed conversation includes what it brought along.
        is_running_total = _LATEST not in event
        total = amount_at(event, "total_cost_usd") if is_running_total else None
        is_guess = any(text_at(each, "costBasis") == "unknown" for each in models.values())
        if stated := _stated(models if is_running_total else object_at(event, _LATEST), total):
            yield Statement(at, stated, is_running_total, has_cost=not is_guess)
        if window := max((count_at(each, "contextWindow") for each in models.values()), default=0):
            yield Headroom(context_window=window)
    limit = object_at(event, "rate_limit_info")
    if (used := amount_at(limit, "utilization")) is not None:
        window_name, resets = text_at(limit, "rateLimitType"), count_at(limit, "resetsAt")
        resets_at = datetime.fromtimestamp(resets, UTC) if resets else None
        name = _WINDOWS.get(window_name) or one_line(window_name[:40]) or "plan"
        yield Headroom(quotas=(Quota(name, used * 100, resets_at),))


def _stated(models: dict[str, Any], total: float | None) -> ByModel:
    stated = by_model(
        (model_name(name), Spent(Tokens(*(count_at(figures, key) for key in _STATED_TOKENS)), cost))
        for name, figures in models.items()
        if (cost := amount_at(figures, "costUSD")) is not None
    )
    return ((UNKNOWN_MODEL, Spent(cost=total)),) if total and not stated else stated
