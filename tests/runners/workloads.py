"""The contract suite's harness for Kubernetes: a real API server, with the harness as the kubelet."""

import threading
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta

from console.runners.kubernetes.api import ClusterApi
from console.runners.kubernetes.memo import WorkloadMemo
from console.runners.kubernetes.runner import KubernetesRunner
from console.runners.protocol import Crashed, Described, Launch, Starting


class Remembered(KubernetesRunner):
    """It stores memos as a monitor would, until a crash: as if the monitor were killed before that commit."""

    def __init__(self, harness, sink):
        self._harness, self._outer, self._stopping, self._has_crashed = harness, sink, None, False
        super().__init__(harness.folder / "runs", self._hear)

    def ensure(self, launch):
        super().ensure(replace(launch, memo=self._harness.memo))

    def stop(self, launch):
        self._stopping = launch
        super().stop(replace(launch, memo=self._harness.memo))

    def _hear(self, event):
        self._has_crashed = self._has_crashed or isinstance(event, Crashed)
        if isinstance(event, Described) and not self._has_crashed and event.memo != self._harness.memo:
            self._harness.memo = event.memo
            if self._stopping:
                self.stop(self._stopping)
        if not isinstance(event, Described | Starting):
            self._outer(event)


class WorkloadHarness:
    can_freeze = False
    restarts_itself = True
    starter = ClusterApi, "scale"

    def __init__(self, folder, kube, kind):
        """Its workload is one that an earlier run has stopped."""
        self.folder, self.runners, self.can_finish = folder, [], kind == "job"
        self._kube, self._name, self._pod, self._is_alive = kube, f"{kind}/alpha", None, False
        self._turn = threading.Lock()
        if kind == "job":
            template = kube.template("alpha", pod={"restartPolicy": "OnFailure"})
            made = kube.create("jobs", "alpha", spec={"suspend": True, "template": template})
        else:
            made = getattr(kube, kind)("alpha", replicas=0)
        place = f"{kube.name}/{self._name}"
        self.memo = WorkloadMemo("test", place, made["metadata"]["uid"], "earlier", 1).to_json()
        kube.keep_deleted_pods()

    def runner(self, sink):
        self.runners.append(Remembered(self, sink))
        return self.runners[-1]

    def launch(self):
        log = self.folder / "alpha.log"
        return Launch("alpha", "run-1", log, timedelta(seconds=1), settings={"kubernetes": self._name})

    def say(self, launch, text):
        self._kube.say(self._pod, text)

    def exit(self, launch, code):
        with self._turn:
            self._kube.crash(self._pod, code)
            self._is_alive = False

    def kill(self, launch):
        self.exit(launch, 137)

    def restart(self):
        with self._turn:
            self._kube.run(self._pod)
            self._is_alive = True

    def states(self, launch):
        with self._turn:
            return {"alive" if self._is_alive else "gone"} if self._pod else set()

    def tend_pods(self):
        """Start a new pod, and end a deleted one as SIGTERM would."""
        for pod in self._kube.list("pods"):
            name = pod["metadata"]["name"]
            if self._pod is None:
                self._pod = name
                self.restart()
            elif "deletionTimestamp" in pod["metadata"]:
                if self._is_alive:
                    self.exit(None, 143)
                with suppress(AssertionError):  # a Job's finalizer has let it go meanwhile
                    self._kube.delete("pods", name, gracePeriodSeconds=0)


@contextmanager
def workloads(folder, kube, kind):
    harness, done = WorkloadHarness(folder, kube, kind), threading.Event()

    def be_kubelet():
        while not done.wait(0.05):
            harness.tend_pods()

    kubelet = threading.Thread(target=be_kubelet)
    kubelet.start()
    try:
        yield harness
    finally:
        done.set()
        kubelet.join()
        for runner in harness.runners:
            runner.close()
