"""The little that we keep of what the API server sends. Pure."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

Json = Mapping[str, Any]
JOB = "job"
MAILBOX = "AGENT_CONSOLE_MAILBOX"
"""A container that sets this variable asks for its directives."""
GROUPS = {"deployment": "apps", "statefulset": "apps", JOB: "batch"}
"""The kinds of workload, each with its API group."""
_LONG_AGO = datetime.fromtimestamp(0, UTC)
_DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container"
_REFERENCE = re.compile(r'"(?:secret|configMap)(?:KeyRef|Ref)?": \{')
_ENDED_BY_ITS_NODE = ("Evicted", "Preempting", "Shutdown", "NodeShutdown", "Terminated", "NodeLost")


@dataclass(frozen=True, slots=True, order=True)
class WorkloadName:
    kind: str
    name: str

    @staticmethod
    def parse(text: str) -> "WorkloadName":
        kind, _, name = text.partition("/")
        return WorkloadName(kind, name)

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}"


@dataclass(frozen=True, slots=True)
class Workload:
    name: WorkloadName
    uid: str
    generation: int
    labels: Mapping[str, str]
    replicas: int
    """How many pods it should have. A suspended Job has 0."""
    is_deleted: bool
    is_complete: bool
    failure: tuple[str, str] | None
    """The reason and message of a Job that has failed for good."""
    cannot_create: str | None
    """Why its controller is refused new pods."""
    scaled_by: str | None
    """The client that last set its count."""
    versions: Mapping[str, str]
    """Its images and memory limits, and a digest of the rest of its pod template."""
    uses_secrets: bool
    """Or ConfigMaps."""
    variables: Mapping[str, str] = field(repr=False)

    @property
    def is_on(self) -> bool:
        return self.replicas > 0 and not (self.is_deleted or self.is_complete or self.failure)


@dataclass(frozen=True, slots=True)
class Termination:
    container_id: str
    code: int
    reason: str
    message: str
    started: datetime
    finished: datetime


@dataclass(frozen=True, slots=True)
class PodContainer:
    name: str
    image: str
    is_init: bool
    is_sidecar: bool
    """An init container that runs on beside the others."""
    has_fatal_probe: bool
    has_mailbox: bool
    has_terminal: bool
    """And it stays open when an operator leaves it."""
    memory_limit: str | None
    id: str
    restarts: int
    is_ready: bool
    running_since: datetime | None
    waiting: str | None
    """The reason."""
    waiting_message: str
    ended: Termination | None
    ended_before: Termination | None

    @property
    def last_end(self) -> Termination | None:
        return self.ended or self.ended_before


@dataclass(frozen=True, slots=True)
class Pod:
    name: str
    uid: str
    owner: WorkloadName | None
    owner_uid: str | None
    """None under a Deployment, whose pods name only their ReplicaSet."""
    node: str | None
    created: datetime
    grace: timedelta
    is_leaving: bool
    """It was deleted or evicted, so what becomes of it says nothing about the agent."""
    is_over: bool
    """Its phase is final."""
    restarts_always: bool
    unschedulable: str | None
    unready_since: datetime | None
    containers: tuple[PodContainer, ...]
    """Init containers first."""
    main: PodContainer
    """The one that `kubectl logs` would choose."""

    @property
    def is_live(self) -> bool:
        return not (self.is_leaving or self.is_over)


@dataclass(frozen=True, slots=True)
class ClusterEvent:
    kind: str
    name: str
    uid: str
    """These three are of the object that it is about."""
    reason: str
    message: str
    first: datetime
    last: datetime


def path_of(namespace: str, resource: str) -> str:
    """`resource` is a plural, with any name and subresource after it."""
    group = GROUPS.get(resource.partition("/")[0].removesuffix("s"))
    return f"{f'/apis/{group}' if group else '/api'}/v1/namespaces/{namespace}/{resource}"


def workload_from(kind: str, raw: Json) -> Workload:
    metadata, spec = raw["metadata"], raw["spec"]
    holding = {name: each for name, each in _conditions(raw).items() if each["status"] == "True"}
    failed = holding.get("Failed") or holding.get("FailureTarget")
    template = spec["template"]
    main = _main_name(template)
    if kind == JOB:
        replicas = 0 if spec.get("suspend") else spec.get("parallelism", 1)
    else:
        replicas = spec.get("replicas", 1)
    return Workload(
        WorkloadName(kind, metadata["name"]),
        metadata["uid"],
        metadata.get("generation", 0),
        metadata.get("labels", {}),
        replicas,
        is_deleted="deletionTimestamp" in metadata,
        is_complete="Complete" in holding,
        failure=(failed.get("reason", "Failed"), failed.get("message", "")) if failed else None,
        cannot_create=holding.get("ReplicaFailure", {}).get("message"),
        scaled_by=_last_writer(metadata, "f:suspend" if kind == JOB else "f:replicas"),
        versions=_versions(template["spec"], main),
        uses_secrets=bool(_REFERENCE.search(json.dumps(template["spec"]))),
        variables={
            variable["name"]: variable.get("value") or repr(variable.get("valueFrom", ""))
            for each in template["spec"]["containers"]
            if each["name"] == main
            for variable in each.get("env", ())
        },
    )


def pod_from(raw: Json) -> Pod:
    metadata, spec, status = raw["metadata"], raw["spec"], raw.get("status", {})
    conditions = _conditions(raw)
    statuses = {
        each["name"]: each
        for key in ("initContainerStatuses", "containerStatuses")
        for each in status.get(key, ())
    }
    containers = tuple(
        _container_from(each, statuses.get(each["name"], {}), is_init)
        for key, is_init in (("initContainers", True), ("containers", False))
        for each in spec.get(key, ())
    )
    is_disrupted = conditions.get("DisruptionTarget", {}).get("status") == "True"
    scheduled, ready = conditions.get("PodScheduled", {}), conditions.get("Ready", {})
    is_unschedulable = scheduled.get("status") == "False" and scheduled.get("reason") == "Unschedulable"
    created, main = _time(metadata.get("creationTimestamp")), _main_name(raw)
    return Pod(
        metadata["name"],
        metadata["uid"],
        *_owner(metadata),
        spec.get("nodeName"),
        created,
        timedelta(seconds=spec.get("terminationGracePeriodSeconds", 30)),
        is_leaving="deletionTimestamp" in metadata
        or is_disrupted
        or status.get("reason") in _ENDED_BY_ITS_NODE,
        is_over=status.get("phase") in ("Succeeded", "Failed"),
        restarts_always=spec.get("restartPolicy", "Always") == "Always",
        unschedulable=scheduled.get("message", "") if is_unschedulable else None,
        unready_since=None if ready.get("status") == "True" else _time(ready.get("lastTransitionTime")),
        containers=containers,
        main=next(each for each in containers if each.name == main),
    )


def event_from(raw: Json) -> ClusterEvent:
    about = raw.get("involvedObject", {})
    first = raw.get("firstTimestamp") or raw.get("eventTime")
    last = raw.get("lastTimestamp") or (raw.get("series") or {}).get("lastObservedTime") or first
    return ClusterEvent(
        about.get("kind", "").lower(),
        about.get("name", ""),
        about.get("uid", ""),
        raw.get("reason", ""),
        raw.get("message", ""),
        _time(first),
        _time(last),
    )


def _versions(pod_spec: Json, main: str) -> dict[str, str]:
    """The digest leaves out what is compared by name, so that no change is told twice."""
    rest, versions = json.loads(json.dumps(pod_spec)), {}
    containers = [*rest.get("initContainers", ()), *rest["containers"]]
    for each in containers:
        whose = f" of {each['name']}" if len(containers) > 1 else ""
        versions[f"image{whose}"] = each.pop("image", "")
        resources = each.pop("resources", {})
        limits = resources.pop("limits", {})
        if limit := limits.pop("memory", None):
            versions[f"memory limit{whose}"] = limit
        each["resources"] = resources, limits
        if each["name"] == main:
            each.pop("env", None)
    digest = hashlib.sha256(json.dumps(rest, sort_keys=True).encode()).hexdigest()
    return versions | {"pod template": digest[:6]}


def _container_from(spec: Json, status: Json, is_init: bool) -> PodContainer:
    state = status.get("state", {})
    running, waiting = state.get("running"), state.get("waiting", {})
    return PodContainer(
        spec["name"],
        spec.get("image", ""),
        is_init,
        is_sidecar=is_init and spec.get("restartPolicy") == "Always",
        has_fatal_probe="livenessProbe" in spec or "startupProbe" in spec,
        has_mailbox=any(variable["name"] == MAILBOX for variable in spec.get("env", ())),
        has_terminal=bool(spec.get("tty") and spec.get("stdin") and not spec.get("stdinOnce")),
        memory_limit=spec.get("resources", {}).get("limits", {}).get("memory"),
        id=status.get("containerID", ""),
        restarts=status.get("restartCount", 0),
        is_ready=status.get("ready", False),
        running_since=None if running is None else _time(running.get("startedAt")),
        waiting=waiting.get("reason"),
        waiting_message=waiting.get("message", ""),
        ended=_termination(state.get("terminated")),
        ended_before=_termination(status.get("lastState", {}).get("terminated")),
    )


def _termination(raw: Json | None) -> Termination | None:
    if raw is None:
        return None
    started, finished = _time(raw.get("startedAt")), _time(raw.get("finishedAt"))
    return Termination(
        raw.get("containerID", ""),
        raw["exitCode"],
        raw.get("reason", ""),
        raw.get("message", ""),
        finished if started == _LONG_AGO else started,  # a program that could not start
        finished,
    )


def _owner(metadata: Json) -> tuple[WorkloadName | None, str | None]:
    owner: Json = next((each for each in metadata.get("ownerReferences", ()) if each.get("controller")), {})
    kind = owner.get("kind", "").lower()
    if kind == "replicaset":
        # A Deployment names its ReplicaSets by this hash, which spares us a watch on them.
        suffix = f"-{metadata.get('labels', {}).get('pod-template-hash')}"
        if owner["name"].endswith(suffix):
            return WorkloadName("deployment", owner["name"].removesuffix(suffix)), None
    return (WorkloadName(kind, owner["name"]), owner["uid"]) if kind in GROUPS else (None, None)


def _main_name(pod: Json) -> str:
    names: list[str] = [each["name"] for each in pod["spec"]["containers"]]
    chosen = pod.get("metadata", {}).get("annotations", {}).get(_DEFAULT_CONTAINER)
    return chosen if chosen in names else names[0]


def _last_writer(metadata: Json, key: str) -> str | None:
    entries = metadata.get("managedFields", ())
    writers = [each for each in entries if key in each.get("fieldsV1", {}).get("f:spec", {})]
    return max(writers, key=lambda each: each.get("time") or "").get("manager") if writers else None


def _conditions(raw: Json) -> dict[str, Json]:
    return {each["type"]: each for each in raw.get("status", {}).get("conditions", ())}


def _time(text: str | None) -> datetime:
    return datetime.fromisoformat(text) if text else _LONG_AGO
