"""A script's vital signs: its last words, CPU and memory, in its row and in its detail."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from console.fleet.views import AgentView, VitalSigns
from console.fleet.wording import spell_command, spell_cpu, spell_memory, spell_memory_in_full, spell_symptom
from console.rules.symptoms import Symptom
from console.ui.kit.gauges import trend
from console.ui.kit.lines import Ink, Line, joined
from console.ui.tabs.parts import MARGIN, fact, label, text
from console.ui.view_state import ViewState
from store.durations import short_age

_CELL_TREND, _DETAIL_TREND = 6, 30
_FIGURE_WIDTH = 6
_ON_SILENCE = 'activity_timeout with on_silence = "restart" does that for you'
_LASTING_CURES = {
    Symptom.LEAKING: "max_memory puts a limit on it",
    Symptom.NEAR_LIMIT: "raise max_memory if it needs more",
    Symptom.SPINNING: _ON_SILENCE,
    Symptom.HUNG: _ON_SILENCE,
}
_RECENT = timedelta(seconds=10)
_LEAST_MEMORY_SPAN = 0.25
"""Of the highest figure, so that a wobble does not fill the sparkline."""


def symptom_of(signs: VitalSigns, now: datetime) -> Line:
    ink = Ink.MUTED if signs.symptom is Symptom.SILENT else Ink.WARN  # a healthy bot is silent too
    return text(spell_symptom(signs, _in_steps(signs.silent_since, now)), ink)


def last_words(signs: VitalSigns, now: datetime) -> Line:
    """Its age comes first, since a narrow row cuts the end; a symptom or a fresh line needs none."""
    age = _in_steps(signs.last_output_at, now)
    is_old = signs.last_line and age and not signs.symptom
    return [
        *text(f"{short_age(age)} ago: " if is_old else None, Ink.MUTED),
        *text(signs.last_line, Ink.MUTED),
    ]


def sign_cells(signs: VitalSigns) -> tuple[Line, ...]:
    """CPU and its sparkline, then memory and its sparkline."""
    return (
        text(spell_cpu(signs), _cpu_ink(signs)),
        _cpu_trend(signs, _CELL_TREND),
        text(spell_memory(signs), _memory_ink(signs)),
        _memory_trend(signs, _CELL_TREND),
    )


def describe_signs(view: AgentView, view_state: ViewState, width: int) -> Iterator[Line]:
    signs, now = view_state.signs_of(view), view_state.now
    yield from fact("Signs", symptom_of(signs, now), width)
    if signs.symptom in _LASTING_CURES and not view.needs_attention:
        key = view_state.keymap.key
        cure = f"{key('restart')} restarts it; in the config ({key('edit-config')}), "
        cure += _LASTING_CURES[signs.symptom]
        yield from fact("Fix", text(cure, Ink.GOOD), width)
    if signs.last_output_at:
        age = _in_steps(signs.last_output_at, now)
        when = text(f"{short_age(age)} ago" if age else "just now", Ink.MUTED)
        yield from fact("Output", joined([when, text(signs.last_line, Ink.CODE)]), width, most=2)
    elif signs.silent_since:
        yield from fact("Output", text("none yet", Ink.MUTED), width)
    room = min(_DETAIL_TREND, width - MARGIN - _FIGURE_WIDTH - 26)
    if cpu := spell_cpu(signs):
        yield [*label("CPU"), *_figure(cpu, _cpu_ink(signs)), *_cpu_trend(signs, room)]
    if memory := spell_memory(signs):
        figure = [*_figure(memory, _memory_ink(signs)), *_memory_trend(signs, room)]
        yield [*label("Memory"), *figure, (f"  {spell_memory_in_full(view.agent, signs)}", Ink.MUTED)]
    yield from fact("Command", text(spell_command(view.agent), Ink.CODE), width, most=3)


def _in_steps(moment: datetime | None, now: datetime) -> timedelta:
    """Its age in whole tens of seconds: single ones would keep an idle console writing."""
    return max(now - moment, timedelta(0)) // _RECENT * _RECENT if moment else timedelta(0)


def _figure(figure: str, ink: Ink) -> Line:
    return text(figure.ljust(_FIGURE_WIDTH), Ink.TEXT if ink is Ink.MUTED else ink)


def _cpu_ink(signs: VitalSigns) -> Ink:
    return Ink.WARN if signs.symptom in (Symptom.SPINNING, Symptom.BUSY) else Ink.MUTED


def _memory_ink(signs: VitalSigns) -> Ink:
    return Ink.WARN if signs.symptom in (Symptom.LEAKING, Symptom.NEAR_LIMIT) else Ink.MUTED


def _cpu_trend(signs: VitalSigns, width: int) -> Line:
    return trend(signs.cpu_history, width, 0, max((100, *signs.cpu_history)), _cpu_ink(signs))


def _memory_trend(signs: VitalSigns, width: int) -> Line:
    history = signs.memory_history
    if not history:
        return ()
    low, high = min(history), max(history)
    top = high if signs.growth else max(high, low + high * _LEAST_MEMORY_SPAN)
    return trend(history, width, low, top, _memory_ink(signs))
