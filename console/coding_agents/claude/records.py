"""Claude Code's folder, and its record of each running session in `sessions/PID.json`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from console.coding_agents.json_rows import object_in
from console.coding_agents.program import users_home
from store.files.safe_files import open_regular

CONVERSATION_ID = re.compile(r"[0-9A-Za-z][0-9A-Za-z-]{5,63}")
_LONGEST_RECORD = 64 * 1024


def claude_home(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("CLAUDE_CONFIG_DIR") or users_home(environment) / ".claude")


def record_paths(home: Path) -> list[Path]:
    return sorted((home / "sessions").glob("*.json"))


def read_record(path: Path) -> dict[str, Any]:
    """Empty if it has gone, or is in the middle of being rewritten."""
    try:
        with open_regular(path) as file:
            return object_in(file.read(_LONGEST_RECORD))
    except OSError:
        return {}
