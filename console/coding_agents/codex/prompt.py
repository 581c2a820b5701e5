"""Whether a permission prompt of Codex is still open."""

import os
import time

import psutil

from console.coding_agents.approvals.prompts import NewRows, Prompt
from console.coding_agents.signals import text_at


class CodexPrompt(Prompt):
    """Codex shows no dialog while its hook runs, so only the end of the turn closes the prompt."""

    names_its_call = False

    def __init__(self, event: dict[str, object], seconds: float) -> None:
        parents = psutil.Process().parents()
        self.program_pid = next((each.pid for each in parents if each.name() == "codex"), os.getpid())
        self._rows = NewRows(text_at(event, "transcript_path"), 0)
        self._deadline = time.monotonic() + seconds

    def call_ids(self) -> list[str]:
        return []

    def is_open(self, call_id: str) -> bool:
        kinds = {text_at(row.get("payload"), "type") for row in self._rows.read()}
        return kinds.isdisjoint(("turn_aborted", "task_complete")) and time.monotonic() < self._deadline
