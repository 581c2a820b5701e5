"""Our entries in Claude Code's settings."""

import json
from typing import Any

from console.coding_agents.claude.hook import ClaudeHook
from console.coding_agents.hook_events import EVENTS
from console.coding_agents.settings import (
    SERVER,
    Connector,
    EntryCommands,
    HookSwitch,
    edit_json,
    part_of,
    put_or_drop,
    set_hooks,
    set_member,
    set_server,
)

_WAITING = {"timeout": 7 * 24 * 3600}


def _project_settings(text: str, launch: EntryCommands | None) -> str:
    def edit(settings: dict[str, Any]) -> None:
        serves = bool(launch and launch.mcp)
        set_hooks(settings, EVENTS, launch, _WAITING)
        set_member(settings, "enabledMcpjsonServers", SERVER, serves)
        permissions = part_of(settings, "permissions", dict)
        if set_member(permissions, "allow", f"mcp__{SERVER}", serves):
            put_or_drop(settings, "permissions", permissions)

    return edit_json(text, edit)


def _servers(text: str, launch: EntryCommands | None) -> str:
    return edit_json(text, lambda settings: set_server(settings, "mcpServers", launch, {}))


def _user_settings(text: str, launch: EntryCommands | None) -> str:
    return edit_json(text, lambda settings: set_hooks(settings, EVENTS, launch, _WAITING))


CONNECTOR = Connector(
    project_editors={ClaudeHook.project_settings: _project_settings, ".mcp.json": _servers},
    user_editors={"settings.json": _user_settings},
    project_next_step="Start Claude Code in this project. Each session appears as an agent.",
    user_next_step=(
        "Claude Code now reports from every project, and its next prompts can be answered from here."
    ),
    switch=HookSwitch(
        key="disableAllHooks",
        off=True,
        project_files=(ClaudeHook.project_settings, ".claude/settings.json"),
        user_file="settings.json",
        settings_in=json.loads,
    ),
)
