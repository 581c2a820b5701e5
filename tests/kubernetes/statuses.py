"""Pods as the API server sends them. Times are seconds after T0."""

from datetime import timedelta

from console.runners.kubernetes.objects import ClusterEvent, pod_from, workload_from
from tests.support.fleet import T0


def at(seconds):
    return T0 + timedelta(seconds=seconds)


def stamp(seconds):
    return f"{at(seconds):%Y-%m-%dT%H:%M:%SZ}"


def running(since=0):
    return {"running": {"startedAt": stamp(since)}}


def waiting(reason="CrashLoopBackOff", message=""):
    return {"waiting": {"reason": reason, "message": message}}


def ended(life, finished, code=1, reason="Error", length=1, **fields):
    times = {"startedAt": stamp(finished - length), "finishedAt": stamp(finished)}
    return {"terminated": {"containerID": f"c{life}", "exitCode": code, "reason": reason, **times, **fields}}


def status(state, last=None, restarts=0, name="agent", ready=None):
    ready = "running" in state if ready is None else ready
    return {"name": name, "state": state, "lastState": last or {}, "restartCount": restarts, "ready": ready}


def pod(*statuses, name="a", init=(), created=0, metadata=None, spec=None, container=None, **more):
    is_ready = bool(statuses) and all(each["ready"] for each in statuses)
    more.setdefault("conditions", [{"type": "Ready", "status": str(is_ready)}])
    return pod_from(
        {
            "metadata": {"name": name, "uid": name, "creationTimestamp": stamp(created), **(metadata or {})},
            "spec": {
                "nodeName": "node-1",
                "containers": [{"name": "agent", "image": "agent:1", **(container or {})}],
                "initContainers": [{"name": each["name"]} for each in init],
                **(spec or {}),
            },
            "status": {"containerStatuses": statuses, "initContainerStatuses": init, **more},
        }
    )


def deployment(replicas=1, **more):
    template = {"spec": {"containers": [{"name": "agent"}]}}
    raw = {"metadata": {"name": "planner", "uid": "w"}, "spec": {"replicas": replicas, "template": template}}
    return workload_from("deployment", raw | {"status": more})


def event(reason, message, first=0, last=None):
    return ClusterEvent("pod", "a", "a", reason, message, at(first), at(last or first))
