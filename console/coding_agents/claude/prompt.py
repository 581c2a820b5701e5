"""Whether a permission prompt of Claude Code is still open."""

import os
import time
from pathlib import Path

import psutil

from console.coding_agents.approvals.prompts import NewRows, Prompt
from console.coding_agents.claude.records import claude_home, read_record, record_paths
from console.coding_agents.signals import object_at, text_at

_LOOKS_BACK = 4 * 1024 * 1024
_DIALOG_OPENS_WITHIN = 3.0
"""Where Claude Code runs its hooks before it shows the dialog, waiting longer would hide that dialog."""


class ClaudePrompt(Prompt):
    """A hook is not told of a Yes at the terminal. The session's record and its transcript show it."""

    names_its_call = True

    def __init__(self, event: dict[str, object], record_path: Path, pid: int) -> None:
        self.program_pid = pid
        self._record_path, self._tool = record_path, text_at(event, "tool_name")
        self._given = event.get("tool_input")
        transcript = text_at(event, "transcript_path")
        if subagent := text_at(event, "agent_id"):
            transcript = f"{transcript.removesuffix('.jsonl')}/subagents/agent-{subagent}.jsonl"
        self._rows = NewRows(transcript, _LOOKS_BACK)
        self._open_calls: dict[str, object] = {}
        self._settled: set[str] = set()
        self._was_shown = False
        self._must_show_by = time.monotonic() + _DIALOG_OPENS_WITHIN

    def call_ids(self) -> list[str]:
        self._read_transcript()
        return [call_id for call_id, given in self._open_calls.items() if given == self._given]

    def is_open(self, call_id: str) -> bool:
        self._read_transcript()
        if call_id in self._settled:
            return False
        record = read_record(self._record_path)
        if not record:  # it may be in the middle of being rewritten
            return self._record_path.exists()
        if record.get("status") == "waiting":
            self._was_shown = True
            return True
        return not self._was_shown and time.monotonic() < self._must_show_by

    def _read_transcript(self) -> None:
        for row in self._rows.read():
            if row.get("type") == "call-started":
                self._settle(text_at(row, "toolUseId"))
            content = object_at(row, "message").get("content")
            for block in content if isinstance(content, list) else ():
                if text_at(block, "type") == "tool_use" and text_at(block, "name") == self._tool:
                    self._open_calls[text_at(block, "id")] = block.get("input")
                elif text_at(block, "type") == "tool_result":
                    self._settle(text_at(block, "tool_use_id"))

    def _settle(self, call_id: str) -> None:
        self._open_calls.pop(call_id, None)
        self._settled.add(call_id)


def claude_prompt(event: dict[str, object]) -> ClaudePrompt | None:
    """None unless the session has a terminal. A headless run must be denied at once, as it is without us."""
    for path in record_paths(claude_home(os.environ)):
        record = read_record(path)
        pid = record.get("pid")
        is_ours = record.get("sessionId") == event.get("session_id") and record.get("entrypoint") == "cli"
        if is_ours and isinstance(pid, int) and psutil.pid_exists(pid):
            return ClaudePrompt(event, path, pid)
    return None
