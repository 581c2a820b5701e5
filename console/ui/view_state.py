"""What every tab and bar may look at: the fleet as last heard of, the time, and the keys."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeVar

from console.fleet.moment import Replayed
from console.fleet.views import AgentView, Summary, TaskView, Update, VitalSigns
from console.fleet.wording import current_diagnosis, spell_cause
from console.rules.causes import cause_key
from console.ui.kit.keymap import Keymap
from store.records.cases import Incident

V = TypeVar("V")


@dataclass
class ViewState:
    keymap: Keymap
    now: datetime
    summary: Summary = field(default_factory=Summary)
    agents: dict[str, AgentView] = field(default_factory=dict)
    tasks: dict[str, TaskView] = field(default_factory=dict)
    incidents: dict[str, Incident] = field(default_factory=dict)
    open_threads: set[str] = field(default_factory=set)
    failing: dict[str, set[str]] = field(default_factory=dict)
    """The agents that need attention, by the key of their cause."""
    signs: Mapping[str, VitalSigns] = field(default_factory=dict)
    """Only of the agents on the screen."""
    replayed: Replayed | None = None
    """Set while all this is of a past moment, which is then `now`."""

    def signs_of(self, view: AgentView) -> VitalSigns:
        """Its latest sample, less what that says of a run that has since ended."""
        signs, run = self.signs.get(view.id, VitalSigns()), view.agent.runs.current
        return signs if run and run.id == signs.run_id else VitalSigns(signs.last_line, signs.last_output_at)

    def take(self, update: Update) -> list[AgentView]:
        """Gives the agents that have newly come to need attention."""
        self.summary = update.summary
        troubled = []
        for key, view in update.agents.items():
            before = self.agents.get(key)
            if before and (cause := shared_cause(before)):
                self.failing[cause].discard(key)
                if not self.failing[cause]:
                    del self.failing[cause]
            if view and (cause := shared_cause(view)):
                self.failing.setdefault(cause, set()).add(key)
            if view and view.needs_attention and not (before and before.needs_attention):
                troubled.append(view)
        _merge(self.agents, update.agents)
        _merge(self.incidents, update.incidents)
        _merge(self.tasks, update.tasks)
        for key, document in update.documents.items():
            if document and document.document.is_open:
                self.open_threads.add(key)
            else:
                self.open_threads.discard(key)
        return troubled

    def commonest_cause(self) -> str | None:
        cause = max(self.failing, key=lambda cause: len(self.failing[cause]), default=None)
        return cause if cause and len(self.failing[cause]) > 1 else None

    def spell_cause(self, key: str) -> str:
        """A cause in `failing`, in the words of one agent that has it."""
        return cause_of(self.agents[min(self.failing[key])])


def cause_of(view: AgentView) -> str:
    diagnosis = current_diagnosis(view)
    return spell_cause(diagnosis) if diagnosis else ""


def shared_cause(view: AgentView) -> str | None:
    return cause_key(current_diagnosis(view)) if view.needs_attention else None


def _merge(known: dict[str, V], changes: Mapping[str, V | None]) -> None:
    for key, item in changes.items():
        if item is None:
            known.pop(key, None)
        else:
            known[key] = item
