"""How much a change to a row matters to someone who looks back, and what a version may leave out."""

from dataclasses import replace
from datetime import datetime
from enum import Enum, auto

from store.db.fleet import Record
from store.files import layout
from store.records.agents import Agent, Life
from store.records.entries import Cursor, Lock
from store.records.files import File
from store.records.hosts import SILENT_AFTER, Host


class Significance(Enum):
    HEARTBEAT = auto()
    """It makes no version."""
    PROGRESS = auto()
    """Figures, last words and the like. Not every one of these is kept."""
    TURN = auto()
    """Any other change, such as all that can alter a state. The row is kept from before it and after it."""


def significance_of(old: Record | None, new: Record) -> Significance:
    if isinstance(old, Agent) and isinstance(new, Agent):
        return _progress_if(_less_progress(old) == _less_progress(new))
    if isinstance(old, Host) and isinstance(new, Host):
        return _of_host(old, new)
    if isinstance(new, File):
        return _of_file(old if isinstance(old, File) else File(new.host, new.path), new)
    return Significance.TURN


def worth_keeping(record: Record) -> Record:
    """Less what only the rules need. It is most of a busy agent's row, and no view shows it."""
    if not isinstance(record, Agent):
        return record
    usage = record.usage and replace(record.usage, messages=())
    return replace(record, work=replace(record.work, calls=()), usage=usage)


def as_it_was(record: Record, until: datetime | None, at: datetime) -> Record:
    """A version with the heartbeats that it had at that time.

    If it ended before then, progress that was not kept came after it, so nothing had gone silent.
    """
    ended = until if until and until <= at else None
    if isinstance(record, Host) and record.last_pass_at:
        went_on = ended is not None and ended - record.last_pass_at <= SILENT_AFTER
        return replace(record, last_pass_at=at if went_on else min(at, record.last_pass_at))
    if isinstance(record, Agent) and ended and record.life.last_at:
        return replace(record, life=replace(record.life, last_at=ended, quiet_since=at))
    return record


def _progress_if(is_progress: bool) -> Significance:
    return Significance.PROGRESS if is_progress else Significance.TURN


def _less_progress(agent: Agent) -> tuple[object, ...]:
    work, session, headway = agent.work, agent.session, agent.work.headway
    if session:
        session = replace(
            session, active_at=agent.first_seen, last_result_at=None, last_message=None, doing=None
        )
    rest = replace(
        agent,
        life=Life(has_reported=agent.life.has_reported),
        work=replace(work, doing=None, vitals=None, calls=(), headway=None),
        usage=None,
        claim=agent.claim and replace(agent.claim, since=None),
        session=session,
    )
    return rest, bool(headway and headway.stall), bool(headway and headway.alarm)


def _of_host(old: Host, new: Host) -> Significance:
    before, after = old.last_pass_at, new.last_pass_at
    if before != after and not (before and after and after - before <= SILENT_AFTER):
        return Significance.TURN
    old = replace(old, last_pass_at=after)
    if old == new:
        return Significance.HEARTBEAT
    return _progress_if(replace(old, spending=new.spending, last_acted_at=new.last_acted_at) == new)


def _of_file(old: File, new: File) -> Significance:
    if (old.problem, old.gone) != (new.problem, new.gone):
        return Significance.TURN
    if new.path.startswith(layout.MAILBOXES):
        return Significance.HEARTBEAT
    if isinstance(old.entry, Lock) and isinstance(new.entry, Lock):
        return _progress_if(replace(old.entry, at=new.entry.at) == new.entry)
    return _progress_if(isinstance(old.entry, Cursor))  # how long a log was
