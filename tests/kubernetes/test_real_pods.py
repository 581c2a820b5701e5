"""Pods that really fail, on a real kubelet. The monitor has only the Role that deploy/ grants."""

import pytest

from tests.kubernetes.watching import (
    LABELS,
    PLANNER,
    SELECTED,
    crash_lines,
    kill,
    supervise,
    wait_cause,
    wait_crashes,
    wait_log,
    wait_until,
)
from tests.support.kube_namespace import FOR_EVER, container
from tests.support.waiting import wait_for

pytestmark = pytest.mark.real_cluster

NO_KEY = "echo 'ERROR: Missing environment variable: `OPENAI_API_KEY`.'"
CRASHES = f"echo run $RANDOM$RANDOM; {NO_KEY}; exit 1"
EATS_MEMORY = "tail /dev/zero"
SMALL = {"limits": {"memory": "32Mi"}}
ON_REQUEST = "until [ -e /die ]; do sleep 0.1; done; echo last words; exit 3"


def crashes(fleet, name):
    return fleet.list("show", name)["crash_history"]


def suspended(fleet, name):
    return wait_until(fleet, lambda agent: agent["state"] == "suspended", name, 150)


def test_a_crash_loop_is_suspended_with_every_runs_log_and_comes_back_once_mended(fleet, cluster):
    supervise(fleet, SELECTED)
    cluster.deployment("planner", CRASHES, labels=LABELS)
    agent = suspended(fleet, "planner")
    assert agent["crashes"] == 3
    assert "OPENAI_API_KEY" in agent["diagnosis"]["cause"]
    wait_for(lambda: not cluster.list("pods"), fleet.monitor_log)
    runs = [line for line in fleet.ok("logs", "planner").out.splitlines() if line.startswith("run ")]
    assert len(set(runs)) == len(runs) >= 3
    assert [crash["log_tail"].split("\n")[0] for crash in crashes(fleet, "planner")][:3] == runs[:3]
    assert fleet.run("resume", "planner").code == 1
    fleet.ok("stop", "planner")
    cluster.patch(
        "deployments", "planner", {"spec": {"template": cluster.template("planner", labels=LABELS)}}
    )
    fleet.ok("start", "planner")
    wait_until(fleet, lambda agent: agent["state"] == "working" and not agent["incident_id"])


def test_each_kind_of_crash_is_named(fleet, cluster):
    supervise(fleet, SELECTED)
    probe = {
        "exec": {"command": ["sh", "-c", "echo no pulse; false"]},
        "periodSeconds": 2,
        "failureThreshold": 1,
    }
    cluster.deployment("memory", f"exec {EATS_MEMORY}", labels=LABELS, resources=SMALL)
    cluster.deployment("child", f"{EATS_MEMORY}; {NO_KEY}; exit 3", labels=LABELS, resources=SMALL)
    cluster.deployment("probe", labels=LABELS, livenessProbe=probe)
    cluster.deployment("program", labels=LABELS, command=["/no/such/program"])
    cluster.statefulset("init", labels=LABELS, pod={"initContainers": [container(CRASHES, "setup")]})
    said = {
        name: suspended(fleet, name)["diagnosis"] for name in ("memory", "child", "probe", "program", "init")
    }
    assert said["memory"]["cause"] == "out of memory"
    assert "32Mi" in said["memory"]["evidence"]
    assert "OPENAI_API_KEY" in said["child"]["cause"]
    assert said["probe"]["cause"] == "its liveness probe failed"
    assert "no pulse" in said["probe"]["evidence"]
    assert said["program"]["cause"] == "its command cannot be started"
    assert "/no/such/program" in said["program"]["evidence"]
    assert "OPENAI_API_KEY" in said["init"]["cause"]
    assert crashes(fleet, "init")[0]["status"] == "exit 1 in init container setup"
    assert {agent["crashes"] for agent in fleet.agents().values()} == {3}


def test_what_keeps_a_pod_from_working_is_named_and_is_no_crash(fleet, cluster):
    supervise(fleet, SELECTED)
    key = [{"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "key"}}}]
    volume = {"volumes": [{"name": "files", "secret": {"secretName": "files"}}]}
    mount = [{"name": "files", "mountPath": "/files"}]
    cluster.deployment("image", labels=LABELS, image="localhost/absent:1")
    cluster.deployment("never", labels=LABELS, image="localhost/absent:2", imagePullPolicy="Never")
    cluster.deployment("variable", labels=LABELS, env=key)
    cluster.deployment("volume", labels=LABELS, pod=volume, volumeMounts=mount)
    cluster.deployment("huge", labels=LABELS, resources={"requests": {"cpu": "1000"}})
    cluster.deployment("done", "echo nothing to do", labels=LABELS)
    cluster.deployment("account", labels=LABELS, pod={"serviceAccountName": "absent"})
    wait_cause(fleet, "its image localhost/absent:1 cannot be pulled", "image")
    wait_cause(fleet, "its image localhost/absent:2 cannot be pulled", "never")
    wait_cause(fleet, "its Secret keys is missing", "variable")
    wait_cause(fleet, "its Secret files is missing", "volume")
    assert "Insufficient cpu" in wait_cause(fleet, "cannot be scheduled", "huge")["diagnosis"]["evidence"]
    wait_cause(fleet, "keeps exiting with 0", "done")
    assert "absent" in wait_cause(fleet, "its pods cannot be created", "account")["diagnosis"]["evidence"]
    cluster.create("secrets", "keys", stringData={"other": "x"})
    wait_cause(fleet, "its Secret keys has no key key", "variable")
    cluster.patch("secrets", "keys", {"stringData": {"key": "x"}})
    wait_until(fleet, lambda agent: agent["state"] == "working", "variable")
    assert crash_lines(fleet) == []


def test_jobs_finish_or_fail_with_their_logs(fleet, cluster):
    supervise(fleet, SELECTED)
    cluster.job("never", CRASHES, 2, LABELS)
    cluster.job("again", CRASHES, 2, LABELS, {"restartPolicy": "OnFailure"})
    sidecar = container("sleep 3600", "sidecar", restartPolicy="Always")
    cluster.job("good", "echo all done", 0, LABELS, {"initContainers": [sidecar]})
    assert suspended(fleet, "never")["crashes"] == 3
    for name in ("never", "again"):
        assert "OPENAI_API_KEY" in suspended(fleet, name)["diagnosis"]["cause"]
    assert wait_until(fleet, lambda agent: agent["state"] == "stopped", "good")["summary"] == "finished"
    assert crashes(fleet, "good") == []
    assert fleet.ok("logs", "good").out == "all done\n"


def test_deletion_eviction_a_rollout_and_a_stop_are_no_crashes(fleet, cluster):
    cluster.deployment("planner", "echo hello from $HOSTNAME; trap 'echo bye; exit 1' TERM; " + FOR_EVER[16:])
    supervise(fleet)
    endings = (
        lambda pod: cluster.delete("pods", pod),
        cluster.evict,
        lambda _: cluster.kubectl("rollout", "restart", "deployment/planner"),
    )
    pod = cluster.running("planner")
    for end in endings:
        fleet.wait_state("planner", "working")
        end(pod)
        pod = cluster.running("planner", other_than=pod)
        wait_for(lambda: len(cluster.list("pods")) == 1)
    fleet.wait_state("planner", "working")
    fleet.ok("stop", "planner")
    wait_for(lambda: not cluster.list("pods"))
    assert crash_lines(fleet) == []
    log = fleet.ok("logs", "planner").out
    assert (log.count("hello"), log.count("bye")) == (4, 4)


def test_a_restarted_kubelet_repeats_no_crash_and_no_line(fleet, cluster):
    cluster.deployment("planner", f"echo first words; {ON_REQUEST}")
    supervise(fleet)
    cluster.sh(pod := cluster.running("planner"), "touch /die")
    wait_crashes(fleet, 1)
    fleet.wait_state("planner", "working")
    cluster.api.stop_kubelet()
    cluster.api.start_kubelet()
    wait_for(lambda: cluster.api.http.get(cluster.path("pods", pod, "log")).is_success)
    cluster.sh(pod, "echo later >/proc/1/fd/1")
    assert wait_log(fleet, "later").splitlines() == ["first words", "last words", "first words", "later"]
    assert len(crash_lines(fleet)) == 1


@pytest.mark.parametrize("away", ["monitor", "api"])
def test_crashes_that_nobody_saw_are_counted_once(fleet, cluster, away, tmp_path):
    counter = {"volumes": [{"name": "state", "hostPath": {"path": str(tmp_path)}}]}
    script = (
        "echo >>/state/runs; until [ -e /state/go ]; do sleep 0.1; done; "
        f"[ $(wc -l </state/runs) -gt 4 ] && exec sleep 3600; {CRASHES}"
    )
    cluster.deployment(
        "planner", script, pod=counter, volumeMounts=[{"name": "state", "mountPath": "/state"}]
    )
    monitor = supervise(fleet, PLANNER + "crash_limit = 9\n")
    wait_until(fleet, lambda agent: agent["state"] == "working")
    kill(monitor) if away == "monitor" else cluster.api.stop()
    fleet.wait_state("planner", "unknown")
    (tmp_path / "go").touch()
    wait_for(lambda: (tmp_path / "runs").read_text().count("\n") == 5, timeout=150)
    fleet.start_monitor() if away == "monitor" else cluster.api.start()
    wait_until(fleet, lambda agent: (agent["state"], agent["crashes"]) == ("working", 4), seconds=120)
    assert len(crash_lines(fleet)) == 4
    assert "OPENAI_API_KEY" in crash_lines(fleet)[-1]
