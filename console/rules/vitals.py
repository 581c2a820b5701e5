"""What an agent's figures mean."""

from store.records.agents import Vitals
from store.records.policy import Policy
from store.records.reports import Conditions
from store.records.vocabulary import Margin

_CRITICAL, _TIGHT = 0.05, 0.15


def margin_of(vitals: Vitals | None, policy: Policy) -> Margin | None:
    """By the distance to the nearer edge. With one figure, that one decides; with none, nothing is known."""
    if vitals is None:
        return None
    if vitals.void_active:
        return Margin.CRITICAL
    distances = []
    if vitals.risk is not None:
        distances.append(policy.max_risk - vitals.risk)
    if vitals.coherence is not None:
        distances.append(vitals.coherence - policy.min_coherence)
    if not distances:
        return None
    distance = round(min(distances), 6)
    if distance <= _CRITICAL:
        return Margin.CRITICAL
    return Margin.TIGHT if distance <= _TIGHT else Margin.COMFORTABLE


def has_own_figures(vitals: Vitals | None) -> bool:
    """Whether the agent itself has reported a coherence or a risk."""
    if vitals is None or vitals.derived:
        return False
    return vitals.coherence is not None or vitals.risk is not None


def binding_margin(vitals: Vitals | None, policy: Policy) -> Margin | None:
    """The margin that may shorten an agent's timeout. Derived figures never do."""
    is_guess = vitals is not None and vitals.derived and not vitals.void_active
    return None if is_guess else margin_of(vitals, policy)


def shown_margin(vitals: Vitals | None, policy: Policy) -> Margin | None:
    """Calls can show trouble, but not that all is well, so a derived margin is never comfortable."""
    margin = margin_of(vitals, policy)
    return None if vitals and vitals.derived and margin is Margin.COMFORTABLE else margin


def is_safe(vitals: Vitals | None, policy: Policy) -> bool:
    """Whether a stuck agent may resume without a review. A missing figure is no evidence, so it may not."""
    known = vitals is not None and vitals.coherence is not None and vitals.risk is not None
    return known and not reports_unsafe(vitals, policy)


def reports_unsafe(vitals: Vitals | None, policy: Policy) -> bool:
    """Whether a figure that is known is on or over its edge."""
    if vitals is None:
        return False
    limits = Conditions(policy.max_risk, policy.min_coherence)
    return vitals.void_active or breach_of(limits, vitals.coherence, vitals.risk) is not None


def breach_of(limits: Conditions, coherence: float | None, risk: float | None) -> str | None:
    if risk is not None and limits.max_risk is not None and risk >= limits.max_risk:
        return f"risk {risk:g} breaches max_risk {limits.max_risk:g}"
    if coherence is not None and limits.min_coherence is not None and coherence <= limits.min_coherence:
        return f"coherence {coherence:g} breaches min_coherence {limits.min_coherence:g}"
    return None


def figures_of(vitals: Vitals | None) -> str:
    if vitals is None:
        return "no figures"
    named = (("risk", vitals.risk), ("coherence", vitals.coherence))
    parts = [f"{name} {value:.2f}" for name, value in named if value is not None]
    if vitals.void_active:
        parts.append("void active")
    return (", ".join(parts) or "no figures") + (" (derived)" if vitals.derived else "")
