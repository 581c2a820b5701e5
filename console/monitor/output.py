"""Reads supervised agents' logs: growth is a sign of life, and structured output says much more."""

import os
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

from console.fleet.details import log_path_of
from console.ingest.reports import take_report
from console.owners.registry import owner_of
from console.rules.reports import with_life
from console.workspace.workspace import Workspace
from store.db.transaction import Transaction
from store.files.logs import tail
from store.files.safe_files import open_regular
from store.records.agents import Agent
from store.records.entries import Cursor
from store.records.files import File, file_key
from store.records.reports import Progress
from store.text import clean, mask

_PER_LOOK = 2 * 1024 * 1024
_LOOKS_AT_EXIT = 4
_EVENT = b'"type":'


class OutputReader:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._pending: dict[str, dict[str, Any]] = {}
        self._seen: dict[str, tuple[int, int]] = {}

    def look(self) -> None:
        workspace = self._workspace
        with workspace.store.lock:
            agents = [
                a
                for a in workspace.fleet.agents.values()
                if owner_of(a).starts_runs and a.host == workspace.store.host
            ]
        grown = []
        for agent in agents:
            try:
                status = os.stat(f"{workspace.root}/{log_path_of(agent)}")
            except OSError:
                continue
            if self._seen.get(agent.id) != (status.st_size, status.st_mtime_ns):
                grown.append((agent.id, status))
        if not grown:
            return
        with workspace.store.write() as tx:
            drained = [
                (name, status)
                for name, status in grown
                if name in tx.fleet.agents and self._take(tx, name, status)
            ]
        self._seen.update({name: (status.st_size, status.st_mtime_ns) for name, status in drained})

    def drain(self, tx: Transaction, agent: Agent) -> None:
        """Inside the transaction that ends its run."""
        with suppress(OSError):
            status = os.stat(f"{self._workspace.root}/{log_path_of(agent)}")
            if self._seen.get(agent.id) != (status.st_size, status.st_mtime_ns):
                for _ in range(_LOOKS_AT_EXIT):
                    if self._take(tx, agent.id, status):
                        break
        self._pending.pop(agent.id, None)

    def _take(self, tx: Transaction, agent_id: str, status: os.stat_result) -> bool:
        """Returns whether all of it was read."""
        workspace, agent = self._workspace, tx.fleet.agents[agent_id]
        path = log_path_of(agent)
        file = tx.fleet.files.get(file_key(tx.host, path)) or File(tx.host, path)
        generation, old = str(status.st_ino), file.entry
        continues = isinstance(old, Cursor) and old.generation == generation and old.offset <= status.st_size
        offset = old.offset if isinstance(old, Cursor) and continues else 0
        try:
            with open_regular(workspace.root / path) as log:
                data = os.pread(log.fileno(), min(_PER_LOOK, status.st_size - offset), offset)
        except OSError:
            return True
        at = min(workspace.clock.from_timestamp(status.st_mtime), tx.now)
        signature = f"{status.st_size}:{status.st_mtime_ns}"
        if status.st_size and signature != file.signature:
            tx.put(with_life(agent, at))
        is_behind = offset + len(data) < status.st_size
        if _EVENT in data and (lines := data[: data.rfind(b"\n") + 1] or (data if is_behind else b"")):
            self._take_events(tx, agent, lines, at)
            offset += len(lines)
        elif _EVENT not in data:  # plain output says nothing more, however much of it there is
            offset, is_behind = status.st_size if is_behind else offset + data.rfind(b"\n") + 1, False
        tx.put(replace(file, signature=signature, entry=Cursor(generation, offset)))
        if workspace.store.database.is_shared:
            tx.texts[file.key] = clean(tail(workspace.root / path), also=workspace.secrets)
        return not is_behind

    def _take_events(self, tx: Transaction, agent: Agent, lines: bytes, at: datetime) -> None:
        from console.coding_agents.streams import read_stream_line

        pending = self._pending.setdefault(agent.id, {})
        for line in lines.split(b"\n"):
            if _EVENT not in line:
                continue
            text = line.decode(errors="replace")
            if any(secret in text for secret in self._workspace.secrets):
                text = mask(text, self._workspace.secrets)
            for report in read_stream_line(text, at, pending):
                if agent.life.hooked:  # its hook has told all but the cost and the provider's errors
                    if not isinstance(report, Progress) or not (report.error or report.cost is not None):
                        continue
                    report = replace(report, state=None, doing=None, tokens=0)
                take_report(tx, agent.id, report, self._workspace.diagnose)
