"""A monitor and a real API server. The tests say what becomes of each pod."""

from datetime import UTC, datetime

import pytest

from console.actions.model import UNVERIFIED
from tests.kubernetes.watching import (
    LABELS,
    PLANNER,
    QUICK,
    SELECTED,
    crash_lines,
    kill,
    supervise,
    wait_cause,
    wait_crashes,
    wait_log,
    wait_until,
    wait_warning,
)
from tests.support.fleet import MISSING_KEY
from tests.support.kube_namespace import container
from tests.support.waiting import wait_for

pytestmark = pytest.mark.real_kubernetes


@pytest.fixture
def pod(fleet, kube):
    """The one pod of `planner`, which a monitor sees working."""
    kube.deployment("planner")
    kube.run(pod := kube.pod("planner"))
    supervise(fleet)
    fleet.wait_state("planner", "working")
    return pod


def suspend(fleet, kube, pods, name="planner", resource="deployments"):
    for count in (1, 2, 3):
        for pod in pods:
            kube.crash(pod, log=MISSING_KEY)
        wait_crashes(fleet, count, name)
    wait_for(lambda: kube.replicas(name, resource) == 0, fleet.monitor_log)
    return fleet.wait_state(name, "suspended")


def kubelet_says(kube, pod, level, reason, message):
    about = {
        "kind": "Pod",
        "namespace": kube.name,
        "name": pod,
        "uid": kube.get("pods", pod)["metadata"]["uid"],
    }
    times = dict.fromkeys(("firstTimestamp", "lastTimestamp"), f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}")
    name = f"{pod}.{reason.lower()}"
    kube.create("events", name, involvedObject=about, type=level, reason=reason, message=message, **times)


@pytest.mark.parametrize("kind", ["deployment", "statefulset"])
def test_a_crash_loop_is_suspended_with_its_log_and_resumed_with_its_count(fleet, kube, kind):
    resource = f"{kind}s"
    for name in ("planner", "bystander"):
        getattr(kube, kind)(name, replicas=2)
    pods = kube.pods("planner", 2)
    monitor = supervise(fleet, PLANNER.replace("deployment", kind))
    agent = suspend(fleet, kube, pods, resource=resource)
    assert agent["runner"] == "kubernetes"
    assert "OPENAI_API_KEY" in agent["diagnosis"]["cause"]
    wait_for(lambda: not kube.list("pods", labelSelector="app=planner"))
    assert fleet.ok("logs", "planner").out.count("OPENAI_API_KEY") == 6
    wait_for(lambda: list(fleet.root.glob("tasks/*/*.md")) and fleet.list("incidents")[0]["report"])
    assert kube.get(resource, "bystander")["metadata"]["generation"] == 1
    wait_for(lambda: f"{kind}/planner, scaled to 0 from 2" in fleet.ok("show", "planner").out)

    kill(monitor)
    for path in (fleet.root / ".agent-console/runs").iterdir():
        path.unlink()  # the count is in the database
    fleet.start_monitor()
    resume = fleet.spawn("resume", "planner")
    for pod in kube.pods("planner", 2):
        kube.run(pod)
    assert resume.wait(60) == 0
    assert fleet.agent("planner")["summary"] == "2 of 2 replicas well"
    assert fleet.agent("planner")["incident_id"] is None


def test_output_is_followed_through_restarts_of_the_pod_and_the_monitor(fleet, kube, pod):
    kube.say(pod, "one\n")
    wait_log(fleet, "one")
    kube.crash(pod, log="two\n")
    assert wait_crashes(fleet, 1)["summary"].startswith("waits for its restart")
    kube.run(pod)
    kube.say(pod, "three\n")
    wait_log(fleet, "three")
    fleet.wait_state("planner", "working")
    fleet.ok("monitor", "stop")
    kube.say(pod, "four\n")
    fleet.start_monitor()
    assert wait_log(fleet, "four").split() == ["one", "two", "three", "four"]


def test_deletion_eviction_and_a_rollout_are_no_crashes(fleet, kube, pod):
    kube.keep_deleted_pods()
    rollout = {"spec": {"template": {"metadata": {"annotations": {"version": "2"}}}}}
    endings = (
        lambda pod: kube.delete("pods", pod),
        kube.evict,
        lambda _: kube.patch("deployments", "planner", rollout),
    )
    for end in endings:
        end(pod)
        kube.run(new := kube.pod("planner", other_than=pod))
        wait_for(lambda: "deletionTimestamp" in kube.get("pods", pod)["metadata"])  # noqa: B023
        kube.crash(pod, 137)
        pod = new
    kube.crash(pod, 7)
    wait_crashes(fleet, 1)
    (line,) = crash_lines(fleet)
    assert "exit 7" in line


def test_each_kind_of_crash_is_named(fleet, kube):
    probe = {"exec": {"command": ["false"]}}
    kube.deployment("memory", labels=LABELS, resources={"limits": {"memory": "64Mi"}})
    kube.deployment("probe", labels=LABELS, livenessProbe=probe)
    kube.statefulset("init", labels=LABELS, pod={"initContainers": [container(name="setup")]})
    kube.run(probed := kube.pod("probe"))
    supervise(fleet, SELECTED + "crash_limit = 1\n")
    fleet.wait_state("probe", "working")
    kube.crash(kube.pod("memory"), 137, reason="OOMKilled")
    kube.crash(kube.pod("init"), log=MISSING_KEY, container="setup")
    kubelet_says(kube, probed, "Warning", "Unhealthy", "Liveness probe failed: no pulse")
    kubelet_says(
        kube, probed, "Normal", "Killing", "Container agent failed liveness probe, will be restarted"
    )
    kube.crash(probed, 0)
    said = {name: fleet.wait_state(name, "suspended")["diagnosis"] for name in ("memory", "probe", "init")}
    assert said["memory"]["cause"] == "out of memory"
    assert "limit of 64Mi" in said["memory"]["evidence"]
    assert said["probe"]["cause"] == "its liveness probe failed"
    assert "no pulse" in said["probe"]["evidence"]
    assert "OPENAI_API_KEY" in said["init"]["cause"]
    assert sum("exit 1 in init container setup" in line for line in crash_lines(fleet)) == 1


def test_what_keeps_a_pod_from_working_is_named_and_is_no_crash(fleet, kube):
    for name in ("image", "secret", "volume", "huge"):
        kube.deployment(name, labels=LABELS)
    supervise(fleet, SELECTED)
    kube.wait(kube.pod("image"), "ImagePullBackOff")
    kube.wait(kube.pod("secret"), "CreateContainerConfigError", 'secret "keys" not found')
    kubelet_says(kube, kube.pod("volume"), "Warning", "FailedMount", 'SetUp failed: secret "files" not found')
    no_node = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "no cpu"}
    kube.patch_status(kube.pod("huge"), conditions=[no_node])
    wait_cause(fleet, "its image localhost/busybox:test cannot be pulled", "image")
    wait_cause(fleet, "its Secret keys is missing", "secret")
    wait_cause(fleet, "its Secret files is missing", "volume")
    assert wait_cause(fleet, "its pod cannot be scheduled", "huge")["diagnosis"]["evidence"] == "no cpu"
    assert {agent["state"] for agent in fleet.agents().values()} == {"stuck"}
    kube.run(kube.pod("secret"))
    fleet.wait_state("secret", "working")
    assert crash_lines(fleet) == []


@pytest.mark.parametrize("command", ["restart", "resume"])
def test_one_who_waits_for_it_is_told_what_is_in_the_way(fleet, kube, command):
    supervise(fleet)
    fleet.wait_state("planner", "stuck")
    ran = fleet.run(command, "planner", "--timeout", "8s")
    missing = f"deployment/planner not found in namespace {kube.name}"
    assert f"planner: {missing}; waiting" in ran.out
    assert missing in ran.err
    assert ran.code == UNVERIFIED


def test_one_bad_replica_suspends_nothing_and_is_named(fleet, kube):
    kube.deployment("planner", replicas=3)
    bad, *_ = pods = kube.pods("planner", 3)
    for pod in pods:
        kube.run(pod)
    supervise(fleet)
    wait_until(fleet, lambda agent: agent["summary"] == "3 of 3 replicas well")
    for _ in range(4):
        kube.crash(bad, log=MISSING_KEY)
    wait_for(lambda: len(crash_lines(fleet)) == 4, fleet.monitor_log)
    assert wait_warning(fleet, "2 of 3").startswith(f"planner: 2 of 3 replicas well; pod {bad} on node-1")
    agent = fleet.agent("planner")
    assert (agent["state"], agent["crashes"], agent["summary"]) == ("working", 0, "2 of 3 replicas well")
    assert kube.replicas("planner") == 3


def test_crashes_while_no_monitor_ran_count_once(fleet, kube, pod):
    fleet.configure(PLANNER + "crash_limit = 9\n")
    kube.crash(pod)
    wait_crashes(fleet, 1)
    kill(fleet.monitors[0])
    for _ in range(4):
        kube.crash(pod, log=MISSING_KEY)
    kube.wait(pod)
    kill_next = fleet.start_monitor()
    assert "OPENAI_API_KEY" in wait_crashes(fleet, 5)["diagnosis"]["cause"]
    kill(kill_next)
    fleet.start_monitor()
    kube.run(pod)
    fleet.wait_state("planner", "working")
    assert len(crash_lines(fleet)) == 5


def test_crashes_from_before_it_was_listed_are_history(fleet, kube):
    kube.deployment("planner")
    for _ in range(5):
        kube.crash(pod := kube.pod("planner"))
    kube.run(pod)
    supervise(fleet)
    assert fleet.wait_state("planner", "working")["crashes"] == 0


def test_a_rate_limit_is_waited_out_uncounted_and_scales_nothing(fleet, kube, pod):
    for count in (1, 2, 3):
        kube.crash(pod, log="anthropic.RateLimitError: Error code: 429 - rate_limit_error\n")
        wait_for(lambda: len(fleet.events("paused")) == count, fleet.monitor_log)  # noqa: B023
    assert fleet.agent("planner")["state"] == "paused"
    kube.run(pod)
    assert wait_until(fleet, lambda agent: agent["state"] == "working", seconds=20)["crashes"] == 0
    assert kube.get("deployments", "planner")["metadata"]["generation"] == 1


@pytest.mark.parametrize(
    ("target", "named"), [("planner", "argocd-controller"), ("planner/scale", "something")]
)
def test_what_scales_it_back_is_named_and_not_fought(fleet, kube, pod, target, named):
    suspend(fleet, kube, [pod])
    path = kube.path("deployments", target)
    kube.api.call("PATCH", path, {"spec": {"replicas": 1}}, fieldManager="argocd-controller")
    assert f"{named} scaled up deployment/planner" in wait_warning(fleet, "left running")
    pod = kube.pod("planner", other_than=pod)
    for _ in range(3):
        kube.crash(pod)
    wait_for(lambda: len(crash_lines(fleet)) == 6, fleet.monitor_log)
    agent = fleet.agent("planner")
    assert (agent["state"], agent["summary"]) == ("suspended", "running: it was started from outside")
    assert f"{named} scaled up" in fleet.ok("show", "planner").out
    assert kube.replicas("planner") == 1
    assert len(fleet.list("incidents")) == 1


def test_stop_and_start_keep_the_count_that_an_autoscaler_chose(fleet, kube, pod):
    kube.scale("deployments", "planner", 4)
    kube.pods("planner", 4)
    fleet.ok("stop", "planner")
    assert kube.replicas("planner") == 0
    fleet.ok("start", "planner", "--no-wait")
    kube.pods("planner", 4)


def test_scaling_from_outside_stops_and_starts_it(fleet, kube, pod):
    kube.scale("deployments", "planner", 0)
    fleet.wait_state("planner", "stopped")
    kube.scale("deployments", "planner", 1)
    kube.run(kube.pod("planner", other_than=pod))
    fleet.wait_state("planner", "working")
    kube.delete("deployments", "planner")
    assert fleet.wait_state("planner", "stopped")["crashes"] == 0


def test_a_workload_at_zero_is_left_so_until_it_is_started(fleet, kube):
    kube.deployment("planner", replicas=0)
    supervise(fleet)
    fleet.wait_state("planner", "stopped")
    assert kube.replicas("planner") == 0
    fleet.ok("start", "planner", "--no-wait")
    kube.pod("planner")


def test_neither_a_stop_of_all_agents_nor_a_change_of_the_config_touches_it(fleet, kube, pod):
    assert "workloads are left as they are (planner)" in fleet.ok("monitor", "stop", "--agents").out
    fleet.start_monitor()
    fleet.configure(PLANNER + "follow_log = false\n")
    assert "Updates, with no restart: planner" in fleet.ok("monitor", "reload").out
    wait_for(lambda: len(fleet.events("started")) == 2, fleet.monitor_log)
    fleet.wait_state("planner", "working")
    fleet.configure(QUICK)
    assert "Takes off the table: planner" in fleet.ok("monitor", "reload").out
    wait_for(lambda: not fleet.agents())
    assert kube.get("deployments", "planner")["metadata"]["generation"] == 1


def test_a_missing_workload_is_named_and_adopted_when_it_comes(fleet, kube):
    supervise(fleet)
    assert wait_cause(fleet, f"deployment/planner not found in namespace {kube.name}")["needs_attention"]
    kube.deployment("planner")
    kube.run(kube.pod("planner"))
    fleet.wait_state("planner", "working")


def test_a_hold_says_that_the_pod_runs_on(fleet, kube, pod):
    fleet.ok("brake")
    said = wait_until(fleet, lambda agent: agent["hold"])["hold"]
    assert "a pod cannot be frozen" in said
    assert "no directive reaches it" in said
    assert kube.replicas("planner") == 1
    mailbox = [{"name": "AGENT_CONSOLE_MAILBOX", "value": "/mailbox"}]
    kube.patch("deployments", "planner", {"spec": {"template": kube.template("planner", env=mailbox)}})
    wait_until(fleet, lambda agent: agent["hold"].endswith("so it runs on until you stop it"))


def test_a_crash_after_a_rollout_names_what_changed(fleet, kube, pod):
    fields = {"resources": {"limits": {"memory": "32Mi"}}, "envFrom": [{"secretRef": {"name": "keys"}}]}
    template = kube.template("planner", image="localhost/busybox:2", **fields)
    kube.patch(
        "deployments",
        "planner",
        {"spec": {"strategy": {"type": "Recreate", "rollingUpdate": None}, "template": template}},
    )
    kube.crash(kube.pod("planner", other_than=pod))
    agent = wait_until(fleet, lambda agent: agent["diagnosis"] and agent["diagnosis"]["changes"])
    changes = agent["diagnosis"]["changes"]
    assert "image: localhost/busybox:test → localhost/busybox:2" in changes
    assert "memory limit: none → 32Mi" in changes
    assert any(line.startswith("pod template: ") for line in changes)
    assert "not compared: what its Secrets and ConfigMaps hold" in changes


JOB = PLANNER.replace("deployment", "job")


def test_a_job_is_suspended_and_resumed_and_finishes(fleet, kube):
    kube.job("planner", pod={"restartPolicy": "OnFailure"})
    supervise(fleet, JOB)
    pod = kube.pod("planner")
    for count in (1, 2, 3):
        kube.crash(pod)
        wait_crashes(fleet, count)
    wait_for(lambda: kube.get("jobs", "planner")["spec"]["suspend"], fleet.monitor_log)
    fleet.ok("resume", "planner", "--no-wait")
    kube.crash(kube.pod("planner", other_than=pod), 0, "done\n")
    agent = fleet.wait_state("planner", "stopped")
    assert (agent["summary"], agent["incident_id"]) == ("finished", None)
    assert "done" in fleet.ok("logs", "planner").out


def test_a_job_that_has_failed_for_good_is_an_incident_at_once(fleet, kube):
    kube.job("planner", backoff_limit=0)
    supervise(fleet, JOB)
    kube.crash(kube.pod("planner"), log=MISSING_KEY)
    diagnosis = fleet.wait_state("planner", "suspended")["diagnosis"]
    assert "OPENAI_API_KEY" in diagnosis["cause"]
    assert "never runs a failed Job again" in diagnosis["fixes"][-1]
    ran = fleet.run("resume", "planner")
    assert ran.code == 1
    assert "its Job has failed (BackoffLimitExceeded)" in ran.out + ran.err
