"""The `[[notify]]` tables."""

import re

from console.config.model import Channel, ChannelKind
from console.config.table import ConfigTable
from console.config.variables import reference_fault

CHANNEL_KEYS = frozenset({"kind", "url", "secret", "mention", "name"})
_PLAIN_NAME = r"[A-Za-z0-9_-]{1,64}"


def read_channels(tables: list[ConfigTable]) -> tuple[Channel, ...]:
    taken: set[str] = set()
    for table in tables:
        table.allow_only(CHANNEL_KEYS)
        if name := table.name("name"):
            if not re.fullmatch(_PLAIN_NAME, name):
                raise table.error("name", "must be 1 to 64 letters, digits, '_' and '-'")
            if name in taken:
                raise table.error("name", "is already another channel's; choose another")
            taken.add(name)
    channels = []
    for table in tables:
        channels.append(_read_channel(table, taken))
        taken.add(channels[-1].name)
    return tuple(channels)


def _read_channel(table: ConfigTable, taken: set[str]) -> Channel:
    kind = table.choice("kind", ChannelKind)
    if kind is None:
        raise table.error("kind", f"is missing; set it to one of {', '.join(ChannelKind)}")
    url, secret = _secret_text(table, "url"), _secret_text(table, "secret")
    if url is None:
        raise table.error("url", 'is missing; add a line like url = "${FEISHU_WEBHOOK}"')
    if kind is ChannelKind.APPRISE:
        if secret:
            raise table.error("secret", "Apprise takes its credentials in the url; remove this line")
    elif not url.lower().startswith(("https://", "http://", "${")):
        raise table.error("url", "must begin with https://, http:// or a variable written as ${NAME}")
    mention = table.names("mention")
    if mention and kind is not ChannelKind.FEISHU:
        raise table.error("mention", "works only for feishu; remove this line")
    if len(mention) > 50 or not all(re.fullmatch(_PLAIN_NAME, member) for member in mention):
        raise table.error("mention", 'takes up to 50 of "all", open ids (ou_...) and user ids, not emails')
    return Channel(table.name("name") or _free_name(kind, taken), kind, url, secret, mention)


def _secret_text(table: ConfigTable, key: str) -> str | None:
    text = table.text(key)
    if text is None:
        return None
    if fault := reference_fault(text):
        raise table.error(key, fault)
    return text.strip()


def _free_name(kind: ChannelKind, taken: set[str]) -> str:
    name, number = kind.value, 1
    while name in taken:
        number += 1
        name = f"{kind}-{number}"
    return name
