"""The keys of agent-console.toml, each declared once. `${NAME}` is still unexpanded here."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    InstanceOf,
    PlainValidator,
    StrictBool,
    model_validator,
)

from console.config import values
from console.config.values import BadKeyError, Command, Duration, Name, Names, Table, Text, TextOrEmpty
from console.config.variables import check_references
from console.notify.registry import ChannelKind, adapter_of
from store.records.agents import RunnerSpec
from store.records.policy import Policy
from store.records.spend import Price
from store.records.vocabulary import Language, Restart

if TYPE_CHECKING:
    from console.diagnosis.rules import Rule
else:
    Rule = Any  # its module is imported only for a config that has rules

MOST_REPLICAS = 1000
_MOST_CHANNELS = 100
_PLAIN_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_IS_PLAIN = values.must(_PLAIN_NAME.fullmatch, "must be 1 to 64 letters, digits, '_' and '-'")


def _variable_name(name: str) -> str:
    if not name or "=" in name or not name.isprintable():
        raise ValueError("cannot name an environment variable; rename it")
    if name in ("AGENT_CONSOLE_AGENT", "AGENT_CONSOLE_MAILBOX"):
        raise ValueError("is set by the monitor; remove it")
    return name


def _rule(table: object) -> Rule:
    from console.diagnosis.rules import parse_rule

    if not isinstance(table, dict):
        raise ValueError("must be a table; begin each with [[diagnosis]], in double brackets")
    if isinstance(category := table.get("category"), str):
        table = table | {"category": category.lower()}
    return parse_rule(table)


def _schedule(text: str) -> str:
    from console.rules.schedule import next_slot

    try:
        next_slot(text, datetime.now(UTC), UTC)
    except ValueError as error:
        fields = 'minute, hour, day, month and weekday, like "0 2 * * *"'
        raise ValueError(f"{text!r} is no cron schedule ({error}); give {fields}") from None
    return text


def _pressed(value: object) -> str:
    if value == []:
        raise ValueError("names no key; give it one or remove the line")
    return ",".join(values.read(Names, value)) if isinstance(value, list) else str(values.read(Name, value))


def _flatten(table: object, prefix: str = "") -> Any:
    """Undo TOML's reading of a dotted binding id as nested tables."""
    if not isinstance(table, dict):
        return table
    flat = {}
    for name, value in table.items():
        if isinstance(value, dict) and prefix.count(".") < 4:
            flat.update(_flatten(value, f"{prefix}{name}."))
        else:
            flat[prefix + name] = value
    return flat


Variable = Annotated[str, AfterValidator(_variable_name)]
Expandable = Annotated[TextOrEmpty, BeforeValidator(values.as_text), AfterValidator(check_references)]
Secret = Annotated[Text, AfterValidator(check_references), AfterValidator(str.strip)]
OwnRule = Annotated[Rule, PlainValidator(_rule)]
Pressed = Annotated[str, PlainValidator(_pressed)]


class AgentConfig(Table):
    """`[agents.ID]`. Its runner's keys and the policy's may stand in that table too."""

    command: Command = ()
    role: Name | None = None
    tags: Names = ()
    restart: Restart = Restart.ON_FAILURE
    schedule: Annotated[Name, AfterValidator(_schedule)] | None = None
    continue_conversation: StrictBool = False
    cwd: Path = Path()
    env: dict[Variable, Expandable] = Field(default_factory=dict, repr=False)
    env_file: tuple[Path, ...] = ()
    replicas: Annotated[int, values.between(0, MOST_REPLICAS)] | None = None
    max_memory: values.Size | None = None
    user: Name | None = None
    host: Name | None = None
    review_command: Command = ()
    resume_command: Command = ()
    policy: InstanceOf[Policy] | None = None
    """The whole merged policy, if this agent's table overrides any of it."""
    # Not keys: the loader works these out.
    id: str
    runner: InstanceOf[RunnerSpec] | None = None
    sets_activity_timeout: bool = False
    replica_of: str | None = None
    """The name of its table, if that has `replicas`."""
    replica: int | None = None
    warnings: tuple[str, ...] = ()
    """What in its table a shell would read otherwise, each with the working spelling."""
    selected_by: str | None = None
    """The name of the selection that it is, or that found it."""

    @property
    def table_name(self) -> str:
        return self.replica_of or self.id

    @property
    def named_warnings(self) -> tuple[str, ...]:
        return tuple(f"{self.table_name}: {warning}" for warning in self.warnings)


class Channel(Table):
    kind: ChannelKind = Field(description=f"set it to one of {', '.join(ChannelKind)}")
    url: Secret = Field(repr=False, description='add a line like url = "${FEISHU_WEBHOOK}"')
    secret: Secret | None = Field(default=None, repr=False)
    mention: Names = ()
    name: Annotated[Name, _IS_PLAIN] = ""
    """Unique once loaded, and safe to show and store."""

    @model_validator(mode="after")
    def _suits_its_kind(self) -> Self:
        adapter = adapter_of(self.kind)
        for key in ("secret", "mention"):
            if getattr(self, key) and key not in adapter.keys:
                takers = " and ".join(kind for kind in ChannelKind if key in adapter_of(kind).keys)
                raise BadKeyError(key, f"works only for {takers}; remove this line")
        if adapter.takes_http_url and not self.url.lower().startswith(("https://", "http://", "${")):
            raise BadKeyError("url", "must begin with https://, http:// or a variable written as ${NAME}")
        if len(self.mention) > 50 or not all(map(_PLAIN_NAME.fullmatch, self.mention)):
            raise BadKeyError(
                "mention", 'takes up to 50 of "all", open ids (ou_...) and user ids, not emails'
            )
        return self


def _named(channels: tuple[Channel, ...]) -> tuple[Channel, ...]:
    if len(channels) > _MOST_CHANNELS:
        raise ValueError(f"has more than {_MOST_CHANNELS} channels; remove some")
    names = [channel.name for channel in channels]
    for index, channel in enumerate(channels):
        if channel.name and channel.name in names[:index]:
            raise BadKeyError(index, "name", "is already another channel's; choose another")
        name, number = channel.kind.value, 1
        while name in names:
            number += 1
            name = f"{channel.kind}-{number}"
        names[index] = channel.name or name
    return tuple(each.model_copy(update={"name": name}) for each, name in zip(channels, names, strict=True))


class MetricsConfig(Table):
    port: Annotated[int, values.between(1, 65535)] = Field(description="add a line like port = 9464")
    address: Name = "127.0.0.1"


Dollars = Annotated[float, values.between(0, 1_000_000, float)]


class PriceConfig(Table):
    """`[prices.MODEL]`, in US dollars a million tokens."""

    input: Dollars = Field(description="add a line like input = 3")
    output: Dollars = Field(description="add a line like output = 15")
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None
    cache_write_1h: Dollars | None = None

    @property
    def price(self) -> Price:
        read = self.input if self.cache_read is None else self.cache_read
        write = self.input if self.cache_write is None else self.cache_write
        return Price(
            self.input,
            self.output,
            read,
            write,
            write if self.cache_write_1h is None else self.cache_write_1h,
        )


def _quoted_models(prices: object) -> object:
    """TOML reads a name with a dot as a table in a table."""
    for name, table in prices.items() if isinstance(prices, dict) else ():
        for rest, inner in table.items() if isinstance(table, dict) else ():
            if isinstance(inner, dict):
                raise ValueError(f'a name with a dot needs quotes, like [prices."{name}.{rest}"]')
    return prices


class BudgetConfig(Table):
    daily: Annotated[float, values.between(0.0001, kind=float)] | None = None


class Config(Table):
    language: Language = Language.EN
    resume_command: Command = ()
    analyst_command: Command = ()
    analyst_timeout: Duration = timedelta(minutes=5)
    keep_checkins: Duration = timedelta(days=7)
    keep_history: Duration = timedelta(days=30)
    theme: Annotated[Name, AfterValidator(str.lower)] | None = None
    discover: StrictBool = True
    policy: InstanceOf[Policy] = Policy()
    agents: Mapping[str, InstanceOf[AgentConfig]] = {}
    channels: Annotated[tuple[Channel, ...], AfterValidator(_named)] = Field(default=(), alias="notify")
    diagnosis_rules: tuple[OwnRule, ...] = Field(default=(), alias="diagnosis")
    metrics: MetricsConfig | None = None
    prices: Annotated[Mapping[str, PriceConfig], BeforeValidator(_quoted_models)] = {}
    budget: BudgetConfig | None = None
    keys: Annotated[Mapping[str, Pressed], BeforeValidator(_flatten)] = {}
    selections: tuple[InstanceOf[AgentConfig], ...] = ()
    """Not a key: the loader gathers the tables that select agents, such as `[[kubernetes]]`."""

    @classmethod
    def key_names(cls) -> set[str]:
        return super().key_names() - {"selections"}
