"""Pieces that several tabs' rows and details are made of."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import islice

from console.ui.kit.lines import KEY, Ink, Line, cut, joined, paragraphs, wrap
from console.ui.view_state import ViewState
from store.durations import short_age
from store.records.diagnosis import Diagnosis
from store.records.history import Note
from store.records.vocabulary import Category
from store.workspace.compose import spell_override

MARGIN = 11
"""The width of a fact's label."""

_MOST_NOTES = 4
_BRIEF_LINES = 3
_MINUTE = timedelta(minutes=1)


def text(words: str | None, ink: Ink = Ink.TEXT) -> Line:
    return [(words, ink)] if words else []


def age(moment: datetime | None, now: datetime, *, to_the_second: bool = False) -> Line:
    if moment is None:
        return ()
    return text(short_age(now - moment) if to_the_second or now - moment >= _MINUTE else "<1m", Ink.MUTED)


def ago(moment: datetime, now: datetime) -> str:
    """An age without seconds, which would keep an idle console writing."""
    return "just now" if now - moment < _MINUTE else f"{short_age(now - moment)} ago"


def clock(moment: datetime, now: datetime) -> str:
    """Local time, with the date unless it is today."""
    local = moment.astimezone()
    return f"{local:%H:%M:%S}" if local.date() == now.astimezone().date() else f"{local:%b %d %H:%M}"


def when(moment: datetime, now: datetime) -> Line:
    """The age and the time of day. In the first minute only the time, since the row counts seconds."""
    exact = f"{clock(moment, now)} {moment.astimezone():%Z}"
    if now - moment < _MINUTE:
        return text(exact)
    return [(ago(moment, now), Ink.TEXT), (f", at {exact}", Ink.MUTED)]


def label(name: str) -> Line:
    return [(f"{name:<{MARGIN}}", Ink.MUTED)]


def fact(name: str, value: Line, width: int, most: int = 12) -> Iterator[Line]:
    """A labelled value on at most so many lines. Nothing, if there is no value."""
    lines = list(islice(wrap(value, width, label(name)), most + 1)) if value else []
    if len(lines) > most:
        lines[most - 1 :] = [cut([*lines[most - 1], (" " * width, Ink.MUTED)], width)]
    return iter(lines)


def brief_fact(name: str, value: Line, width: int) -> Iterator[Line]:
    """A labelled value cut to one line. Nothing, if there is no value."""
    if value:
        yield cut([*label(name), *value], width)


def facts(name: str, values: Iterable[Line], width: int) -> Iterator[Line]:
    for index, value in enumerate(values):
        yield from fact("" if index else name, value, width)


def bullets(name: str, values: Sequence[str], width: int, ink: Ink = Ink.TEXT) -> Iterator[Line]:
    bullet = text("• " if len(values) > 1 else None, Ink.MUTED)
    for index, value in enumerate(values):
        yield from paragraphs(value, width, ink, [*label("" if index else name), *bullet])


def changes_in_brief(changes: Sequence[str], width: int) -> Iterator[Line]:
    """At most three lines, so that the fix stays on a small screen. `all_changes` has the rest."""
    return fact("Changes", text(" · ".join(changes), Ink.WARN), width, most=_BRIEF_LINES)


def all_changes(changes: Sequence[str], width: int) -> Iterator[Line]:
    """A section, if the brief form leaves something out."""
    is_cut = len(list(fact("", text(" · ".join(changes)), width))) > _BRIEF_LINES
    lines = (
        line for change in changes if is_cut for line in wrap(text(change), width, text("• ", Ink.MUTED))
    )
    return section("Changes since its last good run", lines, width)


def section(title: str, lines: Iterable[Line], width: int) -> Iterator[Line]:
    """A ruled heading, if anything comes under it."""
    rest = iter(lines)
    if (first := next(rest, None)) is not None:
        yield ()
        yield [(f"{title} ", Ink.BOLD), ("─" * max(0, width - len(title) - 1), Ink.FAINT)]
        yield first
        yield from rest


def seen_before(notes: Sequence[Note], now: datetime, width: int) -> Iterator[Line]:
    latest = sorted(notes, key=lambda note: (note.is_fix, note.at), reverse=True)[:_MOST_NOTES]
    lines: list[Line] = []
    for note in latest:
        fix = [("✓ ", Ink.GOOD), (note.summary, Ink.TEXT)]
        lines += fact(ago(note.at, now), fix if note.is_fix else text(note.summary, Ink.MUTED), width, most=3)
    return section("Seen before, and what fixed it", lines, width)


def whose_word(diagnosis: Diagnosis | None, view_state: ViewState, width: int) -> Iterator[Line]:
    """Who gave a diagnosis that is not the log's own; or, if nobody knows the cause, the keys that help."""
    if diagnosis and diagnosis.override:
        yield from fact("Source", text(spell_override(diagnosis), Ink.ACCENT), width)
    elif diagnosis and diagnosis.category is Category.UNKNOWN and not view_state.summary.read_only:
        keys = [
            pointer(view_state, "ask", "asks a model"),
            pointer(view_state, "correct", "records the true cause"),
        ]
        yield from fact("Unknown", joined(keys), width)


def pointer(view_state: ViewState, binding_id: str, meaning: str) -> Line:
    return [(view_state.keymap.key(binding_id), KEY), (f" {meaning}", Ink.MUTED)]
