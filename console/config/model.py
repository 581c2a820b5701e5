"""What agent-console.toml says, once checked. `${NAME}` is still unexpanded here."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

from store.records.policy import Policy
from store.records.vocabulary import Language, Restart

if TYPE_CHECKING:
    from console.diagnosis.rules import Rule


class ChannelKind(StrEnum):
    FEISHU = "feishu"
    WEBHOOK = "webhook"
    APPRISE = "apprise"


@dataclass(frozen=True, slots=True)
class AgentConfig:
    id: str
    command: tuple[str, ...] = ()
    container: str | None = None
    role: str | None = None
    tags: tuple[str, ...] = ()
    restart: Restart = Restart.ON_FAILURE
    cwd: Path = Path()
    """Absolute once loaded; the workspace unless the file names another."""
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    user: str | None = None
    host: str | None = None
    review_command: tuple[str, ...] = ()
    resume_command: tuple[str, ...] = ()
    policy: Policy | None = None
    """The whole merged policy, if this agent's table overrides any of it."""
    sets_activity_timeout: bool = False


@dataclass(frozen=True, slots=True)
class Channel:
    name: str
    """Unique, and safe to show and store."""
    kind: ChannelKind
    url: str = field(repr=False)
    secret: str | None = field(default=None, repr=False)
    mention: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class MetricsConfig:
    port: int
    address: str = "127.0.0.1"


@dataclass(frozen=True, slots=True)
class Config:
    language: Language = Language.EN
    resume_command: tuple[str, ...] = ()
    analyst_command: tuple[str, ...] = ()
    analyst_timeout: timedelta = timedelta(minutes=5)
    policy: Policy = field(default_factory=Policy)
    agents: Mapping[str, AgentConfig] = field(default_factory=dict)
    channels: tuple[Channel, ...] = ()
    diagnosis_rules: tuple[Rule, ...] = ()
    metrics: MetricsConfig | None = None
    keys: Mapping[str, str] = field(default_factory=dict)
    theme: str | None = None
    keep_checkins: timedelta = timedelta(days=7)
