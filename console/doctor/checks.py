"""Checks a set-up without changing it."""

import os
import shutil
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from enum import StrEnum

from console.coding_agents.connecting import is_connected, switched_off
from console.coding_agents.registry import PROGRAMS
from console.config.load import load_config
from console.config.model import AgentConfig, Channel, Config
from console.config.shell_syntax import command_warning
from console.config.variables import expand
from console.doctor.agents import RunnerChecks, examine_agent, missing_program, runner_checks
from console.fleet.fleet_view import FleetView
from console.fleet.views import MonitorState
from console.fleet.wording import counted
from console.ingest.ingest import Ingest
from console.notify.message import OutgoingNotice
from console.notify.registry import adapter_of
from console.notify.send import Sender
from console.workspace.monitor_environment import monitor_environment
from console.workspace.options import Options
from console.workspace.workspace import Workspace
from store.clock import Clock
from store.db.opening import database_at
from store.db.sqlite import SqliteDatabase
from store.errors import UsageError, UserError
from store.files import layout
from store.records.outbox import NoticeKind

_LOW_SPACE = 200 * 1024 * 1024


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    PROBLEM = "problem"


@dataclass(frozen=True, slots=True)
class Finding:
    level: Level
    subject: str
    message: str


def examine(options: Options, notify: bool) -> Iterator[Finding]:
    """The first finding is of the config. If that cannot be loaded, it is the only one."""
    try:
        config = load_config(options.root)
    except UsageError as error:
        yield Finding(Level.PROBLEM, "config", str(error))
        return
    listed = f"{counted(len(config.agents), 'agent')}, {counted(len(config.channels), 'notice channel')}"
    if config.selections:
        listed += f", {counted(len(config.selections), 'selector')}"
    has_file = (options.root / layout.CONFIG).exists()
    yield Finding(Level.OK, "config", listed if has_file else "none, so the defaults hold; `init` writes one")
    host = os.environ.get("AGENT_CONSOLE_HOST")
    environ = dict(os.environ)
    told_below = {warning for entry in config.agents.values() for warning in entry.named_warnings}
    try:
        database_at(options.database, options.root, Clock(options.now), False).check_for_monitor()
        with closing(Workspace(replace(options, read_only=True, at=None))) as workspace:
            host = workspace.store.host
            environ = monitor_environment(workspace) or environ
            yield from (each for each in _check_store(workspace) if each.message not in told_below)
    except UserError as error:
        yield Finding(Level.PROBLEM, "database", str(error))
    local = [entry for entry in (*config.agents.values(), *config.selections) if entry.host in (None, host)]
    checks = runner_checks(options)
    for entry in {entry.table_name: entry for entry in local}.values():
        yield from _check_agent(options, config, entry, environ, checks)
    if trusted := [entry.id for entry in local if (entry.command or entry.review_command) and not entry.user]:
        names = ", ".join(trusted) if len(trusted) <= 3 else counted(len(trusted), "agent")
        message = (
            f"{names} can write the config and the state, as the monitor's own user: trusted, not contained. "
            "Set `user` to contain an agent."
        )
        yield Finding(Level.OK, "isolation", message)
    commands = {"resume_command": config.resume_command, "analyst_command": config.analyst_command}
    for key, command in commands.items():
        if fault := command and missing_program(command[0], options.root, environ):
            yield Finding(Level.PROBLEM, key, fault)
        if warning := command and command_warning(key, command, command, options.root):
            yield Finding(Level.WARNING, key, warning)
    for program in PROGRAMS:
        if is_connected(program, options.root):
            for warning in switched_off(program, options.root):
                yield Finding(Level.WARNING, f"{program} hooks", warning)
    for channel in config.channels:
        yield _check_channel(channel, environ, host or "this host", notify)


def _check_store(workspace: Workspace) -> Iterator[Finding]:
    database = workspace.store.database
    if isinstance(database, SqliteDatabase):
        with database.reading() as connection:
            verdict = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() if connection else None
        if verdict not in (None, "ok"):
            raise UserError(f"{database.name} is corrupt ({verdict}). Put a backup in its place.")
        state = "sound" if verdict else "not yet created"
        yield Finding(Level.OK, "database", f"{database.name} is {state} (SQLite {sqlite3.sqlite_version})")
        if caveat := database.caveat():
            yield Finding(Level.WARNING, "database", caveat)
    else:
        yield Finding(Level.OK, "database", f"{database.name}, {counted(len(workspace.fleet.hosts), 'host')}")
    if (free := shutil.disk_usage(workspace.root).free) < _LOW_SPACE:
        yield Finding(Level.WARNING, "disk", f"only {free // 2**20} MiB are free; make room")
    ingest = Ingest(workspace)
    ingest.everything()
    if ingest.config_problem:
        yield Finding(Level.WARNING, layout.CONFIG, ingest.config_problem)
    summary = FleetView(workspace).update().summary
    for monitor in summary.monitors:
        level, message = Level.OK, f"{monitor.state} on {monitor.host}"
        if monitor.needs_attention:
            if monitor.state is MonitorState.SILENT:
                level = Level.PROBLEM
            elif monitor.last_pass_at:  # before its first start, nothing is amiss
                level = Level.WARNING
            message += "; start it with `agent-console monitor --detach`"
        yield Finding(level, "monitor", message)
    for warning in summary.warnings:
        yield Finding(Level.WARNING, warning.path, warning.message)


def _check_agent(
    options: Options, config: Config, entry: AgentConfig, environ: Mapping[str, str], checks: RunnerChecks
) -> Iterator[Finding]:
    problems, warnings = examine_agent(options, config, entry, environ, checks)
    yield from (Finding(Level.PROBLEM, entry.table_name, problem) for problem in problems)
    yield from (Finding(Level.WARNING, entry.table_name, warning) for warning in warnings)
    if not (problems or warnings):
        yield Finding(Level.OK, entry.table_name, "ready")


def _check_channel(channel: Channel, environ: Mapping[str, str], host: str, notify: bool) -> Finding:
    subject = f"notify: {channel.name}"
    try:
        for text in (channel.url, channel.secret or ""):
            expand(text, environ)
    except UsageError as error:
        return Finding(Level.PROBLEM, subject, str(error))
    if not notify:
        is_unsigned = adapter_of(channel.kind).expects_secret and not channel.secret
        state = "configured, unsigned" if is_unsigned else "configured"
        return Finding(Level.OK, subject, f"{state}; `doctor --notify` sends a test")
    lines = (f"Sent by `doctor` on {host}.",)
    message = OutgoingNotice("agent-console: a test notice", lines, NoticeKind.TEST)
    if failure := Sender(channel, environ).send(message):
        return Finding(Level.PROBLEM, subject, failure.cause)
    return Finding(Level.OK, subject, "a test was delivered")
