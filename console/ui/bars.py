"""The lines above the panes: counts, the monitor, the tabs, and whatever concerns the whole fleet."""

import os
from collections import Counter
from collections.abc import Collection, Iterator
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from console.fleet.moment import Replayed
from console.fleet.money import spell_brake, spell_rate, spell_today
from console.fleet.views import MonitorState, MonitorView
from console.fleet.wording import counted, some
from console.overview.glance import Glance
from console.rules.budgets import WARNS_AT
from console.ui.kit.lines import GAP, KEY, Ink, Line, joined, spread, width_of, wrap
from console.ui.kit.markdown import inline
from console.ui.status import status
from console.ui.tabs.parts import ago, pointer, text
from console.ui.view_state import ViewState
from console.workspace.options import Options
from store.durations import short_age
from store.files.layout import CONFIG
from store.records.vocabulary import State
from store.text import one_line
from store.times import spell_moment

if TYPE_CHECKING:  # a monitor words the title, and goes without Textual
    from console.ui.tabs.tab import AnyTab

_BRAND: Line = [("agent-console", KEY)]
_LONGEST_PATH = 32
_LONGEST_HOST = 24
_MOST_WORKSPACES = 3
_SHORT_NAMES = {"timeline": "Time", "activity": "Act", "decisions": "Decis.", "incidents": "Incid."}
"""Short of room, they are used in this order."""
_TROUBLES = (
    *(State.SUSPENDED, State.ESCALATED, State.WAITING, State.STUCK),
    *(State.CRASHED, State.IN_REVIEW, State.UNKNOWN),
)
"""Those that only a person can end come first."""
_QUIET = (State.RESUMING, State.PAUSED, State.STOPPED)
_WELL = (State.IDLE, State.WORKING)


def title_line(view_state: ViewState, options: Options, width: int, host: str | None = None) -> Line:
    """Short of room, it drops the folder, the name, those who are well, the cost, then the rest."""
    summary = view_state.summary
    marks = [
        text(" STALE " if summary.stale else None, Ink.BAD | Ink.BADGE),
        text(f"on {one_line(host, _LONGEST_HOST)}" if host else None, KEY),
        text("read-only" if summary.read_only and not view_state.replayed else None, Ink.WARN),
        _monitor(summary.monitors[0], view_state) if summary.monitors else (),
    ]
    right = [GAP, *joined(marks, GAP)]
    troubles = [status(state, count=summary.states[state]) for state in _TROUBLES if state in summary.states]
    if summary.stalling:
        troubles.append(text(f"▲ {summary.stalling:,} stalling", Ink.WARN))
    states = Counter(summary.states) - Counter({State.WORKING: summary.stalling})
    quiet = [status(state, count=states[state]) for state in _QUIET if states[state]]
    counts = [*troubles, *quiet, *(status(state, count=states[state]) for state in _WELL if states[state])]
    brief = [*troubles, *quiet]
    if well := sum(states[state] for state in _WELL):
        brief.append([("● ", Ink.GOOD), (f"{well:,} well", Ink.MUTED)])
    ink = Ink.WARN if summary.money.share_spent >= WARNS_AT else Ink.MUTED
    money = [text(spell_today(summary.money), ink), text(spell_rate(summary.money.hourly_rate), Ink.MUTED)]
    choices = [
        [_BRAND, text(folder, Ink.MUTED), *counts, *money] for folder in (*_folder(options.root), None)
    ]
    choices += [[_BRAND, *brief, *money], [*brief, *money], [*brief, money[0]]]
    if well and money[0]:
        choices.append([*brief[:-1], money[0]])
    choices += [brief[:length] for length in range(len(brief), 0, -1)]
    lefts = (joined(parts, GAP) for parts in choices)
    return spread(next((left for left in lefts if width_of([*left, *right]) <= width), ()), right, width)


def tab_line(
    tabs: Collection["AnyTab"], current: str, view_state: ViewState, frozen_at: datetime | None, width: int
) -> Line:
    def label(tab: "AnyTab", pad: str, shortened: Collection[str] = ()) -> Line:
        ink = Ink.SELECTED | Ink.BOLD if tab.name == current else Ink.MUTED
        key = (f"{pad}{view_state.keymap.key(f'tab_{tab.name}')} ", ink | Ink.ACCENT)
        count = f" {len(tab.problems):,}" if tab.problems and tab.counts_problems else ""
        name = _SHORT_NAMES[tab.name] if tab.name in shortened and tab.name != current else tab.name.title()
        return [key, (name, ink), (count, ink | Ink.WARN), (pad, ink)]

    line = [span for tab in tabs for span in label(tab, " ")]
    names = list(_SHORT_NAMES)
    for count, gap in (*((count, GAP) for count in range(len(names) + 1)), (len(names), (" ", Ink.TEXT))):
        if width_of(line) > width:
            line = joined((label(tab, "", names[:count]) for tab in tabs), gap)
    as_of = (
        text(f"  as of {frozen_at.astimezone():%Y-%m-%d %H:%M %Z}", Ink.MUTED)
        if frozen_at and not view_state.replayed
        else ()
    )
    return spread(line, as_of, width) if width_of([*line, *as_of]) <= width else line


def banners(view_state: ViewState, hint: str | None, in_batch: bool, width: int) -> Iterator[Line]:
    summary = view_state.summary
    if view_state.replayed:
        yield _replay_banner(view_state.replayed, view_state, width)
    if summary.stale:
        words = f"This is the last known state, and the console keeps trying: {one_line(summary.stale, 150)}"
        yield from wrap(text(words, Ink.BAD), width, text("■ ", Ink.BAD))
    if brake := summary.money.brake:
        said = [("■ Brake on, ", Ink.BAD), (spell_brake(brake, view_state.now), Ink.TEXT)]
        yield _banner(
            said, () if summary.read_only else pointer(view_state, "release-brake", "releases it"), width
        )
    if missed := [monitor for monitor in summary.monitors if monitor.needs_attention]:
        yield _missed_monitors(missed, view_state, width)
    if cause := view_state.commonest_cause():
        count, words = len(view_state.failing[cause]), view_state.spell_cause(cause)
        crowd = [(f"■ {count:,} agents, one cause: ", Ink.BAD), (words, Ink.BOLD)]
        yield _banner(crowd, () if in_batch else pointer(view_state, "mark_alike", "marks them"), width)
    if summary.warnings:
        first = summary.warnings[0]
        words = one_line(f"{first.path}: {first.message}")
        lead = [(f"▲ {counted(len(summary.warnings), 'warning')}: ", Ink.WARN), (words, Ink.MUTED)]
        can_reload = first.path == CONFIG and not summary.read_only and len(summary.warnings) == 1
        way = ("reload", "checks it") if can_reload else ("warnings", "lists")
        yield _banner(lead, pointer(view_state, *way), width)
    if hint and not view_state.replayed:
        yield from wrap(inline(hint), width, text("› ", KEY))


def _replay_banner(replayed: Replayed, view_state: ViewState, width: int) -> Line:
    when = [(" REPLAY ", Ink.ACCENT | Ink.BADGE | Ink.BOLD), (f" {spell_moment(replayed.at)}", Ink.BOLD)]
    count = replayed.needing_attention_now
    needy = text(f"now {count:,} need{'s' if count == 1 else ''} you" if count else None, Ink.WARN)
    way = joined([needy, pointer(view_state, "back", "returns")])
    return spread(joined([when, text("read-only", Ink.MUTED)]), [GAP, *way], width)


def other_workspaces(view_state: ViewState, glances: Collection[Glance], width: int) -> Iterator[Line]:
    needy = sorted((each for each in glances if each.count), key=lambda each: (-each.count, each.place.name))
    silent = sorted(f"{each.place.name} is {each.state}" for each in glances if not each.is_reachable)
    if needy or silent:
        counts = some([f"{each.count:,} in {each.place.name}" for each in needy], _MOST_WORKSPACES)
        lead = ("▲ Needing you elsewhere: ", Ink.WARN) if needy else ("? Elsewhere: ", Ink.MUTED)
        said = joined([text(counts), text(some(silent, _MOST_WORKSPACES), Ink.MUTED)])
        yield _banner([lead, *said], pointer(view_state, "workspaces", "lists them"), width)


def _banner(line: Line, way: Line, width: int) -> Line:
    whole = joined([line, way], GAP)
    return whole if width_of(whole) <= width else spread(line, [GAP, *way], width)


def _missed_monitors(missed: list[MonitorView], view_state: ViewState, width: int) -> Line:
    first = missed[0]
    if first.trouble:
        return _banner(text(f"■ Monitor: {one_line(first.trouble, 300)}", Ink.BAD), (), width)
    where = f" on {', '.join(monitor.host for monitor in missed)}" if view_state.summary.several_hosts else ""
    how = "silent" if first.state is MonitorState.SILENT else "not running"
    line = text(f"■ The monitor{where} is {how}: nothing restarts or reports agents", Ink.BAD)
    can_start = first.is_local and not view_state.summary.read_only
    return _banner(line, pointer(view_state, "start-monitor", "starts it") if can_start else (), width)


def _monitor(monitor: MonitorView, view_state: ViewState) -> Line:
    name = ("monitor ", Ink.MUTED)
    if monitor.state is MonitorState.RUNNING:
        acted = f"acted {ago(monitor.last_acted_at, view_state.now)}" if monitor.last_acted_at else "running"
        return [name, ("● ", Ink.GOOD), (acted, Ink.MUTED)]
    if monitor.state is MonitorState.SILENT and monitor.last_pass_at:
        return [name, (f"▲ silent {short_age(view_state.now - monitor.last_pass_at)}", Ink.BAD)]
    return [name, ("○ off", Ink.BAD if monitor.needs_attention else Ink.MUTED)]


@cache
def _folder(root: Path) -> tuple[str, ...]:
    """Ways to name it, the longest first."""
    home, name = Path(os.path.expanduser("~")), one_line(root.name)
    whole = one_line(f"~/{root.relative_to(home)}" if home in root.parents else str(root))
    return (whole, name) if len(whole) <= _LONGEST_PATH else (name,)
