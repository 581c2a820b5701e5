"""A host of the fleet, and its monitor."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from store.records.policy import Policy
from store.records.spend import Brake, Prices, Spending
from store.records.vocabulary import Language

SILENT_AFTER = timedelta(seconds=7)
"""A monitor passes every two seconds."""


class MonitorRequest(StrEnum):
    """What an operator asks of a running monitor."""

    RELOAD = "reload"
    STOP = "stop"
    STOP_AGENTS = "stop_agents"


@dataclass(frozen=True, slots=True)
class Host:
    name: str
    policy: Policy = Policy()
    language: Language = Language.EN
    resume_command: tuple[str, ...] = ()
    notifies: bool = False
    config_signature: str | None = None
    """Of the config file that is in force."""
    scanned: bool = False
    monitor_pid: int | None = None
    """None once the monitor has stopped in good order."""
    last_pass_at: datetime | None = None
    last_acted_at: datetime | None = None
    silence_noticed: bool = False
    request: MonitorRequest | None = None
    problem: str | None = None
    monitor_schema: str | None = None
    """The newest schema that its monitor knows. None for the first release."""
    discovers: bool | None = None
    """False if its config turns off the search for coding sessions."""
    workspace: str | None = None
    """The real path of its workspace, by which a copy or a second workspace is told from it."""
    prices: Prices | None = None
    fleet_budget: float | None = None
    """For a day."""
    spending: Spending | None = None
    """Of all its agents, those that have left the table too."""
    brake: Brake | None = None
    """On any one host, it holds the whole fleet."""
    selection_problems: tuple[str, ...] | None = None
    """Why agents that its config selects may be missing."""

    @property
    def key(self) -> str:
        return self.name
