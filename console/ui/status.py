"""Every status as glyph, word and colour together, so that any one of them may be lost."""

from enum import StrEnum

from console.ui.kit.lines import Ink, Line
from store.records.vocabulary import IncidentStatus, Phase, State, TaskStatus

# Each kind has its own table: members of different string enums are equal when their words are.
_MARKS: dict[type[StrEnum], dict[str, tuple[str, Ink]]] = {
    State: {
        State.SUSPENDED: ("■", Ink.BAD),
        State.STOPPED: ("○", Ink.MUTED),
        State.ESCALATED: ("▲", Ink.BAD),
        State.IN_REVIEW: ("◆", Ink.WARN),
        State.UNKNOWN: ("?", Ink.MUTED),
        State.CRASHED: ("✕", Ink.BAD),
        State.PAUSED: ("◇", Ink.MUTED),
        State.RESUMING: ("↑", Ink.ACCENT),
        State.WAITING: ("▲", Ink.WARN),
        State.STUCK: ("▲", Ink.WARN),
        State.IDLE: ("○", Ink.GOOD),
        State.WORKING: ("●", Ink.GOOD),
    },
    Phase: {
        Phase.THESIS: ("◆", Ink.WARN),
        Phase.ANTITHESIS: ("◆", Ink.WARN),
        Phase.SYNTHESIS: ("◆", Ink.WARN),
        Phase.ESCALATED: ("▲", Ink.BAD),
        Phase.RESOLVED: ("✓", Ink.GOOD),
        Phase.CANCELLED: ("○", Ink.MUTED),
    },
    IncidentStatus: {
        IncidentStatus.OPEN: ("■", Ink.BAD),
        IncidentStatus.ACKNOWLEDGED: ("◆", Ink.WARN),
        IncidentStatus.CLOSED: ("✓", Ink.GOOD),
    },
    TaskStatus: {
        TaskStatus.NEEDS_INPUT: ("▲", Ink.WARN),
        TaskStatus.BLOCKED: ("■", Ink.BAD),
        TaskStatus.FAILED: ("✕", Ink.BAD),
        TaskStatus.CLAIMED: ("●", Ink.GOOD),
        TaskStatus.AVAILABLE: ("○", Ink.MUTED),
        TaskStatus.DONE: ("✓", Ink.GOOD),
    },
}


def status(value: StrEnum, *, urgent: bool = False, count: int | None = None) -> Line:
    """Only trouble colours its word: healthy rows stay quiet."""
    glyph, ink = _MARKS[type(value)][value]
    if urgent and ink is not Ink.BAD:
        ink = Ink.WARN
    word = value.replace("_", " ") if count is None else f"{count:,} {value.replace('_', ' ')}"
    return [(f"{glyph} ", ink), (word, Ink.MUTED if ink is Ink.GOOD else ink)]
