"""Which values of the config and the environment are secrets."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from console.config.variables import expand
from store.errors import FixableError
from store.text import SHORTEST_KNOWN_SECRET

if TYPE_CHECKING:
    from console.config.model import Channel, Config

_SECRET_ENDINGS = ("KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD")
_SHORTEST_TOKEN = 16


def secret_values(config: Config, environ: Mapping[str, str]) -> tuple[str, ...]:
    """Literal values to mask in logs, longest first, so that none is left half masked."""
    values = {value for channel in config.channels for value in channel_secrets(channel, environ)}
    values.update(environ.get(name, "") for name in ("PGPASSWORD", "PGSSLPASSWORD"))
    values.update(_passwords_in(environ.get("AGENT_CONSOLE_DB", "")))
    named = [(name, value) for name, value in environ.items() if _names_secret(name)]
    for agent in config.agents.values():
        named += [(name, _expanded(text, environ)) for name, text in agent.env.items() if _names_secret(name)]
    values.update(value for _, value in named if not value.startswith(("/", "~", "./")))
    return _maskable(values)


def channel_secrets(channel: Channel, environ: Mapping[str, str]) -> tuple[str, ...]:
    """A channel's URL and secret, and the parts of the URL that would give it away. Longest first."""
    url = _expanded(channel.url, environ)
    after_host = url.partition("://")[2].partition("/")[2]
    tokens = [part for part in re.split(r"[/?&=#]", after_host) if len(part) >= _SHORTEST_TOKEN]
    return _maskable({url, _expanded(channel.secret or "", environ), *tokens, *_passwords_in(url)})


def _names_secret(name: str) -> bool:
    return name.upper().endswith(_SECRET_ENDINGS)


def _passwords_in(url: str) -> list[str]:
    from urllib.parse import unquote

    authority = url.partition("://")[2].partition("/")[0]
    found = [authority.rpartition("@")[0].partition(":")[2], *re.findall(r"[?&]password=([^&]*)", url)]
    return found + [unquote(password) for password in found]


def _maskable(values: set[str]) -> tuple[str, ...]:
    long_enough = (value for value in values if len(value) >= SHORTEST_KNOWN_SECRET)
    return tuple(sorted(long_enough, key=lambda value: (-len(value), value)))


def _expanded(text: str, environ: Mapping[str, str]) -> str:
    try:
        return expand(text, environ).strip()
    except FixableError:
        return ""  # what is not set cannot leak
