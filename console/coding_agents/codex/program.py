"""Codex. Each of its processes holds a lock file, and so does each thread for as long as it is loaded."""

import shutil
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from console.coding_agents.codex.clients import (
    CodexProcess,
    PaneTitles,
    may_run_a_command_since,
    read_process,
)
from console.coding_agents.codex.consulting import consult_command
from console.coding_agents.codex.continuing import in_conversation, without_daemon
from console.coding_agents.codex.locks import LockFile, LockTable
from console.coding_agents.codex.pairing import LoadedThread, Pairing, Terminal, pair
from console.coding_agents.codex.rows import read_row
from console.coding_agents.codex.threads import THREAD_ID, Rollout, ThreadName, find_rollout, read_names
from console.coding_agents.codex.usage import CodexUsage
from console.coding_agents.last_turn import read_last_turn
from console.coding_agents.program import InputBox, Program, Said, Sighting, box_between_rules, users_home
from store.records.sessions import Liveness, RequestKind, Session
from store.records.vocabulary import Activity

_SETTLES_IN = 2.0
"""Seconds in which a new lock is taken, and a new name reaches a title."""
_ASKS_WITHIN = 1.0
_TITLES_LAST, _QUIET_TITLES_LAST = 0.4, 30.0
_STRANGE_HEAD = "its rollout begins in a format that this version does not know; upgrade agent-console"


@dataclass(frozen=True, slots=True)
class _Thread:
    id: str
    lock: LockFile
    rollout: Rollout | None
    written_at: float
    is_in_a_turn: bool
    open_call: Said | None = None

    @property
    def cwd(self) -> str | None:
        return self.rollout.cwd if self.rollout else None


class Codex(Program):
    usage = CodexUsage()

    def __init__(self) -> None:
        self._looking = threading.Lock()
        self._locks, self._titles = LockTable(), PaneTitles()
        self._rollouts: dict[Path, Rollout] = {}
        self._shown_by: dict[Path, str] = {}
        """By a thread's lock, that of the client which was last seen to show it."""

    def home(self, environment: Mapping[str, str]) -> Path:
        return Path(environment.get("CODEX_HOME") or users_home(environment) / ".codex")

    def sightings(self, home: Path) -> list[Sighting]:
        paths = [p for p in (home / "thread-writer-locks").glob("*.lock") if THREAD_ID.fullmatch(p.stem)]
        with self._looking:
            self._rollouts = {path: self._rollouts[path] for path in paths if path in self._rollouts}
            self._shown_by = {path: self._shown_by[path] for path in paths if path in self._shown_by}
            return list(self._sightings(home, paths)) if paths else []

    def read_row(self, row: dict[str, Any]) -> list[Said] | None:
        return read_row(row)

    def subagent_transcripts(self, transcript: Path) -> list[Path]:
        with self._looking:
            return [
                r.path for r in self._rollouts.values() if r.parent and transcript.stem.endswith(r.parent)
            ]

    def message_command(self, session: Session, text: str) -> tuple[str, ...]:
        """Its queue needs a rollout, waits for a turn to end, and stands still after an interrupted one."""
        can_queue = session.transcript and not session.was_interrupted and shutil.which("codex")
        if can_queue and (session.pane is None or session.activity is Activity.IDLE):
            return "codex", "queue", "--thread", session.conversation_id, f"--message={text}"
        return ()

    def input_box(self, screen: list[str], cursor: tuple[int, int]) -> InputBox:
        return box_between_rules(screen, cursor, ("›",))

    def in_conversation(
        self, arguments: tuple[str, ...], conversation_id: str, is_new: bool
    ) -> tuple[str, ...]:
        return in_conversation(arguments, conversation_id, is_new)

    def consult_command(self, home: Path) -> tuple[str, ...]:
        return consult_command(home)

    def supervised(self, arguments: tuple[str, ...]) -> tuple[str, ...]:
        return without_daemon(arguments)

    def continue_command(self, conversation_id: str) -> tuple[str, ...]:
        return "codex", "resume", conversation_id

    def _sightings(self, home: Path, paths: list[Path]) -> Iterator[Sighting]:
        locks = self._locks.read([*paths, *(home / "tmp").glob("arg0*/codex-arg0*/.lock")])
        starts = [lock for lock in locks if lock.path.name == ".lock"]
        started_at = {lock.holder: lock.made_at for lock in starts}
        running = {pid: each for pid in {k.holder for k in locks} if pid and (each := read_process(pid))}
        loaded = [self._thread(home, k, started_at.get(k.holder, 0)) for k in locks if k.path.name != ".lock"]
        threads = [each for each in loaded if not (each.rollout and each.rollout.is_subagent)]
        names = read_names(home / "session_index.jsonl")
        changes = [lock.made_at for lock in locks] + [name.given_at for name in names.values()]
        patience = _title_patience(loaded, changes)

        by_holder: dict[int, list[_Thread]] = {}
        for thread in threads:
            if thread.lock.holder:
                by_holder.setdefault(thread.lock.holder, []).append(thread)
            elif thread.cwd and time.time() > thread.lock.made_at + _SETTLES_IN:
                yield _dead(thread, thread.cwd)
        shared = []
        for pid, held in by_holder.items():
            if pid in running and running[pid].is_server:
                # The daemon also loads short-lived threads of its own, as for a title.
                marks = home / "tui-thread-reference-capabilities"
                shared += [each for each in held if each.rollout or (marks / each.id).exists()]
            elif pid in running:
                prompted = [each for each in held if each.rollout]
                latest = max(prompted, key=lambda each: each.written_at, default=held[0])
                yield self._alive(latest, running[pid], patience)
        if shared:
            clients = {
                str(lock.path): (lock, running.get(lock.holder or 0))
                for lock in starts
                if lock.holder not in by_holder and not _is_the_daemons(home, lock)
            }
            can_see_clients = all(each.lock.holder in started_at for each in shared)
            pairing = self._pair(shared, clients, names, patience)
            for thread in shared:
                if terminal := pairing.sure.get(thread.id):
                    if process := clients[terminal.key][1]:
                        yield self._alive(thread, process, patience)
                    elif thread.cwd:
                        yield _dead(thread, thread.cwd)
                elif sighting := _unpaired(thread, pairing.doubtful.get(thread.id, []), can_see_clients):
                    yield replace(sighting, activity=Activity.WAITING) if _seems_to_ask(thread) else sighting

    def _thread(self, home: Path, lock: LockFile, holder_started_at: float) -> _Thread:
        thread_id = lock.path.stem
        if rollout := self._rollouts.get(lock.path) or find_rollout(home, thread_id):
            self._rollouts[lock.path] = rollout
            with suppress(OSError):
                status = rollout.path.stat()
                turn = read_last_turn(self, rollout.path)
                moved_at = turn.changed_at.timestamp() if turn.changed_at else status.st_mtime
                # A turn that was cut short by a death is not taken up again when its thread is resumed.
                is_current = moved_at > max(lock.made_at, holder_started_at) - 0.01
                if not turn.is_understood:
                    return _Thread(thread_id, lock, rollout, status.st_mtime, is_in_a_turn=True)
                is_in_a_turn = is_current and turn.activity is Activity.WORKING
                call = next(iter(turn.open_calls), None) if is_in_a_turn else None
                return _Thread(thread_id, lock, rollout, status.st_mtime, is_in_a_turn, call)
        return _Thread(thread_id, lock, None, lock.made_at, is_in_a_turn=False)

    def _pair(
        self,
        threads: list[_Thread],
        clients: dict[str, tuple[LockFile, CodexProcess | None]],
        names: dict[str, ThreadName],
        patience: float,
    ) -> Pairing:
        terminals = {}
        for key, (lock, process) in clients.items():
            if process is None:
                terminals[key] = Terminal(key, lock.made_at)
            elif process.is_interactive:
                pane = self._titles.pane_of(process, patience)
                title = pane.title if pane else None
                terminals[key] = Terminal(key, lock.made_at, process.cwd, process.arguments, title)
        last_shown = {t.id: self._shown_by[t.lock.path] for t in threads if t.lock.path in self._shown_by}
        gone = {name: key for name, key in last_shown.items() if not clients.get(key, (None, None))[1]}
        loaded = [_loaded(each, names.get(each.id)) for each in threads]
        pairing = pair(loaded, list(terminals.values()), set(gone))
        for thread in threads:
            if terminal := pairing.sure.get(thread.id):
                self._shown_by[thread.lock.path] = terminal.key
            elif gone.get(thread.id) in terminals:
                pairing.sure[thread.id] = terminals[gone[thread.id]]
        return pairing

    def _alive(self, thread: _Thread, process: CodexProcess, patience: float) -> Sighting:
        pane = self._titles.pane_of(process, patience) if process.is_interactive else None
        sighting = replace(
            _sighting(thread, thread.cwd or process.cwd),
            pid=process.pid,
            is_interactive=process.is_interactive,
            environment=process.environment,
            pane_name=pane.name if pane else None,
        )
        # No row tells of an open dialog.
        is_waiting = pane.needs_an_answer if pane else process.is_interactive and _seems_to_ask(thread)
        return replace(sighting, activity=Activity.WAITING) if is_waiting else sighting


def _seems_to_ask(thread: _Thread) -> bool:
    """Whether a question is open, or a command that needs leave has not begun."""
    call, holder = thread.open_call, thread.lock.holder
    if (
        not (call and call.must_ask and call.at and holder)
        or time.time() < call.at.timestamp() + _ASKS_WITHIN
    ):
        return False
    return call.asks is RequestKind.QUESTION or not may_run_a_command_since(holder, call.at.timestamp())


def _title_patience(threads: list[_Thread], changes: list[float]) -> float:
    """How old a pane's title may be. One that was read after all had settled spares asking tmux."""
    if any(each.is_in_a_turn and each.lock.holder for each in threads):
        return _TITLES_LAST
    settled_at = max([*changes, *(each.written_at for each in threads)], default=0) + _SETTLES_IN
    return min(max(time.time() - settled_at, _TITLES_LAST), _QUIET_TITLES_LAST)


def _sighting(thread: _Thread, cwd: str) -> Sighting:
    rollout = thread.rollout
    return Sighting(
        thread.id,
        cwd,
        Liveness.ALIVE,
        datetime.fromtimestamp(thread.lock.made_at, UTC),
        None if thread.is_in_a_turn else Activity.IDLE,
        rollout.path if rollout else None,
        is_interactive=not (rollout and rollout.is_headless),
        branch=rollout.branch if rollout else None,
        problem=_STRANGE_HEAD if rollout and rollout.cwd is None else None,
    )


def _dead(thread: _Thread, cwd: str) -> Sighting:
    return replace(_sighting(thread, cwd), liveness=Liveness.DEAD)


def _unpaired(thread: _Thread, possible: list[Terminal], can_see_clients: bool) -> Sighting | None:
    """The daemon keeps a thread for a minute after its client has quit, and finishes its turn."""
    folders = {thread.cwd} if thread.cwd else {each.cwd for each in possible}
    is_an_editors = thread.rollout is not None and not thread.rollout.is_from_a_terminal
    lives = possible or thread.is_in_a_turn or is_an_editors or not can_see_clients
    return _sighting(thread, cwd) if lives and len(folders) == 1 and (cwd := folders.pop()) else None


def _loaded(thread: _Thread, name: ThreadName | None) -> LoadedThread:
    loaded = LoadedThread(thread.id, thread.lock.made_at, thread.cwd)
    if name is None:
        return loaded
    return replace(loaded, name=name.text, is_name_settled=time.time() > name.given_at + _SETTLES_IN)


def _is_the_daemons(home: Path, start: LockFile) -> bool:
    """Its launch leaves a lock behind, which would pass for that of a killed client."""
    return start.holder is None and (start.path.parent / "apply_patch").resolve().is_relative_to(
        home.resolve() / "packages/app-server-daemon"
    )


PROGRAM = Codex
