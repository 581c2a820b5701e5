"""`${NAME}` and `{agent}` in the config, and which of the monitor's variables others may see.

Variables are expanded on use, not on load: an operator's shell lacks the monitor's secrets.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from store.errors import FixableError
from store.known_secrets import SHORTEST_KNOWN_SECRET

if TYPE_CHECKING:
    from console.config.model import Channel, Config

REPLICA_VARIABLE = "AGENT_CONSOLE_REPLICA"
_REFERENCE = re.compile(r"\$\$\{|\$\{(?:([A-Za-z_][A-Za-z0-9_]*+)\})?")
_MALFORMED = "has a ${ that is not of the form ${NAME}"
_ESCAPE_IT = "write $${ for those two characters themselves"
_DATABASE = "AGENT_CONSOLE_DB"
_DATABASE_PASSWORDS = ("PGPASSWORD", "PGSSLPASSWORD")
_DATABASE_SERVER = ("PGDATABASE", "PGHOST", "PGHOSTADDR", "PGPORT", "PGSERVICE", "PGSERVICEFILE")
_DATABASE_LOGIN = ("PGUSER", "PGPASSFILE", "PGSSLCERT", "PGSSLKEY", *_DATABASE_PASSWORDS)
_MONITOR_ONLY = frozenset({_DATABASE, *_DATABASE_SERVER, *_DATABASE_LOGIN})
# These tell a program that it runs inside whatever started the monitor. Keys and settings are not among them.
_OF_THE_SESSION = re.compile(
    r"""
      CLAUDECODE | CLAUDE_(PID|PROJECT_DIR|ENV_FILE|PLUGIN_ROOT|PLUGIN_DATA|EFFORT) | AI_AGENT
    | CLAUDE_CODE_(ENTRYPOINT|EXECPATH|SSE_PORT|SESSION_ID|SESSION_ATTENDED)
    | CLAUDE_CODE_(CHILD|MESSAGING|PERSONS|STARTER)_\w+
    | CODEX_(THREAD_ID|SESSION_ID|CI|SANDBOX|SANDBOX_NETWORK_DISABLED|MANAGED_\w+)
    | CODEX_(TOOL_CALL_ID|PERMISSION_PROFILE|VERSION)
    | GEMINI_CLI | CURSOR_AGENT
    | TMUX | TMUX_PANE | STY | ZELLIJ | ZELLIJ_(PANE_ID|SESSION_NAME) | SSH_(TTY|CLIENT|CONNECTION) | GPG_TTY
    | NOTIFY_SOCKET | WATCHDOG_\w* | LISTEN_(PID|FDS|FDNAMES) | INVOCATION_ID | JOURNAL_STREAM
    | SYSTEMD_EXEC_PID | MAINPID | MANAGERPID | MEMORY_PRESSURE_(WATCH|WRITE)
    | AGENT_CONSOLE_(AGENT|MAILBOX|REPLICA)
    """,
    re.VERBOSE,
)
_OF_THE_TERMINAL = re.compile(
    r"""
      COLUMNS | LINES | WINDOWID | TERM_(PROGRAM|PROGRAM_VERSION|SESSION_ID) | ITERM_SESSION_ID | WT_SESSION
    | KITTY_(PID|WINDOW_ID|LISTEN_ON) | WEZTERM_PANE | VSCODE_IPC_HOOK_CLI | OLDPWD
    """,
    re.VERBOSE,
)


class UnsetVariableError(FixableError):
    """A `${NAME}` names no variable."""


def expand(text: str, environ: Mapping[str, str]) -> str:
    def value(match: re.Match[str]) -> str:
        if match[0] == "$${":
            return "${"
        if not match[1]:
            raise FixableError(f"a value in the config {_MALFORMED}", _ESCAPE_IT)
        if match[1] not in environ:
            fix = "set it in the monitor's environment and restart the monitor"
            raise UnsetVariableError(f"{match[1]} is not set", fix)
        return environ[match[1]]

    return _REFERENCE.sub(value, text)


def references_in(text: str) -> list[str]:
    return [name for name in _REFERENCE.findall(text) if name]


def check_references(text: str) -> str:
    """Raise ValueError if no environment could expand this text."""
    if any(match[0] == "${" for match in _REFERENCE.finditer(text)):
        raise ValueError(f"{_MALFORMED}; {_ESCAPE_IT}")
    return text


def fill(command: Iterable[str], agent_id: str) -> tuple[str, ...]:
    return tuple(word.replace("{agent}", agent_id) for word in command)


def handed_on(config: Config, environ: Mapping[str, str]) -> dict[str, str]:
    """The monitor's environment, without its secrets and without what belongs to its own session."""
    texts = [text for channel in config.channels for text in _texts(channel)]
    withheld = _MONITOR_ONLY.union(name for text in texts for name in references_in(text))
    secrets = {value for text in texts if (value := expanded_or_empty(text, environ))}
    if "://" in environ.get(_DATABASE, ""):
        secrets.add(environ[_DATABASE])
    long_secrets = [secret for secret in secrets if len(secret) >= SHORTEST_KNOWN_SECRET]
    return {
        name: value
        for name, value in environ.items()
        if name not in withheld
        and not _OF_THE_SESSION.fullmatch(name)
        and value not in secrets
        and not any(secret in value for secret in long_secrets)
    }


def without_terminal(environ: Mapping[str, str]) -> dict[str, str]:
    """The environment for a monitor that outlives the terminal in which it is started."""
    return {
        name: value
        for name, value in environ.items()
        if not (_OF_THE_SESSION.fullmatch(name) or _OF_THE_TERMINAL.fullmatch(name))
    }


def _texts(channel: Channel) -> tuple[str, ...]:
    return (channel.url, channel.secret) if channel.secret else (channel.url,)


def expanded_or_empty(text: str, environ: Mapping[str, str]) -> str:
    try:
        return expand(text, environ).strip()
    except FixableError:
        return ""  # what is not set cannot leak
