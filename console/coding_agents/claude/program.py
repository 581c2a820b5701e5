"""Claude Code, which keeps a record of each running session in `sessions/PID.json`."""

import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from console.coding_agents import processes
from console.coding_agents.claude.continuing import in_conversation
from console.coding_agents.claude.records import CONVERSATION_ID, claude_home, read_record, record_paths
from console.coding_agents.claude.rows import read_row
from console.coding_agents.claude.usage import ClaudeUsage
from console.coding_agents.program import InputBox, Program, Said, Sighting, box_between_rules
from console.coding_agents.signals import text_at
from store.records.sessions import Liveness, Session
from store.records.vocabulary import Activity

_ACTIVITIES = {
    "idle": Activity.IDLE,
    "shell": Activity.IDLE,  # at its prompt, while a command goes on in the background
    "busy": Activity.WORKING,
    "waiting": Activity.WAITING,
}
_TICKS = re.compile(r"[0-9]{1,20}")
_REWRITTEN_WITHIN, _REREAD_SECONDS = 0.5, 0.005
_LONGEST_FOLDER_NAME = 200


class ClaudeCode(Program):
    usage = ClaudeUsage()

    def __init__(self) -> None:
        self._records: dict[Path, dict[str, Any]] = {}
        """As each last read well: a record that is being rewritten is no sign that its session has ended."""

    def home(self, environment: Mapping[str, str]) -> Path:
        return claude_home(environment)

    def sightings(self, home: Path) -> Iterator[Sighting]:
        paths = record_paths(home)
        self._records = {
            path: read_record(path) or self._records.get(path) or _await_record(path) for path in paths
        }
        for path, record in self._records.items():
            with suppress(OSError):  # it has just ended
                if sighting := self._sighting(home, record, path):
                    yield sighting

    def read_row(self, row: dict[str, Any]) -> list[Said] | None:
        return read_row(row)

    def subagent_transcripts(self, transcript: Path) -> list[Path]:
        with suppress(OSError):
            return sorted((transcript.with_suffix("") / "subagents").glob("*.jsonl"), key=os.path.getmtime)
        return []

    def message_command(self, session: Session, text: str) -> tuple[str, ...]:
        return ()

    def input_box(self, screen: list[str], cursor: tuple[int, int]) -> InputBox:
        return box_between_rules(screen, cursor, ("❯", ">"))

    def in_conversation(
        self, arguments: tuple[str, ...], conversation_id: str, is_new: bool
    ) -> tuple[str, ...]:
        return in_conversation(arguments, conversation_id, is_new)

    def consult_command(self, home: Path) -> tuple[str, ...]:
        # Even without tools, it would read the file behind any `@PATH` in the text.
        claude = "env", "CLAUDE_CODE_DISABLE_ATTACHMENTS=1", "claude", "-p"
        return *claude, "--tools", "", "--safe-mode", "--strict-mcp-config", "--no-session-persistence"

    def continue_command(self, conversation_id: str) -> tuple[str, ...]:
        return "claude", "--resume", conversation_id

    def _sighting(self, home: Path, record: dict[str, Any], path: Path) -> Sighting | None:
        pid, conversation_id, cwd = record.get("pid"), text_at(record, "sessionId"), text_at(record, "cwd")
        if type(pid) is not int or pid <= 0 or not CONVERSATION_ID.fullmatch(conversation_id):
            return None
        if not os.path.isabs(cwd) or "\0" in cwd or _is_from_a_container(record):
            return None
        started, changed_at = text_at(record, "procStart"), path.stat().st_mtime
        is_alive = processes.is_alive(pid, int(started) if _TICKS.fullmatch(started) else None)
        status = text_at(record, "status")
        is_understood = not status or status in _ACTIVITIES
        return Sighting(
            conversation_id,
            cwd,
            Liveness.ALIVE if is_alive else Liveness.DEAD,
            datetime.fromtimestamp(changed_at, UTC),
            _ACTIVITIES.get(status),
            _transcript(home, cwd, conversation_id, changed_at),
            pid,
            is_interactive=not text_at(record, "entrypoint").startswith("sdk"),
            environment=processes.environment_of(pid) if is_alive else {},
            record=path,
            pane_name=text_at(record, "tmux") or None,
            problem=None if is_understood else f"its record has the unknown status {status[:40]!r}",
        )


def _transcript(home: Path, cwd: str, conversation_id: str, changed_at: float) -> Path | None:
    """It appears with the first prompt, in a folder named after the one where the session began."""
    name, folder = f"{conversation_id}.jsonl", re.sub(r"[^0-9A-Za-z]", "-", cwd)
    usual = home / "projects" / folder[:_LONGEST_FOLDER_NAME] / name
    return usual if usual.exists() else _search(home / "projects", name, changed_at)


@lru_cache(maxsize=256)
def _search(projects: Path, name: str, record_changed_at: float) -> Path | None:
    """This looks in every project, so it is done once for each change of the record."""
    return next(projects.glob(f"*/{name}"), None)


def _await_record(path: Path) -> dict[str, Any]:
    """It is rewritten in place. Caught in between by a first look, its session would seem to have ended."""
    with suppress(OSError):
        while 0 <= time.time() - path.stat().st_mtime < _REWRITTEN_WITHIN:
            time.sleep(_REREAD_SECONDS)
            if record := read_record(path):
                return record
    return {}


def _is_from_a_container(record: dict[str, Any]) -> bool:
    """Its pid would name some other process here, or none."""
    domain, ours = text_at(record, "pidDomain"), processes.own_pid_namespace()
    return "pid:[" in domain and ours is not None and not domain.endswith(ours)


PROGRAM = ClaudeCode
