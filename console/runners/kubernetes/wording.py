"""What a stop, a resume and a hold do to a workload, from its memo alone, since a console has no cluster."""

from collections.abc import Mapping

from console.runners.kubernetes.memo import WorkloadMemo
from console.runners.kubernetes.objects import JOB, MAILBOX, WorkloadName


def spell_stopped(settings: Mapping[str, str], stored: str | None) -> str | None:
    memo = WorkloadMemo.from_json(stored)
    if not memo.is_at_zero:
        return None
    if _is_job(settings):
        return "suspended in Kubernetes"
    return f"scaled to 0 from {memo.replicas}" if memo.replicas else "at 0 replicas"


def spell_restart(settings: Mapping[str, str], stored: str | None) -> str:
    memo = WorkloadMemo.from_json(stored)
    if _is_job(settings):
        return "resumes its Job" if memo.is_at_zero else "suspends and resumes its Job"
    if not memo.is_at_zero:
        return "scales it to 0 and back, which replaces all its pods"
    return f"scales it back to {memo.replicas} replicas" if memo.replicas > 1 else "scales it to 1 replica"


def spell_hold(stored: str | None) -> str:
    said = "a pod cannot be frozen, so it runs on until you stop it"
    if WorkloadMemo.from_json(stored).has_mailbox:
        return said
    return f"{said}; this one sets no {MAILBOX}, so no directive reaches it"


def _is_job(settings: Mapping[str, str]) -> bool:
    return WorkloadName.parse(settings["kubernetes"]).kind == JOB
