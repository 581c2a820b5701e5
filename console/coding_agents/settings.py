"""Our entries in a coding agent's settings. Each editor takes a file's text and gives its new text.

With `launch` None, an editor removes our entries. An empty text stands for no file. A text that cannot be
understood raises ValueError.
"""

import copy
import json
import re
import shlex
import tomllib
from collections.abc import Callable, Mapping, MutableMapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import tomlkit

from console.coding_agents.hook_events import CODEX_WAIT_SECONDS, EVENTS
from console.coding_agents.hook_routing import USER_ENTRY, is_project_entry

SERVER = "agent-console"
_CODEX_LACKS = ("PostToolUseFailure", "Notification", "StopFailure")
_PASSED_ON = ["AGENT_CONSOLE_AGENT", "AGENT_CONSOLE_MAILBOX", "AGENT_CONSOLE_OUTPUT"]
_CLAUDE_WAITING = {"timeout": 7 * 24 * 3600}
_CODEX_WAITING = {
    "timeout": CODEX_WAIT_SECONDS + 10,
    "statusMessage": "Waiting for an answer from agent-console",
}
_Shape = TypeVar("_Shape")


@dataclass(frozen=True, slots=True)
class EntryCommands:
    hook: tuple[str, ...]
    mcp: tuple[str, ...] | None
    """None where the MCP extra is not installed."""
    approvals: bool = False
    """Whether Codex's prompts wait for an operator."""


Editor = Callable[[str, EntryCommands | None], str]


def _claude_settings(text: str, launch: EntryCommands | None) -> str:
    def edit(settings: dict[str, Any]) -> None:
        serves = bool(launch and launch.mcp)
        _set_hooks(settings, EVENTS, launch, _CLAUDE_WAITING)
        _set_member(settings, "enabledMcpjsonServers", SERVER, serves)
        permissions = _part(settings, "permissions", dict)
        if _set_member(permissions, "allow", f"mcp__{SERVER}", serves):
            _put(settings, "permissions", permissions)

    return _edit_json(text, edit)


def _claude_servers(text: str, launch: EntryCommands | None) -> str:
    return _edit_json(text, lambda settings: _set_server(settings, "mcpServers", launch, {}))


def _codex_hooks(text: str, launch: EntryCommands | None) -> str:
    events = tuple(event for event in EVENTS if event not in _CODEX_LACKS)
    waiting: dict[str, object] = {}
    if launch and launch.approvals:
        waiting = {"command": shlex.join((*launch.hook, "--approvals")), **_CODEX_WAITING}
    return _edit_json(text, lambda settings: _set_hooks(settings, events, launch, waiting))


def _claude_user_settings(text: str, launch: EntryCommands | None) -> str:
    return _edit_json(text, lambda settings: _set_hooks(settings, EVENTS, launch, _CLAUDE_WAITING))


def _codex_config(text: str, launch: EntryCommands | None) -> str:
    # Codex hands a server only the variables that are listed.
    more = {"env_vars": _PASSED_ON, "default_tools_approval_mode": "approve"}
    wanted = tomllib.loads(text)
    _set_server(wanted, "mcp_servers", launch, more)
    if wanted == tomllib.loads(text):
        return text
    # Beside dotted keys or in an inline table, a new [table] would swallow the keys that follow it.
    for table in (dict, tomlkit.inline_table):
        with suppress(ValueError, tomlkit.exceptions.TOMLKitError):
            settings = tomlkit.parse(text)
            _set_server(settings, "mcp_servers", launch, more, table)
            edited = tomlkit.dumps(settings).rstrip()
            if tomllib.loads(edited) == wanted:
                return f"{edited}\n" if edited else ""
    raise ValueError("its servers cannot be edited safely; write each as an [mcp_servers.NAME] table")


EDITORS: dict[str, dict[str, Editor]] = {
    # The local settings, because the commands hold this machine's paths.
    "claude": {".claude/settings.local.json": _claude_settings, ".mcp.json": _claude_servers},
    "codex": {".codex/hooks.json": _codex_hooks, ".codex/config.toml": _codex_config},
}
USER_EDITORS: dict[str, dict[str, Editor]] = {
    "claude": {"settings.json": _claude_user_settings},
    "codex": {"hooks.json": _codex_hooks},
}


def _edit_json(text: str, edit: Callable[[dict[str, Any]], None]) -> str:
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


def _set_hooks(
    settings: dict[str, Any],
    events: tuple[str, ...],
    launch: EntryCommands | None,
    waiting: Mapping[str, object],
) -> None:
    """`waiting` goes into the entry of the one event that may wait for an operator."""
    hooks = _part(settings, "hooks", dict)
    for event in events:
        more = waiting if event == "PermissionRequest" else {}
        ours = (
            {"hooks": [{"type": "command", "command": shlex.join(launch.hook), **more}]} if launch else None
        )
        groups = _part(hooks, event, list)
        stripped = (group if group == ours else _without_ours(group) for group in groups)
        kept = [group for group in stripped if group]
        if ours and ours not in kept:
            kept.append(ours)
        if kept != groups:
            _put(hooks, event, kept)
            _put(settings, "hooks", hooks)


def _without_ours(group: object) -> object:
    if not isinstance(group, dict) or not isinstance(group.get("hooks"), list):
        return group
    others = [hook for hook in group["hooks"] if not _is_ours(hook)]
    return {**group, "hooks": others} if others or not group["hooks"] else None


def _is_ours(hook: object) -> bool:
    command = str(hook.get("command")) if isinstance(hook, dict) else ""
    return is_project_entry(command) or USER_ENTRY in command


def _set_server(
    settings: MutableMapping[str, Any],
    key: str,
    launch: EntryCommands | None,
    more: Mapping[str, object],
    table: Callable[[], MutableMapping[str, Any]] = dict,
) -> None:
    """Add, update or remove our server. Only a new entry gets `more`, so the user's changes stay."""
    servers = _part(settings, key, dict)
    if launch and launch.mcp:
        wanted = {"command": launch.mcp[0], "args": list(launch.mcp[1:])}
        if SERVER in servers:
            _part(servers, SERVER, dict).update(wanted)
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


def _set_member(settings: dict[str, Any], key: str, member: str, wanted: bool) -> bool:
    members = _part(settings, key, list)
    if (member in members) == wanted:
        return False
    _put(settings, key, [*members, member] if wanted else [other for other in members if other != member])
    return True


def _part(settings: MutableMapping[str, Any], key: str, shape: type[_Shape]) -> _Shape:
    value = settings.get(key, shape())
    if not isinstance(value, shape):
        raise ValueError(f"{key} is not {'a list' if shape is list else 'an object'}")
    return value


def _put(settings: dict[str, Any], key: str, value: object) -> None:
    if value:
        settings[key] = value
    else:
        settings.pop(key, None)
