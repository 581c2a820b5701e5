"""Notices an autoscaler or a GitOps tool that undoes a stop. It is told of, and never fought. Pure."""

from datetime import UTC, datetime, timedelta

from console.runners.kubernetes.memo import Rival, WorkloadMemo
from console.runners.kubernetes.objects import JOB, Workload, WorkloadName

_LIKE_A_TOOL = timedelta(minutes=15)
"""Flux looks every ten minutes. What comes later, with no name, is more likely a person."""
_GUESS_LASTS = timedelta(hours=1)


def rival_of(workload: Workload, memo: WorkloadMemo, now: datetime) -> Rival | None:
    """For a workload that was started from outside."""
    name = workload.scaled_by
    if memo.stopped_at is None or workload.uid != memo.uid or (name and name.startswith("kubectl")):
        return None
    is_soon = now.timestamp() - memo.stopped_at < _LIKE_A_TOOL.total_seconds()
    return Rival(name, now.timestamp()) if name or is_soon else None


def warning_of(rival: Rival | None, name: WorkloadName, now: datetime) -> tuple[str | None, datetime | None]:
    """What to say, and until when."""
    if rival is None:
        return None, None
    until = None if rival.name else datetime.fromtimestamp(rival.at, UTC) + _GUESS_LASTS
    if until and now >= until:
        return None, None
    deed, setting = ("resumed", "spec.suspend") if name.kind == JOB else ("scaled up", "spec.replicas")
    step = (
        "for a stop to hold, have it" if rival.name else "if that was an autoscaler or a GitOps tool, have it"
    )
    said = (
        f"{rival.name or 'something'} {deed} {name} after the monitor had stopped it, and it is left running"
    )
    return f"{said}; {step} leave {setting} alone", until
