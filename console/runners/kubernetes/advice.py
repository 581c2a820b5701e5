"""What to tell the operator about a workload and its pods. Pure."""

import re

from console.runners.kubernetes.deaths import ContainerDeath
from console.runners.kubernetes.objects import Pod, PodContainer, Workload, WorkloadName
from store.errors import how_to_add_extra
from store.records.diagnosis import Diagnosis, Source
from store.records.vocabulary import Category

INSTALL = f"Kubernetes needs an extra; {how_to_add_extra('kubernetes')}"
_MISSING = re.compile(r'(secret|configmap)s? "([^"]+)" not found')
_MISSING_KEY = re.compile(r"couldn't find key (\S+) in (Secret|ConfigMap) [^/\s]+/(\S+)")
_SPELLING = {"secret": "Secret", "configmap": "ConfigMap"}


def not_found(name: WorkloadName, namespace: str) -> Diagnosis:
    fixes = ("create it; it is then adopted", "or correct `kubernetes` and `namespace` in agent-console.toml")
    return Diagnosis(Category.CONFIG, f"{name} not found in namespace {namespace}", None, fixes)


def job_failed(workload: Workload) -> Diagnosis:
    assert workload.failure is not None
    reason, message = workload.failure
    fix = f"Kubernetes never runs a failed Job again: delete {workload.name} and create it anew"
    return Diagnosis(Category.TASK, f"its Job has failed ({reason})", message or None, (fix,))


def cannot_create_pods(message: str) -> Diagnosis:
    fix = "clear what Kubernetes names: a quota, a missing service account or an admission rule"
    return Diagnosis(Category.CONFIG, "its pods cannot be created", message, (fix,))


def unschedulable(message: str) -> Diagnosis:
    fixes = (
        "lower its resource requests, or loosen its node selector and affinity",
        "or add a node that fits",
    )
    return Diagnosis(Category.ENVIRONMENT, "its pod cannot be scheduled", message or None, fixes)


def no_image(container: PodContainer) -> Diagnosis:
    fixes = ("correct the image's name and tag, or push it", "for a private registry, set imagePullSecrets")
    cause = f"its image {container.image} cannot be pulled"
    return Diagnosis(Category.CONFIG, cause, container.waiting_message or container.waiting, fixes)


def cannot_be_set_up(message: str, otherwise: str) -> Diagnosis:
    """The kubelet tries again by itself, so the pod starts once this is mended."""
    if found := _MISSING.search(message):
        what = f"{_SPELLING[found[1]]} {found[2]}"
        fix = f"create the {what} in its namespace; the pod then starts by itself"
        return Diagnosis(Category.CONFIG, f"its {what} is missing", message, (fix,))
    if found := _MISSING_KEY.search(message):
        fix = f"add {found[1]} to the {found[2]} {found[3]}; the pod then starts by itself"
        return Diagnosis(Category.CONFIG, f"its {found[2]} {found[3]} has no key {found[1]}", message, (fix,))
    fix = "clear what Kubernetes names; the pod then starts by itself"
    return Diagnosis(Category.ENVIRONMENT, otherwise, message or None, (fix,))


def exits_cleanly() -> Diagnosis:
    fixes = ("keep its command in the foreground, or let it wait for work", "or run it as a Job")
    return Diagnosis(Category.CONFIG, "it keeps exiting with 0, so its restarts are delayed", None, fixes)


def not_ready(said: str | None) -> Diagnosis:
    fix = "Read its log and what its readiness probe printed, then restart it"
    return Diagnosis(Category.UNKNOWN, "its pod is not ready", said, (fix,))


def node_silent(pod: Pod) -> Diagnosis:
    fix = f"Check the node: kubectl describe node {pod.node}"
    return Diagnosis(Category.ENVIRONMENT, f"its node {pod.node} does not report it ready", None, (fix,))


def never_started(pod: Pod) -> Diagnosis:
    fix = f"See what it waits for: kubectl describe pod {pod.name}"
    return Diagnosis(Category.ENVIRONMENT, "its pod has not started", pod.main.waiting, (fix,))


def cause_in_status(death: ContainerDeath, probe: tuple[str, str] | None) -> Diagnosis | None:
    """Why it died, where Kubernetes knows better than the log."""
    container = death.container
    if death.exit.out_of_memory:
        limit = container.memory_limit
        evidence = f"OOMKilled: container {container.name} " + (
            f"reached its limit of {limit}" if limit else "has no limit, so its node ran out"
        )
        fix = f"raise resources.{'limits' if limit else 'requests'}.memory of container {container.name}"
        return Diagnosis(Category.ENVIRONMENT, "out of memory", evidence, (fix,), source=Source.EXIT)
    if probe:
        kind, said = probe
        fixes = (
            "read its log for why it did not answer",
            f"if it was only slow, raise the {kind}Probe's timeoutSeconds or failureThreshold",
        )
        return Diagnosis(Category.ENVIRONMENT, f"its {kind} probe failed", said, fixes)
    if death.end.reason in ("StartError", "ContainerCannotRun"):
        fix = f"give container {container.name} a command, user and mounts that its image has"
        return Diagnosis(Category.CONFIG, "its command cannot be started", death.end.message or None, (fix,))
    return None


def whereabouts(death: ContainerDeath) -> str | None:
    """Which container it was, unless that goes without saying."""
    container, places = death.container, []
    if container.name != death.pod.main.name:
        places.append(f"{'init ' if container.is_init else ''}container {container.name}")
    if death.siblings:
        places.append(spell_pod(death.pod))
    return " of ".join(places) or None


def spell_pod(pod: Pod) -> str:
    return f"pod {pod.name} on {pod.node}" if pod.node else f"pod {pod.name}"


def other_context(was: str, now: str) -> str:
    return f"it was in context {was}, but the kubeconfig now points to {now}; set `context` for it"
