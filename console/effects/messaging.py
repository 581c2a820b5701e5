"""Speaks to a live coding session.

Text and Enter would approve an open dialog. So a program's own route comes first, and keys go only to a
pane that was just seen at its prompt. All is read afresh from the program, never from the stored agent.
"""

import os
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from enum import Enum, auto
from pathlib import Path

from console.coding_agents.discovery import Discovery
from console.coding_agents.processes import has_keyboard
from console.coding_agents.program import InputBox, SaidKind
from console.coding_agents.registry import program_named
from console.coding_agents.transcript_file import rows_backwards, rows_from
from console.effects import panes
from console.effects.run_command import run_command
from store.errors import UserError
from store.records.sessions import Liveness, Session, TmuxPane
from store.records.vocabulary import Activity
from store.text import without_invisible

_LOOK_SECONDS = 0.05
_PAINTS_WITHIN, _STOPS_WITHIN = 5.0, 2.0
_QUEUE_MOVES_WITHIN = 10.0
"""Longer, since an Esc too many would end the queued message's turn as well."""
_ESCAPES = 3
"""In an editor's insert mode, the first only leaves that mode."""
_COMMAND_TIMEOUT = timedelta(seconds=30)
_READ_AFTER = 16 * 1024 * 1024


class UnreachableError(UserError):
    """Nothing was sent. The message does not name the agent."""


class Arrival(Enum):
    ARRIVED = auto()
    QUEUED = auto()
    UNSEEN = auto()


class Messenger:
    def __init__(self, conversation_id: str, cancel: threading.Event) -> None:
        self._conversation_id, self._cancel = conversation_id, cancel
        self._discovery = Discovery()

    def look(self) -> Session:
        for found in self._discovery.look(lambda _, seen: seen.conversation_id == self._conversation_id):
            if found.session.liveness is Liveness.ALIVE:
                return found.session
        raise UnreachableError("its session is not running, or is another Unix user's")

    def send(self, text: str, seconds: float) -> Arrival:
        """Raises UserError if the message was not sent."""
        session, text = self.look(), without_invisible(text).strip()
        if session.activity is Activity.WAITING:
            raise UnreachableError(
                "it has a dialog open, which a message could answer by accident. Answer that first"
            )
        offset = os.path.getsize(session.transcript) if session.transcript else 0
        if command := program_named(session.program).message_command(session, text):
            ran = run_command(command, cwd=Path(session.cwd), timeout=_COMMAND_TIMEOUT, cancel=self._cancel)
            if not ran.ok:
                raise UnreachableError(f"{session.program} did not take the message: {ran.problem}")
        else:
            self._type(session, text)
        self._wait(seconds, lambda: self._arrival(text, offset) is not Arrival.UNSEEN)
        return self._arrival(text, offset)

    def interrupt(self) -> Session | None:
        """The session once its turn was seen to end. A queued message may have begun the next."""
        before = self.look()
        has_queue = _has_queued_message(before)

        def is_in_next_turn() -> bool:
            return self.look().prompted_at != before.prompted_at

        def has_ended() -> bool:
            return self.look().activity is Activity.IDLE or is_in_next_turn()

        for _ in range(_ESCAPES):
            if has_ended():  # at an idle prompt, Esc would open a menu
                break
            panes.press(_keyboard_of(self.look())[0], "Escape")
            self._wait(_QUEUE_MOVES_WITHIN if has_queue else _STOPS_WITHIN, has_ended)
        if has_queue:  # it is idle for a moment in between
            self._wait(_STOPS_WITHIN, is_in_next_turn)
        return self.look() if has_ended() else None

    def _type(self, session: Session, text: str) -> None:
        pane = _keyboard_of(session)[0]
        match self._input_box():
            case InputBox.ABSENT:
                raise UnreachableError("its pane is not at its prompt. Look with `peek`, or use `attach`")
            case InputBox.FILLED:
                raise UnreachableError(
                    "someone has begun a message in its pane. Finish or clear that with `attach`"
                )
        panes.paste(pane, text)
        if not self._wait(_PAINTS_WITHIN, lambda: self._input_box() is InputBox.FILLED):
            raise UnreachableError(
                "its pane left its prompt, so Enter was not pressed. The text may wait there; `peek`"
            )
        panes.press(pane, "Enter")

    def _input_box(self) -> InputBox:
        session = self.look()
        screen = _keyboard_of(session)[1]
        if session.activity is Activity.WAITING:
            return InputBox.ABSENT
        return program_named(session.program).input_box(screen.lines, screen.cursor)

    def _arrival(self, text: str, offset: int) -> Arrival:
        try:
            session = self.look()
        except UserError:  # the message may have been `/exit`
            return Arrival.UNSEEN
        if session.transcript is None:
            return Arrival.UNSEEN
        rows = rows_from(program_named(session.program), Path(session.transcript), offset, _READ_AFTER)
        words = "".join(text.split())
        kinds = {step.kind for row in rows for step in row.steps or () if words in "".join(step.text.split())}
        if SaidKind.PROMPT in kinds:
            return Arrival.ARRIVED
        return Arrival.QUEUED if SaidKind.QUEUED in kinds else Arrival.UNSEEN

    def _wait(self, seconds: float, condition: Callable[[], bool]) -> bool:
        deadline = time.monotonic() + seconds
        while not condition():
            if time.monotonic() >= deadline or self._cancel.wait(_LOOK_SECONDS):
                return False
        return True


def _has_queued_message(session: Session) -> bool:
    if session.transcript is None:
        return False
    rows = rows_backwards(program_named(session.program), Path(session.transcript), _READ_AFTER)
    kinds = (step.kind for row in rows for step in reversed(row.steps or ()))
    return (
        next((kind for kind in kinds if kind in (SaidKind.QUEUED, SaidKind.PROMPT)), None) is SaidKind.QUEUED
    )


def _keyboard_of(session: Session) -> tuple[TmuxPane, panes.PaneScreen]:
    """Its pane and that one's screen, if a key pressed there would reach this session and nothing else."""
    if session.pane is None or session.pid is None:
        raise UnreachableError("it does not run in a tmux pane, so nothing can be typed into it")
    screen = panes.capture(session.pane)
    if not has_keyboard(session.pid, screen.terminal):
        raise UnreachableError(
            f"another program has the keyboard of its pane {session.pane.name}. Use `attach`"
        )
    if not screen.takes_keys:
        raise UnreachableError("its pane is in copy mode, or shares its keys with other panes. Use `attach`")
    return session.pane, screen
