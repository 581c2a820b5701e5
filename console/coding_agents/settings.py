"""Our entries in a coding agent's settings. Each editor takes a file's text and gives its new text.

With `launch` None, an editor removes our entries. An empty text stands for no file. A text that cannot be
understood raises ValueError.
"""

import copy
import json
import re
import shlex
from collections.abc import Callable, Mapping, MutableMapping
from dataclasses import dataclass
from typing import Any, TypeVar

from console.coding_agents.hook_routing import USER_ENTRY, is_project_entry

SERVER = "agent-console"
_Shape = TypeVar("_Shape")


@dataclass(frozen=True, slots=True)
class EntryCommands:
    hook: tuple[str, ...]
    mcp: tuple[str, ...] | None
    """None where the MCP extra is not installed."""
    approvals: bool = False
    """Whether prompts wait for an operator even where that hides the program's own dialog."""


Editor = Callable[[str, EntryCommands | None], str]


@dataclass(frozen=True, slots=True)
class HookSwitch:
    """A setting that turns all hooks off."""

    key: str
    off: bool
    project_files: tuple[str, ...]
    """The most specific first."""
    user_file: str
    settings_in: Callable[[str], object]
    """The part of a file's text that would hold the key."""


@dataclass(frozen=True, slots=True)
class Connector:
    """How one program is made to run our hooks."""

    project_editors: Mapping[str, Editor]
    user_editors: Mapping[str, Editor]
    """By file, in the program's home."""
    project_next_step: str
    user_next_step: str
    switch: HookSwitch


def edit_json(text: str, edit: Callable[[dict[str, Any]], None]) -> str:
    before = json.loads(text, object_pairs_hook=_unique) if text.strip() else {}
    if not isinstance(before, dict):
        raise ValueError("it does not hold a JSON object")
    settings = copy.deepcopy(before)
    edit(settings)
    if settings == before:
        return text
    if not settings:
        return ""
    indent = re.search(r"\n([ \t]+)", text)
    return json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """The pairs as a dict. A repeated key is refused, since rewriting would drop one of its values."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key!r} appears twice")
        found[key] = value
    return found


def set_hooks(
    settings: dict[str, Any],
    events: tuple[str, ...],
    launch: EntryCommands | None,
    waiting: Mapping[str, object],
) -> None:
    """`waiting` goes into the entry of the one event that may wait for an operator."""
    hooks = part_of(settings, "hooks", dict)
    for event in events:
        more = waiting if event == "PermissionRequest" else {}
        ours = (
            {"hooks": [{"type": "command", "command": shlex.join(launch.hook), **more}]} if launch else None
        )
        groups = part_of(hooks, event, list)
        stripped = (group if group == ours else _without_ours(group) for group in groups)
        kept = [group for group in stripped if group]
        if ours and ours not in kept:
            kept.append(ours)
        if kept != groups:
            put_or_drop(hooks, event, kept)
            put_or_drop(settings, "hooks", hooks)


def _without_ours(group: object) -> object:
    if not isinstance(group, dict) or not isinstance(group.get("hooks"), list):
        return group
    others = [hook for hook in group["hooks"] if not _is_ours(hook)]
    return {**group, "hooks": others} if others or not group["hooks"] else None


def _is_ours(hook: object) -> bool:
    command = str(hook.get("command")) if isinstance(hook, dict) else ""
    return is_project_entry(command) or USER_ENTRY in command


def set_server(
    settings: MutableMapping[str, Any],
    key: str,
    launch: EntryCommands | None,
    more: Mapping[str, object],
    table: Callable[[], MutableMapping[str, Any]] = dict,
) -> None:
    """Add, update or remove our server. Only a new entry gets `more`, so the user's changes stay."""
    servers = part_of(settings, key, dict)
    if launch and launch.mcp:
        wanted = {"command": launch.mcp[0], "args": list(launch.mcp[1:])}
        if SERVER in servers:
            part_of(servers, SERVER, dict).update(wanted)
            return
        server = table()
        server.update({**wanted, **more})
        if key in settings:
            servers[SERVER] = server
        else:
            settings[key] = {SERVER: server}
    elif SERVER in servers:
        del servers[SERVER]
        if not servers:
            settings.pop(key, None)


def set_member(settings: dict[str, Any], key: str, member: str, wanted: bool) -> bool:
    members = part_of(settings, key, list)
    if (member in members) == wanted:
        return False
    put_or_drop(
        settings, key, [*members, member] if wanted else [other for other in members if other != member]
    )
    return True


def part_of(settings: MutableMapping[str, Any], key: str, shape: type[_Shape]) -> _Shape:
    value = settings.get(key, shape())
    if not isinstance(value, shape):
        raise ValueError(f"{key} is not {'a list' if shape is list else 'an object'}")
    return value


def put_or_drop(settings: dict[str, Any], key: str, value: object) -> None:
    if value:
        settings[key] = value
    else:
        settings.pop(key, None)
