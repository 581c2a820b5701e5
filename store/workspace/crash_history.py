"""Another orchestrator's `.agent-crash-history.json`: reading it, and clearing one agent in it."""

import json
from pathlib import Path
from typing import Any

from store.errors import UserError
from store.files import layout
from store.files.safe_files import read_text, replace_file
from store.records.entries import CrashAccount, Reading, RecordedCrash
from store.text import clean
from store.workspace.fields import Caveats, UnreadableFile, optional_name

LARGEST_HISTORY = 32 * 1024 * 1024
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False, "": False}


def read_history(text: str) -> Reading:
    caveats = Caveats()
    entries = enumerate(_parse(text)["histories"], 1)
    accounts = [_account(entry, number, caveats) for number, entry in entries]
    return Reading(None, accounts=tuple(filter(None, accounts)), caveat=caveats.summary())


def clear_agent(root: Path, agent_id: str) -> bool:
    """Empty an agent's crashes and lift its flag, keeping all else. False if there was nothing to clear."""
    path = root / layout.CRASH_HISTORY
    try:
        for _ in range(5):
            text = read_text(path, LARGEST_HISTORY)
            document = _parse(text)
            entries = [entry for entry in document["histories"] if _needs_clearing(entry, agent_id)]
            if not entries:
                return False
            for entry in entries:  # with the crashes left in, the next one would suspend it again
                entry.update(crashes=[], is_suspended=False, assistant_task_id=None)
            cleared = json.dumps(document, indent=2, ensure_ascii=text.isascii())
            cleared = cleared.encode(errors="backslashreplace").decode()  # half a pair stays an escape
            if read_text(path, LARGEST_HISTORY) == text:  # its owner takes no lock that we could share
                replace_file(path, cleared + ("\n" if text.endswith("\n") else ""))
                return True
    except FileNotFoundError:
        return False
    except UnreadableFile as error:
        raise UserError(f"{layout.CRASH_HISTORY} was left as it is: {error}") from error
    except OSError as error:
        raise UserError(
            f"Cannot change {layout.CRASH_HISTORY}: {error.strerror}. Fix that, then resume again."
        ) from error
    raise UserError(f"{layout.CRASH_HISTORY} keeps changing. Resume again in a moment.")


def _needs_clearing(entry: object, agent_id: str) -> bool:
    return (
        isinstance(entry, dict)
        and _text(entry, "agent_id").strip() == agent_id
        and any(entry.get(key) for key in ("crashes", "is_suspended", "assistant_task_id"))
    )


def _parse(text: str) -> dict[str, Any]:
    try:
        document = json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise UnreadableFile(
            f"not valid JSON at line {error.lineno}, column {error.colno} ({error.msg}): "
            "unless it is still being written, correct it there"
        ) from None
    except (ValueError, RecursionError):
        raise UnreadableFile("its JSON is nested too deeply or has an endless number: correct it") from None
    if not isinstance(document, dict) or not isinstance(document.get("histories"), list):
        raise UnreadableFile('no list of histories: the file should look like {"histories": [...]}')
    return document


def _text(entry: dict[str, Any], key: str) -> str:
    value = entry.get(key)
    return str(value) if isinstance(value, str | int | float) else ""


def _account(entry: object, number: int, caveats: Caveats) -> CrashAccount | None:
    if not isinstance(entry, dict) or not (named := _text(entry, "agent_id").strip()):
        caveats.add(f"entry {number} is left out: give it an agent_id")
        return None
    if not (agent_id := caveats.agent_id(named)):
        return None
    suspended = _FLAGS.get(_text(entry, "is_suspended").strip().lower())
    if suspended is None:
        caveats.add(f"{agent_id} is left out: set its is_suspended to true or false")
        return None
    records = entry.get("crashes") or []
    if not isinstance(records, list):
        caveats.add(f"the crashes of {agent_id} are left out: make them a list")
        records = []
    crashes = filter(None, (_crash(record, agent_id, caveats) for record in records))
    role = optional_name(_text(entry, "role"))
    oldest_first = tuple(sorted(crashes, key=lambda crash: crash.at))
    return CrashAccount(agent_id, None if role == "unknown" else role, oldest_first, suspended)


def _crash(record: object, agent_id: str, caveats: Caveats) -> RecordedCrash | None:
    if not isinstance(record, dict) or not (time := _text(record, "timestamp")):
        caveats.add(f"a crash of {agent_id} is left out: give it a timestamp")
        return None
    if not (at := caveats.time(f"a crash of {agent_id} is left out: its timestamp", time)):
        return None
    reason, task_id = optional_name(_text(record, "reason")), optional_name(_text(record, "task_id"))
    return RecordedCrash(at, clean(_text(record, "log_tail")), reason, task_id)
