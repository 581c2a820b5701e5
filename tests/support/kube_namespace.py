"""One namespace of a test's API server: its workloads, and what a kubelet would say of their pods."""

import secrets
import time
from datetime import UTC, datetime

from tests.support.kube_login import Login
from tests.support.kube_node import NODE
from tests.support.waiting import wait_for

IMAGE = "localhost/busybox:test"
CONTAINER = "agent"
FOR_EVER = "trap exit TERM; while :; do sleep 3600 & wait; done"
_GROUPS = {
    "deployments": "apis/apps/v1",
    "replicasets": "apis/apps/v1",
    "statefulsets": "apis/apps/v1",
    "jobs": "apis/batch/v1",
    "horizontalpodautoscalers": "apis/autoscaling/v2",
    "roles": "apis/rbac.authorization.k8s.io/v1",
    "rolebindings": "apis/rbac.authorization.k8s.io/v1",
}


def container(script=FOR_EVER, name=CONTAINER, **fields):
    return {"name": name, "image": IMAGE, "command": ["sh", "-c", script], **fields}


def _now():
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


class Workloads:
    """What works with any kubelet. Objects are plain dicts, and `resource` is a plural such as `jobs`."""

    def __init__(self, api, name):
        self.api, self.name = api, name
        api.call("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
        wait_for(lambda: self.get("serviceaccounts", "default"), "the controller manager", 120)
        self.kubeconfig = api.write_kubeconfig(name, {"token": api.token}, name)

    def close(self):
        self.api.start()
        self.api.call("DELETE", f"/api/v1/namespaces/{self.name}")

    def login(self, rules, name="restricted"):
        return Login(self, name, rules)

    # Any object

    def path(self, resource, *rest):
        return "/".join(["", _GROUPS.get(resource, "api/v1"), "namespaces", self.name, resource, *rest])

    def create(self, resource, name, labels=None, **fields):
        metadata = {"name": name, "labels": labels or {}, **fields.pop("metadata", {})}
        return self.api.call("POST", self.path(resource), {"metadata": metadata, **fields})

    def get(self, resource, name):
        """None if there is none."""
        reply = self.api.http.get(self.path(resource, name))
        return None if reply.status_code == 404 else reply.raise_for_status().json()

    def list(self, resource, **query):
        return self.api.call("GET", self.path(resource), **query)["items"]

    def patch(self, resource, name, change):
        return self.api.call("PATCH", self.path(resource, name), change)

    def delete(self, resource, name, **query):
        return self.api.call("DELETE", self.path(resource, name), propagationPolicy="Background", **query)

    # Workloads. `pod` holds more fields of the pod's spec, and other keywords more of its container.

    def deployment(self, name, script=FOR_EVER, replicas=1, labels=None, pod=None, **fields):
        spec = self._replicated(name, replicas, self.template(name, script, labels, pod, **fields))
        return self.create("deployments", name, labels, spec=spec)

    def statefulset(self, name, script=FOR_EVER, replicas=1, labels=None, pod=None, **fields):
        spec = self._replicated(name, replicas, self.template(name, script, labels, pod, **fields))
        return self.create("statefulsets", name, labels, spec=spec | {"podManagementPolicy": "Parallel"})

    def job(self, name, script=FOR_EVER, backoff_limit=6, labels=None, pod=None, **fields):
        template = self.template(name, script, labels, {"restartPolicy": "Never", **(pod or {})}, **fields)
        return self.create("jobs", name, labels, spec={"backoffLimit": backoff_limit, "template": template})

    def template(self, name, script=FOR_EVER, labels=None, pod=None, **fields):
        spec = {"containers": [container(script, **fields)], "terminationGracePeriodSeconds": 2}
        return {
            "metadata": {"labels": {"app": name, **(labels or {})}},
            "spec": spec | self.pod_defaults | (pod or {}),
        }

    def _replicated(self, name, replicas, template):
        return {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}

    def scale(self, resource, name, replicas):
        self.patch(resource, f"{name}/scale", {"spec": {"replicas": replicas}})

    def replicas(self, name, resource="deployments"):
        return self.get(resource, name)["spec"]["replicas"]

    def pods(self, workload, count=1, other_than=()):
        """Wait for this many pods that are neither deleted nor finished, and give their names."""

        def names():
            return sorted(
                pod["metadata"]["name"]
                for pod in self.list("pods", labelSelector=f"app={workload}")
                if "deletionTimestamp" not in pod["metadata"]
                and pod["status"]["phase"] not in ("Failed", "Succeeded")
                and pod["metadata"]["name"] not in other_than
            )

        def enough():
            found = names()
            return [found] if len(found) == count else None

        return wait_for(enough, lambda: f"{count} pods of {workload}: {names()}", 60)[0]

    def pod(self, workload, other_than=None):
        return self.pods(workload, 1, [other_than])[0]

    def evict(self, pod):
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
        self.api.call("POST", self.path("pods", pod, "eviction"), eviction)


class Namespace(Workloads):
    """With no kubelet. The test moves each pod on, through the statuses that a real kubelet gives."""

    def __init__(self, api, name):
        super().__init__(api, name)
        self.pod_defaults = {"nodeName": NODE}
        self.node = api.node
        self.node.tidied.add(name)

    def close(self):
        super().close()
        self.keep_deleted_pods()

    def keep_deleted_pods(self):
        """From now on they stay, terminating, until `delete("pods", NAME, gracePeriodSeconds=0)`."""
        self.node.tidied.discard(self.name)

    def patch_status(self, pod, **status):
        self.patched_at = time.perf_counter()
        return self.patch("pods", f"{pod}/status", {"status": status})

    def run(self, pod, container=CONTAINER, ready=True):
        """The container starts, or starts again. Gives its id."""
        spec, status = self._find(pod, container)
        if "containerID" in status:
            status["restartCount"] += 1
        self._shift(status, running={"startedAt": _now()})
        status |= {"containerID": f"containerd://{secrets.token_hex(32)}", "ready": ready, "started": True}
        self.node.begin((self.name, pod, container))
        self._put(spec, status, "Running")
        return status["containerID"]

    def say(self, pod, text, container=CONTAINER):
        """Lines for the log of its current run."""
        self.node.write((self.name, pod, container), text)

    def crash(self, pod, code=1, log="", reason=None, container=CONTAINER):
        """The container exits, after a start if it does not run. Gives its id."""
        if "running" not in self._find(pod, container)[1]["state"]:
            self.run(pod, container)
        spec, status = self._find(pod, container)
        ended = {
            "exitCode": code,
            "reason": reason or ("Error" if code else "Completed"),
            "startedAt": status["state"]["running"]["startedAt"],
            "finishedAt": _now(),
            "containerID": status["containerID"],
        }
        status |= {"state": {"terminated": ended}, "ready": False, "started": False}
        self.node.write((self.name, pod, container), log, end=True)
        restarts = {"Always": True, "OnFailure": code != 0, "Never": False}[spec["spec"]["restartPolicy"]]
        self._put(spec, status, "Running" if restarts else "Failed" if code else "Succeeded")
        return status["containerID"]

    def wait(self, pod, reason="CrashLoopBackOff", message="", container=CONTAINER):
        """The container waits: in a back-off, or for its image or a Secret."""
        spec, status = self._find(pod, container)
        self._shift(status, waiting={"reason": reason, "message": message})
        self._put(spec, status | {"ready": False}, "Running" if "containerID" in status else "Pending")

    def _shift(self, status, **state):
        if "terminated" in status["state"]:
            status["lastState"] = status["state"]
        status["state"] = state

    def _find(self, pod, container):
        found = self.get("pods", pod)
        known = found["status"].get(self._field(found, container), [])
        new = {"name": container, "image": IMAGE, "imageID": "", "restartCount": 0, "state": {}}
        return found, next((status for status in known if status["name"] == container), new)

    def _field(self, pod, container):
        is_init = any(each["name"] == container for each in pod["spec"].get("initContainers", []))
        return "initContainerStatuses" if is_init else "containerStatuses"

    def _put(self, pod, status, phase):
        field = self._field(pod, status["name"])
        statuses = {each["name"]: each for each in pod["status"].get(field, [])} | {status["name"]: status}
        is_init = field == "initContainerStatuses"
        ready = not is_init and all(each["ready"] for each in statuses.values())
        conditions = [
            {"type": kind, "status": str(is_true), "lastTransitionTime": _now()}
            for kind, is_true in (("PodScheduled", True), ("ContainersReady", ready), ("Ready", ready))
        ]
        self.patch_status(
            pod["metadata"]["name"],
            phase="Pending" if is_init and phase != "Failed" else phase,
            conditions=conditions,
            startTime=pod["status"].get("startTime", _now()),
            **{field: list(statuses.values())},
        )
