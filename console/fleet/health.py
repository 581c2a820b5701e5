"""How the console's own machinery is doing: its monitors, and whatever it could not read, write or send."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime

from console.fleet.views import MonitorState, MonitorView, Problem
from console.fleet.wording import counted
from console.rules.budgets import brake_of
from console.rules.state import is_monitored
from store.db.database import SCHEMA
from store.db.fleet import Fleet
from store.files import layout
from store.records.files import File
from store.records.hosts import Host
from store.records.outbox import JobKind, Notice


def monitors_of(
    fleet: Fleet, here: str, with_agents: Collection[str], now: datetime
) -> tuple[MonitorView, ...]:
    """This host's first."""
    views, is_braked = [], brake_of(fleet.hosts.values()) is not None
    for name in (here, *sorted({*fleet.hosts, *with_agents} - {here})):
        host = fleet.hosts.get(name) or Host(name)
        state = MonitorState.RUNNING
        if not is_monitored(host, now):
            state = MonitorState.STOPPED if host.monitor_pid is None else MonitorState.SILENT
        is_needed = state is MonitorState.SILENT or name in with_agents or host.notifies
        is_missed = state is not MonitorState.RUNNING and is_needed
        times = host.last_pass_at, host.last_acted_at
        views.append(MonitorView(name, state, *times, is_missed, name == here, is_braked=is_braked))
    return tuple(views)


def warnings_of(
    fleet: Fleet,
    bad_files: Iterable[File],
    caveats: Mapping[str, str],
    of_config: Mapping[str, Iterable[str]],
    now: datetime,
) -> tuple[Problem, ...]:
    def on(host: str) -> str:
        return f" (on {host})" if len(fleet.hosts) > 1 else ""

    warnings = [
        Problem(file.path, f"{file.problem}{on(file.host)}")
        for file in bad_files
        if file.problem_until is None or now < file.problem_until
    ]
    warnings += [Problem(agent_id, caveat) for agent_id, caveat in caveats.items()]
    warnings += {Problem(layout.CONFIG, said) for each in of_config.values() for said in each}
    warnings += [Problem("monitor", f"{h.problem}{on(h.name)}") for h in fleet.hosts.values() if h.problem]
    for host in fleet.hosts.values():
        warnings += [Problem("monitor", said + on(host.name)) for said in host.selection_problems or ()]
        if is_monitored(host, now) and (host.monitor_schema or "") < SCHEMA:
            step = "run `agent-console monitor stop`, then `monitor --detach`; agents keep running"
            warnings.append(Problem("monitor", f"it is of an older release{on(host.name)}: {step}"))
    for job in fleet.jobs.values():
        if job.error:
            warnings.append(Problem(job.subject, f"{job.error} It is being retried."))
        elif job.awaits and job.kind is not JobKind.REPLY:
            warnings.append(
                Problem(job.awaits, "pending: pushed upstream, and not yet synced to the workspace")
            )
    return (*sorted(warnings, key=lambda w: (w.path, w.message)), *_undelivered(fleet.notices.values()))


def _undelivered(notices: Iterable[Notice]) -> list[Problem]:
    by_channel: dict[str, list[Notice]] = {}
    for notice in notices:
        if notice.error:
            by_channel.setdefault(notice.channel, []).append(notice)
    warnings = []
    for channel, failed in sorted(by_channel.items()):
        latest = max(failed, key=lambda notice: notice.created_at)
        step = "It is being retried." if latest.due_at else "Then run `agent-console monitor reload`."
        cause = (latest.error or "").rstrip(".")
        warnings.append(
            Problem(f"notify: {channel}", f"{counted(len(failed), 'notice')} undelivered: {cause}. {step}")
        )
    return warnings
