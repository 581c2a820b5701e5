"""Codex's spend. It states no cost, repeats its running totals, and may replay a parent's rows."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from console.coding_agents.codex.threads import THREAD_ID, find_rollout, parent_of
from console.coding_agents.codex.tokens import codex_usage
from console.coding_agents.signals import amount_at, count_at, object_at, text_at
from console.coding_agents.transcript_file import time_at
from console.coding_agents.usage import TranscriptOrigin, UsageReader, first_rows, model_name
from store.durations import spell_duration
from store.mailbox.lines import parse_tokens
from store.records.spend import UNKNOWN_MODEL, Charge, Headroom, Quota, SpendEntry, Spent, Statement


class CodexUsage(UsageReader):
    marks = (b'"token_usage_record"', b'"token_count"', b'"turn_context"', b'"session_meta"')

    def transcripts(self, home: Path) -> Iterator[Path]:
        yield from (home / "sessions").glob("*/*/*/rollout-*.jsonl")
        yield from (home / "archived_sessions").glob("rollout-*.jsonl")

    def transcript_of(self, home: Path, conversation_id: str) -> Path | None:
        rollout = find_rollout(home, conversation_id) if THREAD_ID.fullmatch(conversation_id) else None
        return rollout.path if rollout else None

    def origin(self, transcript: Path) -> TranscriptOrigin | None:
        head = object_at(next(first_rows(transcript), None), "payload")
        thread = text_at(head, "session_id") or parent_of(head) or text_at(head, "id")
        return TranscriptOrigin(thread, text_at(head, "cwd")) if THREAD_ID.fullmatch(thread) else None

    def entries(self, row: dict[str, Any], notes: dict[str, str], now: datetime) -> Iterator[SpendEntry]:
        payload, at = object_at(row, "payload"), time_at(row, "timestamp") or now
        if model := text_at(payload, "model"):
            notes["model"] = model_name(model)
        model = notes.get("model", UNKNOWN_MODEL)
        if row.get("type") == "session_meta" and "family" not in notes:
            notes["family"] = (text_at(payload, "forked_from_id") or text_at(payload, "id"))[:100]
            notes["parent"] = parent_of(payload)[:100]
        elif row.get("type") == "token_usage_record":
            notes["has_records"] = "yes"
            tokens = parse_tokens(codex_usage(payload.get("usage")))
            yield Charge(at, text_at(payload, "response_id")[:100] or None, model, tokens)
        elif payload.get("type") == "token_count":
            info = object_at(payload, "info")
            last = parse_tokens(codex_usage(info.get("last_token_usage")))
            if "has_records" not in notes:  # an older version: the total so far names the call
                total = parse_tokens(codex_usage(info.get("total_token_usage")))
                yield Charge(at, f"{notes.get('family')} {total.counts}", model, last)
            if not notes.get("parent"):
                window = count_at(info, "model_context_window") or None
                yield Headroom(last.total or None, window, tuple(_quotas(object_at(payload, "rate_limits"))))


def stream_entries(event: dict[str, Any], at: datetime) -> Iterator[SpendEntry]:
    """A turn of `codex exec --json` ends with its thread's total, and names no model."""
    if event["type"] == "turn.completed" and (tokens := parse_tokens(codex_usage(event.get("usage")))).total:
        yield Statement(at, ((UNKNOWN_MODEL, Spent(tokens)),), has_cost=False)


def _quotas(limits: dict[str, Any]) -> Iterator[Quota]:
    for name in ("primary", "secondary"):
        if (used := amount_at(window := object_at(limits, name), "used_percent")) is not None:
            minutes, resets = count_at(window, "window_minutes"), count_at(window, "resets_at")
            resets_at = datetime.fromtimestamp(resets, UTC) if resets else None
            yield Quota(spell_duration(timedelta(minutes=minutes)) if minutes else name, used, resets_at)
