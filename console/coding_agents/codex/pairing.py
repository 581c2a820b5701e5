"""Which terminal shows which of the shared daemon's threads. Codex records that nowhere, so it is deduced."""

from collections.abc import Sequence
from dataclasses import dataclass, field

_LOADS_WITHIN = 20.0
"""Seconds from a client's start to its first thread, unless a dialog comes between."""


@dataclass(frozen=True, slots=True)
class LoadedThread:
    id: str
    loaded_at: float
    cwd: str | None = None
    """None before its first prompt."""
    name: str | None = None
    is_name_settled: bool = True
    """False while a title may lag behind it."""


@dataclass(frozen=True, slots=True)
class Terminal:
    """A client of the daemon. Of one that was killed, only its start is known."""

    key: str
    started_at: float
    cwd: str | None = None
    arguments: frozenset[str] = frozenset()
    title: str | None = None

    @property
    def is_alive(self) -> bool:
        return self.cwd is not None


@dataclass(slots=True)
class Pairing:
    """A thread that is in neither has lost its terminal."""

    sure: dict[str, Terminal] = field(default_factory=dict)
    doubtful: dict[str, list[Terminal]] = field(default_factory=dict)


def pair(threads: Sequence[LoadedThread], terminals: Sequence[Terminal], left: set[str]) -> Pairing:
    """Threads come the oldest first. `left` are those whose terminal was seen to quit."""
    pairing = Pairing()
    for thread in threads:
        showing = [each for each in terminals if _names(each, thread)]
        if len(showing) == 1 and sum(_names(showing[0], other) for other in threads) == 1:
            pairing.sure[thread.id] = showing[0]
    titled = set(pairing.sure.values())
    for thread in threads:
        resuming = [each for each in _free(terminals, pairing) if thread.id in each.arguments]
        if resuming and thread.id not in pairing.sure:
            pairing.sure[thread.id] = max(resuming, key=lambda each: each.started_at)
    rest = [thread for thread in threads if thread.id not in pairing.sure and thread.id not in left]
    for thread in rest:
        _pair_by_start(thread, _free(terminals, pairing), pairing)
    for thread in rest:
        if thread.id not in pairing.sure:
            _pair_by_elimination(thread, _free(terminals, pairing), pairing)
    for thread in rest:
        if thread.id not in pairing.sure and thread.id not in pairing.doubtful:
            _follow_switch(thread, [each for each in threads if each.id in pairing.sure], titled, pairing)
    return pairing


def _pair_by_start(thread: LoadedThread, free: list[Terminal], pairing: Pairing) -> None:
    near = [
        each
        for each in free
        if _could_load(each, thread) and thread.loaded_at - each.started_at < _LOADS_WITHIN
    ]
    if len(near) == 1:
        pairing.sure[thread.id] = near[0]


def _pair_by_elimination(thread: LoadedThread, free: list[Terminal], pairing: Pairing) -> None:
    able = [each for each in free if each.is_alive and _could_load(each, thread)]
    is_contested = any(each in others for each in able for others in pairing.doubtful.values())
    if len(able) == 1 and not is_contested and not _denies(able[0], thread):
        pairing.sure[thread.id] = able[0]
    elif able:
        pairing.doubtful[thread.id] = able


def _follow_switch(
    thread: LoadedThread, paired: list[LoadedThread], titled: set[Terminal], pairing: Pairing
) -> None:
    """A thread without a client of its own was opened by `/new` or `/resume`, or its client has quit."""
    moved, untitled = [], []
    for old in paired:
        terminal = pairing.sure[old.id]
        if terminal in titled or not terminal.is_alive or old.loaded_at > thread.loaded_at:
            continue
        if _could_load(terminal, thread) and terminal.title is None:
            untitled.append(old)
        elif _could_load(terminal, thread) and _denies(terminal, old) and not _denies(terminal, thread):
            moved.append(old)
    if len(moved) == 1:
        pairing.sure[thread.id] = pairing.sure.pop(moved[0].id)
        return
    for old in moved or untitled:
        terminal = pairing.sure.pop(old.id)
        pairing.doubtful[old.id] = [terminal]
        pairing.doubtful.setdefault(thread.id, []).append(terminal)


def _free(terminals: Sequence[Terminal], pairing: Pairing) -> list[Terminal]:
    taken = set(pairing.sure.values())
    return [each for each in terminals if each not in taken]


def _could_load(terminal: Terminal, thread: LoadedThread) -> bool:
    is_same_folder = terminal.cwd is None or thread.cwd in (None, terminal.cwd)
    return terminal.started_at <= thread.loaded_at and (is_same_folder or "resume" in terminal.arguments)


def _names(terminal: Terminal, thread: LoadedThread) -> bool:
    """A title is `[mark] name | project`, where a long name is cut short."""
    if not (terminal.title and thread.name):
        return False
    shown = terminal.title.rpartition(" | ")[0].rpartition("] Action Required | ")[2]
    for text in (shown, shown[2:] if shown[1:2] == " " and not shown[0].isalnum() else shown):
        start = text.removesuffix("...").removesuffix("…")
        if text == thread.name or (start and start != text and thread.name.startswith(start)):
            return True
    return False


def _denies(terminal: Terminal, thread: LoadedThread) -> bool:
    return bool(terminal.title and thread.name and thread.is_name_settled) and not _names(terminal, thread)
