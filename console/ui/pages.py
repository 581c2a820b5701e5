"""The dialogs that only show or find things: help, warnings, the palette and an agent's crashes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import zip_longest
from string import digits

from console.fleet.views import AgentView, Problem
from console.ui.bindings import ACT, CONSOLE, FLEET, LOG, LOOK, MOVE, TIME
from console.ui.kit.dialogs import Option, Page, Picker
from console.ui.kit.keymap import Binding, Keymap, spell_key
from console.ui.kit.lines import KEY, Ink, Line, fit, paragraphs, wrap
from console.ui.kit.table import Column
from console.ui.status import status
from console.ui.tabs.agent_detail import crash_cells
from console.ui.tabs.parts import age, clock, text
from store.records.history import Crash
from store.text import clean

_HELP_COLUMNS = ((ACT, CONSOLE), (LOOK, LOG, TIME), (MOVE, FLEET))
_NARROWEST_IN_COLUMNS, _ROOMY_COLUMN = 66, 42
_KEYS_WIDTH = 7


def help_page(keymap: Keymap) -> Page:
    """The keys on one screen: each with its label at 80x24, and with its meaning where there is room."""

    def group(name: str, width: int) -> Iterator[Line]:
        members = [binding for binding in keymap if binding.group == name]
        tabs = [binding for binding in members if binding.id.startswith("tab_")]
        rows = [
            (_keys(binding), binding.meaning if width >= _ROOMY_COLUMN else binding.label)
            for binding in members
            if binding not in tabs
        ]
        tab_keys = "".join(keymap.key(binding.id) for binding in tabs)
        if tabs:
            are_numbered = tab_keys == digits[1 : len(tabs) + 1]
            rows.append((f"1-{len(tabs)}" if are_numbered else tab_keys, "Go to a tab"))
        yield text(name, Ink.BOLD)
        for keys, words in rows:
            yield from wrap(text(words), width, text(f"{keys:<{_KEYS_WIDTH - 1}} ", KEY))
        yield ()

    def lines(width: int) -> Iterator[Line]:
        layout = _HELP_COLUMNS if width >= _NARROWEST_IN_COLUMNS else [sum(_HELP_COLUMNS, ())]
        each = width // len(layout)
        columns = [[line for name in names for line in group(name, each - 2)] for names in layout]
        for parts in zip_longest(*columns, fillvalue=()):
            yield [span for part in parts for span in fit(part, each)]

    return Page("Keys", lines, widest=140)


def _keys(binding: Binding) -> str:
    """All of the binding's keys if they fit, else the first."""
    every = " ".join(map(spell_key, binding.keys))
    return every if len(every) < _KEYS_WIDTH else spell_key(binding.keys[0])


def warnings_page(warnings: Sequence[Problem]) -> Page:
    def lines(width: int) -> Iterator[Line]:
        for warning in warnings:
            yield from paragraphs(clean(warning.path), width, Ink.BOLD, text("▲ ", Ink.WARN))
            yield from paragraphs(clean(warning.message), width, first=text("  "))

    return Page(f"Warnings {len(warnings):,}", lines)


def palette(
    commands: Iterable[tuple[Binding, str | None]],
    agents: Iterable[AgentView],
    run: Callable[[str], object],
    go_to_agent: Callable[[str], None],
) -> Picker:
    """Each command comes with the reason why it is not available, if it is not."""
    options = [
        Option(
            f"command {binding.id}",
            [
                text(binding.label, Ink.MUTED if objection else Ink.BOLD),
                text(spell_key(binding.keys[0]) if binding.keys else None, Ink.FAINT if objection else KEY),
                text(f"✕ {objection}" if objection else binding.meaning, Ink.MUTED),
            ],
            partial(run, binding.id),
        )
        for binding, objection in sorted(commands, key=lambda command: command[1] is not None)
    ]
    options += [
        Option(view.id, [text(view.id), (), status(view.state)], partial(go_to_agent, view.id))
        for view in agents
    ]
    columns = (Column(""), Column(""), Column("", 20, stretches=True))
    return Picker("Commands and agents", columns, options, "Run")


def crash_picker(
    agent_id: str, crashes: Sequence[Crash], now: datetime, read: Callable[[Crash], None]
) -> Picker:
    columns = (
        Column("TIME"),
        Column("AGO", right=True),
        Column("ENDED BY"),
        Column("CAUSE", 20, stretches=True),
    )
    options = [
        Option(
            crash.source,
            [text(clock(crash.at, now)), age(crash.at, now), *crash_cells(crash)],
            partial(read, crash),
            text(crash.diagnosis.evidence, Ink.CODE),
        )
        for crash in reversed(crashes)
    ]
    return Picker(f"Crashes of {agent_id}", columns, options, "Read its log")
