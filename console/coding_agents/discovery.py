"""Finds this user's coding sessions, from the programs' own folders."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from console.coding_agents.approvals.channel import waiting_requests
from console.coding_agents.approvals.wording import LONGEST_REQUEST, call_of, in_full
from console.coding_agents.last_turn import LastTurn, read_first_prompt, read_last_turn
from console.coding_agents.processes import tmux_socket
from console.coding_agents.program import Program, Said, SaidKind, Sighting
from console.coding_agents.registry import PROGRAMS, program_named
from store.files.layout import is_scratch
from store.records.sessions import Liveness, PendingRequest, Session, TmuxPane
from store.records.vocabulary import Activity
from store.text import clean, head, one_line

_LONGEST_MESSAGE = 4000
_HOOK_PATIENCE_SECONDS = 0.25
_STRANGE_FORMAT = "its transcript is in a format that this version does not know; upgrade agent-console"


@dataclass(frozen=True, slots=True)
class FoundSession:
    session: Session
    started_as: str | None
    """The agent id in its environment."""
    mailbox: str | None
    turn: LastTurn


@dataclass(frozen=True, slots=True)
class _Read:
    turn: LastTurn
    title: str | None


class Discovery:
    def __init__(self) -> None:
        self._read: dict[Path, _Read] = {}
        self.folders: set[Path] = set()
        """Where a change to the live sessions of the last look would show."""

    def homes(self) -> set[str]:
        return {str(program_named(name).home(os.environ)) for name in PROGRAMS}

    def look(self, is_wanted: Callable[[str, Sighting], bool]) -> Iterator[FoundSession]:
        """One for each conversation. The transcript of one that is not wanted stays unread."""
        earlier, self._read, self.folders = self._read, {}, set()
        for name in PROGRAMS:
            program = program_named(name)
            home = program.home(os.environ)
            # A conversation that died and was continued has two records.
            ranked = sorted(
                program.sightings(home), key=lambda s: (s.liveness is Liveness.ALIVE, s.changed_at)
            )
            for sighting in {each.conversation_id: each for each in ranked}.values():
                if not is_scratch(sighting.cwd) and is_wanted(name, sighting):
                    if sighting.liveness is Liveness.ALIVE:
                        self.folders |= {
                            path.parent for path in (sighting.record, sighting.transcript) if path
                        }
                    read = self._transcript(program, sighting.transcript, earlier)
                    session = _session_of(name, program, home, sighting, read)
                    environment = sighting.environment
                    yield FoundSession(
                        session,
                        environment.get("AGENT_CONSOLE_AGENT"),
                        environment.get("AGENT_CONSOLE_MAILBOX"),
                        read.turn,
                    )

    def _transcript(self, program: Program, path: Path | None, earlier: dict[Path, _Read]) -> _Read:
        with suppress(OSError):
            if path is not None:
                turn, read = read_last_turn(program, path), earlier.get(path)
                if read is None or read.turn is not turn:
                    read = _Read(turn, (read and read.title) or read_first_prompt(program, path))
                self._read[path] = read
                return read
        return _Read(LastTurn(), None)


def _session_of(name: str, program: Program, home: Path, sighting: Sighting, read: _Read) -> Session:
    turn, liveness = read.turn, sighting.liveness
    if liveness is Liveness.DEAD and turn.steps and turn.steps[0].kind is SaidKind.SESSION_OVER:
        liveness = Liveness.ENDED  # the record is of an earlier process; a later one ended it well
    prompt, reply = turn.latest(SaidKind.PROMPT), turn.latest(SaidKind.REPLY)
    result = turn.latest(SaidKind.RESULT)
    branch = next((step.branch for step in turn.steps if step.branch), sighting.branch)
    problem = sighting.problem or (None if turn.is_understood else _STRANGE_FORMAT)
    session = Session(
        name,
        sighting.conversation_id,
        str(home),
        sighting.cwd,
        liveness,
        max(sighting.changed_at, turn.changed_at or sighting.changed_at),
        pid=sighting.pid,
        is_interactive=sighting.is_interactive,
        transcript=str(sighting.transcript) if sighting.transcript else None,
        pane=_pane_of(sighting),
        branch=branch and one_line(branch, 100),
        title=read.title and one_line(read.title, 200),
        model=turn.model and one_line(turn.model, 100),
        prompted_at=prompt.at if prompt else None,
        last_prompt=one_line(head(prompt.text, _LONGEST_MESSAGE), 300) if prompt else None,
        last_result_at=result.at if result else None,
        last_message=clean(head(reply.text, _LONGEST_MESSAGE))[:_LONGEST_MESSAGE] if reply else None,
        problem=problem and one_line(problem),
    )
    if liveness is not Liveness.ALIVE:
        return session
    if waiting := waiting_requests(sighting.conversation_id, _HOOK_PATIENCE_SECONDS):
        call = call_of(waiting[0])
        session = replace(session, activity=Activity.WAITING, doing=call.summary)
        return replace(session, request=request_of(call), is_answerable=True)
    activity = sighting.activity or (None if sighting.problem else turn.activity)
    session = replace(session, activity=activity)
    if not turn.is_understood:
        return session
    if activity is Activity.IDLE and (ending := turn.ending):
        error = one_line(ending.text, 500) if ending.kind is SaidKind.ERROR else None
        return replace(session, was_interrupted=ending.kind is SaidKind.INTERRUPTED, error=error)
    calls = turn.open_calls
    if activity is Activity.WAITING and sighting.transcript:
        calls = _subagents_open_calls(program, sighting.transcript) or calls
    request = request_of(calls[0]) if activity is Activity.WAITING and calls else None
    return replace(session, doing=calls[0].summary if calls else None, request=request)


def request_of(call: Said) -> PendingRequest:
    text = in_full(call.text[:LONGEST_REQUEST])
    if len(call.text) > LONGEST_REQUEST:
        text += f"\n… and {len(call.text) - LONGEST_REQUEST:,} more characters"
    return PendingRequest(
        one_line(call.call_id or "", 100), call.asks, text, tuple(map(one_line, call.options))
    )


def _subagents_open_calls(program: Program, transcript: Path) -> list[Said]:
    with suppress(OSError):
        for path in reversed(program.subagent_transcripts(transcript)[-8:]):
            if calls := read_last_turn(program, path).open_calls:
                return calls
    return []


def _pane_of(sighting: Sighting) -> TmuxPane | None:
    """A session without a terminal inherits these variables too, but that pane is not its own."""
    socket = tmux_socket(sighting.environment)
    pane_id = sighting.environment.get("TMUX_PANE", "")
    if not (sighting.is_interactive and socket and pane_id[:1] == "%" and pane_id[1:].isdecimal()):
        return None
    return TmuxPane(socket, pane_id, one_line(sighting.pane_name or pane_id, 80))
