"""Risk and coherence as meters and sparklines, inked by the margin that each figure leaves."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from console.fleet.views import AgentView
from console.fleet.wording import spell_margin
from console.rules.vitals import margin_of
from console.ui.kit.gauges import meter, sparkline
from console.ui.kit.lines import Ink, Line, joined, width_of
from console.ui.tabs.parts import ago, fact, label, text
from store.records.agents import Vitals
from store.records.history import Sample
from store.records.vocabulary import Margin

_INKS = {Margin.CRITICAL: Ink.BAD, Margin.TIGHT: Ink.WARN, Margin.COMFORTABLE: Ink.GOOD, None: Ink.MUTED}
_CELL_METER = 5


def vitals_cells(view: AgentView) -> tuple[Line, ...]:
    """Risk and its meter, then coherence and its meter."""
    vitals = view.agent.work.vitals or Vitals(view.since)
    return *_cells(vitals.risk, _risk_ink(view)), *_cells(vitals.coherence, _coherence_ink(view))


def describe_vitals(view: AgentView, samples: Sequence[Sample], now: datetime, width: int) -> Iterator[Line]:
    vitals, policy = view.agent.work.vitals, view.policy
    if vitals is None:
        return
    if vitals.risk is not None:
        risks = [sample.risk for sample in samples if sample.risk is not None]
        yield _gauge("Risk", vitals.risk, risks, ("max", policy.max_risk), _risk_ink(view), width)
    if vitals.coherence is not None:
        past = [sample.coherence for sample in samples if sample.coherence is not None]
        edge = ("min", policy.min_coherence)
        yield _gauge("Coherence", vitals.coherence, past, edge, _coherence_ink(view), width)
    source = "derived from its tool calls" if vitals.derived else "reported"
    remarks = [
        text(spell_margin(view), _INKS[view.margin]),
        text("void active" if vitals.void_active else None, Ink.BAD),
        text(f"{source} {ago(vitals.at, now)}", Ink.MUTED),
    ]
    yield from fact("Margin", joined(remarks), width)


def _gauge(
    name: str,
    value: float,
    past: list[float],
    edge: tuple[str, float],
    ink_of: Callable[[float], Ink],
    width: int,
) -> Line:
    line = [
        *label(name),
        (f"{value:.2f} ", ink_of(value) | Ink.BOLD),
        *meter(value, 20 if width >= 70 else 10, ink_of(value), edge[1]),
        (f" {edge[0]} {edge[1]:.2f}  ", Ink.MUTED),
    ]
    return [*line, *sparkline(past, min(48, width - width_of(line)), ink_of)] if len(past) > 1 else line


def _cells(value: float | None, ink_of: Callable[[float], Ink]) -> tuple[Line, Line]:
    if value is None:
        return (), ()
    ink = ink_of(value)
    return text(f"{value:.2f}", Ink.MUTED if ink is Ink.GOOD else ink), meter(value, _CELL_METER, ink)


def _risk_ink(view: AgentView) -> Callable[[float], Ink]:
    return lambda risk: _INKS[margin_of(Vitals(view.since, risk=risk), view.policy)]


def _coherence_ink(view: AgentView) -> Callable[[float], Ink]:
    return lambda coherence: _INKS[margin_of(Vitals(view.since, coherence=coherence), view.policy)]
