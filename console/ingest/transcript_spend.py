"""Reads what coding sessions spent from their transcripts, a bounded step at a time."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from console.coding_agents.hook_events import session_agent, session_name
from console.coding_agents.registry import PROGRAMS, program_named
from console.coding_agents.usage import TranscriptOrigin, read_step
from console.ingest.batches import within_budget
from console.ingest.postings import agent_ever, key_of, post, priced_posting
from console.rules.roster import retired
from console.rules.spending import spending_of
from console.workspace.workspace import Workspace
from store.db.queries import departed_agents
from store.records.agents import Agent
from store.records.sessions import Liveness, Session
from store.records.spend import Account, Bookmark
from store.times import local_midnight

_LINGERS_SECONDS = 60.0
"""A session's last rows are written after it has left the table."""
_FIRST_SWEEP_SECONDS, _SWEEP_SECONDS = 2.0, 30.0
_CLAIMED_WITHIN = timedelta(seconds=5)
"""So long a new transcript is left for a supervised agent to claim."""
_LOOK_SHARE, _SWEEP_SHARE = 1 / 50, 1 / 500
"""Of our time, at most, goes to finding what changed."""


@dataclass(frozen=True, slots=True)
class _Followed:
    program: str
    conversation_id: str
    agent_id: str
    stranger: Session | None = None
    """Set for a session that was never on the table."""


class TranscriptSpend:
    def __init__(self, workspace: Workspace, sweeps_at_once: bool) -> None:
        """Without `sweeps_at_once`, a process that looks only once misses the sessions that nobody saw."""
        self._workspace = workspace
        self._changes = workspace.fleet.subscribe(Agent)
        self._reported: dict[str, _Followed] = {}
        """By agent, the conversation that its stream or hook last named."""
        self._followed: dict[_Followed, float] = {}
        """When each was last wanted."""
        self._paths: dict[tuple[str, str], Path] = {}
        self._origins: dict[Path, TranscriptOrigin] = {}
        self._sizes: dict[Path, int] = {}
        """Of those that were read to their end."""
        self._backlog: dict[Path, _Followed] = {}
        self._rewinds = workspace.store.rewinds
        self._look_at = 0.0
        self._sweep_at = 0.0 if sweeps_at_once else time.monotonic() + _FIRST_SWEEP_SECONDS
        self._swept_since = local_midnight(workspace.now())

    @property
    def has_more(self) -> bool:
        return bool(self._backlog)

    def look(self, sessions: Iterable[tuple[str, Session]], at_once: bool = False) -> None:
        """Take in one batch, of these agents' sessions and of the conversations that agents have named."""
        if not self._may_read():
            return
        now, cpu = time.monotonic(), time.thread_time()
        self._follow_reported()
        found = (_Followed(s.program, s.conversation_id, agent_id) for agent_id, s in sessions)
        self._followed |= dict.fromkeys((*found, *self._reported.values()), now)
        if at_once or now >= self._look_at:
            for followed, wanted_at in list(self._followed.items()):
                self._note(followed)
                if now - wanted_at > _LINGERS_SECONDS:
                    del self._followed[followed]
                    self._paths.pop((followed.program, followed.conversation_id), None)
            self._look_at = now + (time.thread_time() - cpu) / _LOOK_SHARE
        if now >= self._sweep_at:
            cpu, started = time.thread_time(), self._workspace.now()
            self._sweep(self._swept_since)
            self._swept_since = started - timedelta(minutes=1)
            self._sweep_at = now + max(_SWEEP_SECONDS, (time.thread_time() - cpu) / _SWEEP_SHARE)
        self._take_batch(batches=4 if at_once else 1)

    def leave(self) -> None:
        """Another process reads on."""
        self._backlog.clear()

    def catch_up(self, since: datetime) -> None:
        """Read all that changed since then, of the sessions that nobody saw too."""
        if self._may_read():
            self._sweep(since)
            self._drain()

    def catch_up_with(self, agent_id: str) -> None:
        """Read the rest of one agent's transcripts, though it may have left the table."""
        store = self._workspace.store
        agent = store.fleet.agents.get(agent_id) or next(iter(departed_agents(store, agent_id)), None)
        if self._may_read() and agent and agent.host == store.host:
            self.leave()
            if session := agent.session:
                self._note(_Followed(session.program, session.conversation_id, agent.id))
            if agent.usage and agent.usage.conversation:
                self._note(_Followed(*agent.usage.conversation, agent.id))
            self._drain()

    def _may_read(self) -> bool:
        workspace = self._workspace
        if self._rewinds != workspace.store.rewinds:
            self._rewinds, self._sizes = workspace.store.rewinds, {}
            self._swept_since = local_midnight(workspace.now())
        if workspace.host.discovers is False:
            self.leave()
        return workspace.host.discovers is not False

    def _follow_reported(self) -> None:
        store = self._workspace.store
        with store.lock:
            agents = {name: store.fleet.agents.get(name) for name in self._changes.take(Agent)}
        for name, agent in agents.items():
            self._reported.pop(name, None)
            if agent and agent.host == store.host and agent.usage and agent.usage.conversation:
                self._reported[name] = _Followed(*agent.usage.conversation, name)

    def _note(self, followed: _Followed) -> None:
        name, program = (followed.program, followed.conversation_id), program_named(followed.program)
        path = self._paths.get(name) or program.usage.transcript_of(
            program.home(os.environ), followed.conversation_id
        )
        if path:
            self._paths[name] = path
            for each in (*program.subagent_transcripts(path), path):
                with suppress(OSError):
                    if self._sizes.get(each) != each.stat().st_size:
                        self._backlog[each] = followed

    def _sweep(self, since: datetime) -> None:
        for _, program, path, status in sorted(_changed_transcripts(since)):
            if path not in self._backlog and self._sizes.get(path) != status.st_size:
                with suppress(OSError):
                    if followed := self._whose(program, path, datetime.fromtimestamp(status.st_mtime, UTC)):
                        self._backlog[path] = followed

    def _whose(self, program: str, path: Path, written_at: datetime) -> _Followed | None:
        """None for a session that is not this workspace's."""
        workspace = self._workspace
        origin = self._origins.get(path) or program_named(program).usage.origin(path)
        if origin is None:
            return None
        self._origins[path], conversation_id = origin, origin.conversation_id
        for followed in self._followed:
            if followed.conversation_id == conversation_id:
                return followed
        with workspace.store.lock:
            account = workspace.store.ledger().account(key_of(program, conversation_id))
            may_be_claimed = any(agent.runs.current for agent in workspace.fleet.agents.values())
        if account:
            return _Followed(program, conversation_id, account.agent_id)
        is_ours = workspace.options.is_home or Path(origin.cwd).is_relative_to(workspace.root)
        if not is_ours or (may_be_claimed and workspace.now() - written_at < _CLAIMED_WITHIN):
            return None
        home = str(program_named(program).home(os.environ))
        session = Session(program, conversation_id, home, origin.cwd, Liveness.ENDED, written_at)
        agent_id = session_agent(session_name(program, os.path.basename(origin.cwd)), conversation_id)
        transcript = program_named(program).usage.transcript_of(Path(home), conversation_id) or path
        return _Followed(program, conversation_id, agent_id, replace(session, transcript=str(transcript)))

    def _drain(self) -> None:
        while self._backlog:
            self._take_batch(batches=20)

    def _take_batch(self, batches: int) -> None:
        """One that has more goes last, so that a huge transcript delays no other's budget."""
        for path in within_budget(list(self._backlog), batches=batches):
            followed = self._backlog.pop(path)
            with suppress(OSError):
                if self._take_step(path, followed):
                    self._backlog[path] = followed

    def _take_step(self, path: Path, followed: _Followed) -> bool:
        """Returns whether the transcript needs another."""
        workspace, store, size = self._workspace, self._workspace.store, path.stat().st_size
        key = key_of(followed.program, followed.conversation_id)
        with store.lock:
            account = store.ledger().account(key)
        since = _bookmark(account, path)
        entries, bookmark = read_step(program_named(followed.program).usage, path, since)
        posting = priced_posting(
            workspace, followed.agent_id, followed.program, followed.conversation_id, entries
        )
        is_first_look = path not in self._sizes and not _has_spending(workspace, followed.agent_id)
        if bookmark != since or (is_first_look and account):
            with store.write() as tx:
                if _bookmark(store.ledger(tx).account(key), path) != since:
                    return True  # another process has taken these rows
                if (
                    entries
                    and (session := followed.stranger)
                    and not agent_ever(store, tx, followed.agent_id)
                ):
                    # So that `show` and `logs` know every session that `usage` names.
                    tx.put(retired(Agent(followed.agent_id, tx.host, session.active_at, session=session)))
                post(store, tx, posting)
                posted = store.ledger(tx).account(key) or Account(followed.agent_id)
                bookmarks = tuple((dict(posted.bookmarks) | {path.name: bookmark}).items())
                tx.ledger.accounts[key] = replace(posted, bookmarks=bookmarks)
        if since.offset != bookmark.offset < size:
            return True
        self._sizes[path] = size
        return False


def _has_spending(workspace: Workspace, agent_id: str) -> bool:
    agent = workspace.fleet.agents.get(agent_id)
    return agent is None or spending_of(agent) is not None


def _bookmark(account: Account | None, path: Path) -> Bookmark:
    return dict(account.bookmarks if account else ()).get(path.name, Bookmark())


def _changed_transcripts(since: datetime) -> Iterator[tuple[float, str, Path, os.stat_result]]:
    """Each begins with the time of its last change, by which a parent mostly comes before its forks."""
    for program in PROGRAMS:
        for path in program_named(program).usage.transcripts(program_named(program).home(os.environ)):
            with suppress(OSError):
                if (status := path.stat()).st_mtime >= since.timestamp():
                    yield status.st_mtime, program, path, status
