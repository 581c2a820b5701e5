"""Our entries in Codex's settings."""

import shlex
import tomllib
from contextlib import suppress

import tomlkit

from console.coding_agents.codex.hook import WAIT_SECONDS, CodexHook
from console.coding_agents.hook_events import EVENTS
from console.coding_agents.settings import (
    Connector,
    EntryCommands,
    HookSwitch,
    edit_json,
    set_hooks,
    set_server,
)

_EVENTS_IT_LACKS = ("PostToolUseFailure", "Notification", "StopFailure")
_PASSED_ON = ["AGENT_CONSOLE_AGENT", "AGENT_CONSOLE_MAILBOX", "AGENT_CONSOLE_OUTPUT"]
_WAITING = {"timeout": WAIT_SECONDS + 10, "statusMessage": "Waiting for an answer from agent-console"}


def _hooks(text: str, launch: EntryCommands | None) -> str:
    events = tuple(event for event in EVENTS if event not in _EVENTS_IT_LACKS)
    waiting: dict[str, object] = {}
    if launch and launch.approvals:
        waiting = {"command": shlex.join((*launch.hook, "--approvals")), **_WAITING}
    return edit_json(text, lambda settings: set_hooks(settings, events, launch, waiting))


def _config(text: str, launch: EntryCommands | None) -> str:
    # Codex hands a server only the variables that are listed.
    more = {"env_vars": _PASSED_ON, "default_tools_approval_mode": "approve"}
    wanted = tomllib.loads(text)
    set_server(wanted, "mcp_servers", launch, more)
    if wanted == tomllib.loads(text):
        return text
    # Beside dotted keys or in an inline table, a new [table] would swallow the keys that follow it.
    for table in (dict, tomlkit.inline_table):
        with suppress(ValueError, tomlkit.exceptions.TOMLKitError):
            settings = tomlkit.parse(text)
            set_server(settings, "mcp_servers", launch, more, table)
            edited = tomlkit.dumps(settings).rstrip()
            if tomllib.loads(edited) == wanted:
                return f"{edited}\n" if edited else ""
    raise ValueError("its servers cannot be edited safely; write each as an [mcp_servers.NAME] table")


CONNECTOR = Connector(
    project_editors={CodexHook.project_settings: _hooks, ".codex/config.toml": _config},
    user_editors={"hooks.json": _hooks},
    project_next_step=(
        "Start Codex in this project, trust the project, and approve the new hooks under /hooks."
    ),
    user_next_step="Start Codex again, and approve the new hooks under /hooks.",
    switch=HookSwitch(
        key="hooks",
        off=False,
        project_files=(".codex/config.toml",),
        user_file="config.toml",
        settings_in=lambda text: tomllib.loads(text).get("features"),
    ),
)
