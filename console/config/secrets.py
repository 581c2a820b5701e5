"""Which values of the config and the environment are secrets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from console.config.variables import expanded_or_empty
from store.known_secrets import SHORTEST_KNOWN_SECRET
from store.secret_choice import secrets_among, url_passwords, url_tokens

if TYPE_CHECKING:
    from console.config.model import Channel, Config


def secret_values(config: Config, environ: Mapping[str, str]) -> tuple[str, ...]:
    """The secrets of the environment, the channels, and the agents' variables and commands."""
    values = secrets_among(environ)
    for channel in config.channels:
        values.update(channel_secrets(channel, environ))
    commands = [config.resume_command, config.analyst_command]
    for agent in config.agents.values():
        values |= secrets_among({name: expanded_or_empty(text, environ) for name, text in agent.env.items()})
        commands += [agent.command, agent.review_command, agent.resume_command]
    for command in commands:
        values |= _secrets_in_command(command)
    return _maskable(values - config.agents.keys())


def channel_secrets(channel: Channel, environ: Mapping[str, str]) -> tuple[str, ...]:
    """A channel's URL and secret, and the parts of the URL that would give it away."""
    url = expanded_or_empty(channel.url, environ)
    return _maskable(
        {url, expanded_or_empty(channel.secret or "", environ), *url_tokens(url), *url_passwords(url)}
    )


def _secrets_in_command(command: Sequence[str]) -> set[str]:
    """As in `--token VALUE`, `--token=VALUE` and `env TOKEN=VALUE`."""
    named = {}
    for word, following in pairwise([*command, ""]):
        name, equals, value = word.partition("=")
        if equals and " " not in name:
            named[name] = value
        elif word.startswith("--") and not following.startswith("-") and not following.isalpha():
            named[word] = following
    return secrets_among({name: value for name, value in named.items() if not {"$", " "} & set(value)})


def _maskable(values: set[str]) -> tuple[str, ...]:
    return tuple(sorted(value for value in values if len(value) >= SHORTEST_KNOWN_SECRET))
