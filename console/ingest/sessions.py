"""Takes in the coding sessions that this workspace shows. One that is found and hooked is one agent."""

import os
import shlex
import time
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

from console.coding_agents.discovery import Discovery, FoundSession
from console.coding_agents.found_calls import calls_after
from console.coding_agents.hook_events import session_agent, session_name
from console.coding_agents.program import Sighting
from console.coding_agents.registry import hook_dialect_named, program_named
from console.ingest.batches import Diagnose, write_diagnosed
from console.ingest.reports import take_found_call, take_report
from console.owners.registry import owner_of
from console.rules import sessions as rules
from console.transitions.journal import WORKSPACE, record
from console.transitions.recovery import cancel_review, retire
from console.workspace.workspace import Workspace
from store.db.queries import departed_agents
from store.db.transaction import Transaction
from store.files import layout
from store.records.agents import Agent
from store.records.events import EventKind
from store.records.reports import Progress, ToolCall
from store.records.sessions import Liveness, Session
from store.records.vocabulary import Activity
from store.text import one_line

_LOOKS_EVERY_SECONDS = 0.2


class SessionIntake:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._discovery = Discovery()
        self._changes = workspace.fleet.subscribe(Agent)
        self._with_session: set[str] = set()
        self._by_ending: dict[str, set[str]] = {}
        """Agents by the last part of their id, which for a hooked session comes from its conversation's."""
        self._dismissed: dict[str, Session] = {}
        self._looked_at = 0.0
        self.seen: list[tuple[str, Session]] = []
        """With its agent, each session of the last look, and each that was missed at it."""

    @property
    def folders(self) -> frozenset[Path]:
        return frozenset(self._discovery.folders)

    def look_soon(self) -> None:
        """The next look is not to be put off. Any thread may call this."""
        self._looked_at = 0.0

    def look(self, at_once: bool = False) -> None:
        workspace = self._workspace
        if workspace.clock.fixed or not (
            at_once or time.monotonic() >= self._looked_at + _LOOKS_EVERY_SECONDS
        ):
            return
        self._looked_at = time.monotonic()
        self._index_changes()
        self.seen = []
        by_agent: dict[str, FoundSession] = {}
        if workspace.host.discovers is not False:
            found = sorted(self._discovery.look(self._is_shown_here), key=_precedence)
            self.seen = [(self._agent_id_of(each), self._governed(each)) for each in found]
            by_agent = {name: each for (name, _), each in zip(self.seen, found, strict=True)}
        sessions = dict(self.seen)
        self._dismissed = {name: each for name, each in self._dismissed.items() if name in sessions}
        news = {name: each for name, each in sessions.items() if self._is_news(name, each)}
        missing = [name for name in sorted(self._with_session - sessions.keys()) if self._may_leave(name)]
        left = (workspace.fleet.agents.get(name) for name in missing)
        self.seen += [(agent.id, agent.session) for agent in left if agent and agent.session]
        if news or missing:
            calls = {name: self._new_calls(name, by_agent[name]) for name in news}
            write_diagnosed(workspace, partial(_take, news, calls, missing, sessions))
            self._dismissed |= {
                name: each for name, each in news.items() if name not in workspace.fleet.agents
            }

    def _new_calls(self, agent_id: str, found: FoundSession) -> list[ToolCall]:
        agent = self._workspace.fleet.agents.get(agent_id)
        if found.session.liveness is not Liveness.ALIVE or (agent and agent.life.hooked):
            return []
        return calls_after(found.turn, _calls_taken_until(agent))

    def _index_changes(self) -> None:
        with self._workspace.store.lock:
            for agent_id in self._changes.take(Agent):
                agent = self._workspace.fleet.agents.get(agent_id)
                alike = self._by_ending.setdefault(agent_id[-7:], set())
                alike.discard(agent_id)
                self._with_session.discard(agent_id)
                if agent and agent.host == self._workspace.store.host:
                    alike.add(agent_id)
                    if agent.session:
                        self._with_session.add(agent_id)

    def _is_shown_here(self, program: str, sighting: Sighting) -> bool:
        workspace = self._workspace
        if workspace.options.is_home or Path(sighting.cwd).is_relative_to(workspace.root):
            return True
        mailbox = sighting.environment.get("AGENT_CONSOLE_MAILBOX")
        if mailbox:
            return _workspace_of(mailbox) == str(workspace.root)
        named = workspace.fleet.agents.get(sighting.environment.get("AGENT_CONSOLE_AGENT", ""))
        return bool(named and named.life.hooked) or self._known_as(sighting.conversation_id) is not None

    def _known_as(self, conversation_id: str) -> str | None:
        """The agent that this conversation's hooks report as, else the one that was found to have it."""
        agents = self._workspace.fleet.agents
        alike = [
            agents[name]
            for name in self._by_ending.get(session_agent("", conversation_id), ())
            if name in agents
        ]
        ours = [a for a in alike if a.session is None or a.session.conversation_id == conversation_id]
        if ours:
            return max(ours, key=lambda agent: (agent.life.hooked, agent.id)).id
        held = (agents.get(name) for name in self._with_session)
        return next(
            (a.id for a in held if a and a.session and a.session.conversation_id == conversation_id), None
        )

    def _agent_id_of(self, found: FoundSession) -> str:
        session, named = found.session, found.started_as
        is_ours = found.mailbox is None or _workspace_of(found.mailbox) == str(self._workspace.root)
        if named and found.mailbox is None and hook_dialect_named(session.program).may_run_elsewhere:
            # Its hooks then report under another name, and a hold must reach them.
            known = self._workspace.fleet.agents.get(self._known_as(session.conversation_id) or "")
            if known and known.life.hooked:
                return known.id
        if named and is_ours and layout.agent_id_fault(named) is None:
            return named
        prefix = session_name(session.program, os.path.basename(session.cwd))
        return self._known_as(session.conversation_id) or session_agent(prefix, session.conversation_id)

    def _governed(self, found: FoundSession) -> Session:
        """The workspace that started a session judges it, else the one it reports to, else the nearest."""
        root, session = str(self._workspace.root), found.session
        agent = self._workspace.fleet.agents.get(self._agent_id_of(found))
        if found.mailbox:
            governor: str | None = _workspace_of(found.mailbox)
        else:
            governor = root if agent and agent.life.hooked else layout.nearest_workspace(session.cwd)
        return replace(session, governor=None if governor in (None, root) else governor)

    def _is_news(self, agent_id: str, session: Session) -> bool:
        workspace = self._workspace
        agent = workspace.fleet.agents.get(agent_id)
        if agent is None:
            if self._dismissed.get(agent_id) == session or _is_history(workspace, agent_id, session):
                self._dismissed[agent_id] = session
                return False
            return True
        if agent.host != workspace.store.host:
            return False
        if session.liveness is not Liveness.ALIVE:
            was_alive = agent.session is None or rules.live_session(agent) is not None
            return was_alive or rules.is_long_dead(agent, workspace.now())
        return agent.session != session or (
            rules.speaks_for(session, agent) and bool(rules.reports_of(agent, session))
        )

    def _may_leave(self, agent_id: str) -> bool:
        """Whether a session that was not found has ended or expired. Another user's may live on."""
        agent = self._workspace.fleet.agents.get(agent_id)
        if agent is None or agent.session is None:
            return False
        is_ours_to_see = (
            rules.live_session(agent) is not None and agent.session.home in self._discovery.homes()
        )
        return is_ours_to_see or rules.is_long_dead(agent, self._workspace.now())


def _precedence(found: FoundSession) -> tuple[bool, bool, float]:
    """Of several sessions that one agent runs, the last in this order stands for it."""
    session = found.session
    return session.liveness is Liveness.ALIVE, session.is_interactive, session.active_at.timestamp()


def _workspace_of(mailbox: str) -> str:
    return os.path.realpath(mailbox.rpartition(f"/{layout.MAILBOXES}/")[0] or mailbox)


def _is_history(workspace: Workspace, agent_id: str, session: Session) -> bool:
    """Whether a session should stay off the table: it is old, has ended, or was forgotten."""
    if session.liveness is Liveness.ENDED:
        return True
    is_recent = workspace.now() - session.active_at < rules.DEAD_SHOWN_FOR
    if session.liveness is Liveness.DEAD and not (is_recent and session.is_interactive):
        return True  # whoever started a headless run has its exit status
    for departed in departed_agents(workspace.store, agent_id):
        last = departed.session
        if last and (last.conversation_id, last.pid) == (session.conversation_id, session.pid):
            is_over = departed.runs.session_has_ended or session.liveness is Liveness.DEAD
            return is_over or session.active_at <= last.active_at
    return False


def _take(
    news: dict[str, Session],
    calls: dict[str, list[ToolCall]],
    missing: list[str],
    found: dict[str, Session],
    tx: Transaction,
    diagnose: Diagnose,
) -> None:
    for agent_id, session in news.items():
        _take_session(tx, agent_id, session, diagnose, calls[agent_id])
    continued = {session.conversation_id: agent_id for agent_id, session in found.items()}
    for agent_id in missing:
        agent = tx.fleet.agents.get(agent_id)
        if agent is None or agent.session is None:
            continue
        if (successor := continued.get(agent.session.conversation_id)) and agent.setup is None:
            retire(tx, agent_id, WORKSPACE, f"its conversation goes on as {successor}")
        elif (
            (host := tx.fleet.hosts.get(tx.host))
            and host.discovers is False
            and (agent.life.hooked or agent.setup)
        ):
            tx.put(rules.with_session(agent, None))
        elif rules.live_session(agent):
            _take_session(tx, agent_id, replace(agent.session, liveness=Liveness.ENDED), diagnose)
        else:
            _take_session(tx, agent_id, agent.session, diagnose)


def _calls_taken_until(agent: Agent | None) -> datetime | None:
    return agent.session.last_result_at if agent and agent.session else None


def _take_session(
    tx: Transaction, agent_id: str, session: Session, diagnose: Diagnose, calls: Iterable[ToolCall] = ()
) -> None:
    before = tx.fleet.agents.get(agent_id)
    is_new = tx.is_first_sight(f"session:{session.conversation_id}:{session.pid}")
    if before is None and session.liveness is Liveness.DEAD and not is_new:
        return  # it was an agent's, which has dealt with that death
    if before is None:
        before = Agent(agent_id, tx.host, min(session.active_at, tx.now))
        record(tx, EventKind.REGISTERED, agent_id, WORKSPACE, f"found in {session.cwd}")
    elif rules.is_long_dead(before, tx.now) and session.liveness is not Liveness.ALIVE:
        retire(tx, agent_id, WORKSPACE, "dead for a day")
        return
    if session.liveness is not Liveness.ALIVE:
        session = rules.as_left(before, session)
    tx.put(rules.with_session(before, session))
    if not rules.speaks_for(session, before):
        return
    if session.liveness is Liveness.ALIVE:
        if is_released := rules.is_released_by_prompt(before, session):
            cancel_review(tx, agent_id, WORKSPACE, "a person wrote to it")
        if is_released or rules.is_prompted_after_its_calls(before, session):
            tx.put(rules.with_calls_forgotten(tx.fleet.agents[agent_id]))
        taken_until = _calls_taken_until(before)  # another process may have taken some since we looked
        for call in calls:
            if taken_until is None or call.at > taken_until:
                take_found_call(tx, agent_id, call)
        for report in rules.reports_of(before, session):
            take_report(tx, agent_id, replace(report, at=min(report.at, tx.now)), diagnose)
    elif owner_of(before).starts_runs:
        take_report(tx, agent_id, Progress(tx.now, Activity.IDLE, doing=""), diagnose)
    elif session.liveness is Liveness.ENDED:
        ended = Progress(tx.now, Activity.IDLE, doing="", session=session.conversation_id, finished=True)
        take_report(tx, agent_id, ended, diagnose)
    elif not rules.has_died(before):
        _take_death(tx, before, session)


def _take_death(tx: Transaction, before: Agent, session: Session) -> None:
    at = tx.now if rules.live_session(before) else min(session.active_at, tx.now)
    command = shlex.join(program_named(session.program).continue_command(session.conversation_id))
    how = one_line(f"cd {shlex.quote(session.cwd)} && {command}", 500)
    cancel_review(tx, before.id, WORKSPACE, "its session died")
    tx.put(rules.after_death(tx.fleet.agents[before.id], at, how))
    what = f"its process {session.pid}" if session.pid else "its process"
    record(tx, EventKind.CRASHED, before.id, WORKSPACE, f"{what} died")
