"""`${NAME}` and `{agent}` in the config, and which of the monitor's variables others may see.

Variables are expanded on use, not on load: an operator's shell lacks the monitor's secrets.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from store.errors import FixableError
from store.text import SHORTEST_KNOWN_SECRET

if TYPE_CHECKING:
    from console.config.model import AgentConfig, Channel, Config

_REFERENCE = re.compile(r"\$\$\{|\$\{(?:([A-Za-z_][A-Za-z0-9_]*+)\})?")
_MALFORMED = "has a ${ that is not of the form ${NAME}"
_ESCAPE_IT = "write $${ for those two characters themselves"
_DATABASE = "AGENT_CONSOLE_DB"
_DATABASE_PASSWORDS = ("PGPASSWORD", "PGSSLPASSWORD")
_DATABASE_SERVER = ("PGDATABASE", "PGHOST", "PGHOSTADDR", "PGPORT", "PGSERVICE", "PGSERVICEFILE")
_DATABASE_LOGIN = ("PGUSER", "PGPASSFILE", "PGSSLCERT", "PGSSLKEY", *_DATABASE_PASSWORDS)
_MONITOR_ONLY = frozenset({_DATABASE, *_DATABASE_SERVER, *_DATABASE_LOGIN, "NOTIFY_SOCKET"})


def expand(text: str, environ: Mapping[str, str]) -> str:
    def value(match: re.Match[str]) -> str:
        if match[0] == "$${":
            return "${"
        if not match[1]:
            raise FixableError(f"a value in the config {_MALFORMED}", _ESCAPE_IT)
        if match[1] not in environ:
            fix = "set it in the monitor's environment and restart the monitor"
            raise FixableError(f"{match[1]} is not set", fix)
        return environ[match[1]]

    return _REFERENCE.sub(value, text)


def check_references(text: str) -> str:
    """Raise ValueError if no environment could expand this text."""
    if any(match[0] == "${" for match in _REFERENCE.finditer(text)):
        raise ValueError(f"{_MALFORMED}; {_ESCAPE_IT}")
    return text


def fill(command: Iterable[str], agent_id: str) -> tuple[str, ...]:
    return tuple(word.replace("{agent}", agent_id) for word in command)


def agent_environment(
    config: Config, agent: AgentConfig | None, environ: Mapping[str, str]
) -> dict[str, str]:
    """The monitor's environment without its secrets, plus the agent's own `env`."""
    texts = [text for channel in config.channels for text in _texts(channel)]
    withheld = _MONITOR_ONLY.union(name for text in texts for name in _REFERENCE.findall(text))
    secrets = {value for text in texts if (value := _expanded(text, environ))}
    if "://" in environ.get(_DATABASE, ""):
        secrets.add(environ[_DATABASE])
    long_secrets = [secret for secret in secrets if len(secret) >= SHORTEST_KNOWN_SECRET]
    kept = {
        name: value
        for name, value in environ.items()
        if name not in withheld
        and not name.startswith("WATCHDOG_")
        and value not in secrets
        and not any(secret in value for secret in long_secrets)
    }
    if agent:
        kept.update({name: expand(value, environ) for name, value in agent.env.items()})
    return kept


def _texts(channel: Channel) -> tuple[str, ...]:
    return (channel.url, channel.secret) if channel.secret else (channel.url,)


def _expanded(text: str, environ: Mapping[str, str]) -> str:
    try:
        return expand(text, environ).strip()
    except FixableError:
        return ""  # what is not set cannot leak
