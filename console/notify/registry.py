"""The kinds of channel. Each is the module of that name in `channels/`, imported on first use."""

from enum import StrEnum
from importlib import import_module

from console.notify.protocol import Adapter


class ChannelKind(StrEnum):
    FEISHU = "feishu"
    WEBHOOK = "webhook"
    APPRISE = "apprise"


def adapter_of(kind: ChannelKind) -> type[Adapter]:
    adapter: type[Adapter] = import_module(f"console.notify.channels.{kind}").ADAPTER
    return adapter
