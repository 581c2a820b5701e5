"""Judging a workload from its pods' statuses."""

from dataclasses import replace

import pytest

from console.runners.kubernetes.health import health_of
from console.runners.kubernetes.memo import WorkloadMemo
from console.runners.kubernetes.objects import WorkloadName
from console.runners.kubernetes.output import unstamped
from console.runners.kubernetes.rivals import rival_of, warning_of
from tests.kubernetes.statuses import at, deployment, ended, event, pod, running, stamp, status, waiting

CONFIG_ERROR = "CreateContainerConfigError"
UNSCHEDULABLE = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "0/1 nodes"}


def judged(*pods, now=30, warnings=(), workload=None):
    return health_of(workload or deployment(len(pods)), pods, lambda _: warnings, at(now))


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        (waiting("ErrImagePull"), "its image agent:1 cannot be pulled"),
        (waiting("ImagePullBackOff"), "its image agent:1 cannot be pulled"),
        (waiting(CONFIG_ERROR, 'secret "keys" not found'), "its Secret keys is missing"),
        (waiting(CONFIG_ERROR, 'configmap "prompts" not found'), "its ConfigMap prompts is missing"),
        (waiting(CONFIG_ERROR, "couldn't find key K in Secret agents/keys"), "its Secret keys has no key K"),
        (waiting(CONFIG_ERROR, "image will run as root"), "its container cannot be created"),
    ],
)
def test_what_a_container_waits_for_is_named(state, cause):
    assert judged(pod(status(state))).trouble.cause == cause


def test_a_pod_that_has_not_begun_is_given_time_unless_something_says_why():
    creating = pod(status(waiting("ContainerCreating")))
    assert (judged(creating).trouble, judged(creating).changes_at) == (None, at(300))
    assert judged(creating, now=300).trouble.cause == "its pod has not started"
    mount = [event("FailedMount", 'MountVolume.SetUp failed for volume "v" : secret "files" not found')]
    assert judged(creating, warnings=mount).trouble.cause == "its Secret files is missing"
    assert judged(pod(status(running())), warnings=mount).up_since == at(0)
    assert judged(pod(conditions=[UNSCHEDULABLE])).trouble.evidence == "0/1 nodes"
    assert judged(pod(init=[status(running(), name="setup")]), now=9999).trouble is None


def test_pods_that_cannot_be_created_are_named():
    refused = {"type": "ReplicaFailure", "status": "True", "message": "exceeded quota"}
    assert judged(workload=deployment(1, conditions=[refused])).trouble.evidence == "exceeded quota"
    assert judged(workload=deployment(1), warnings=[event("FailedCreate", "no")]).trouble.evidence == "no"
    assert judged(workload=deployment(1)).trouble is None


def test_a_crash_loop_is_left_to_its_crashes_but_a_loop_of_clean_exits_is_named():
    crashing = judged(pod(status(waiting(), ended(3, 20), 2)))
    assert (crashing.up_since, crashing.trouble) == (None, None)
    assert "exiting with 0" in judged(pod(status(waiting(), ended(3, 20, 0), 2))).trouble.cause
    probed = [event("Unhealthy", "Liveness probe failed: 500")]
    assert judged(pod(status(waiting(), ended(3, 20, 0), 2)), warnings=probed).trouble is None
    assert judged(pod(status(ended(3, 900, 0, length=700), None, 2)), now=900).trouble is None


def test_a_pod_is_unready_only_after_a_while():
    starting = pod(status(running(10), ready=False))
    assert (judged(starting).up_since, judged(starting).trouble, judged(starting).changes_at) == (
        None,
        None,
        at(130),
    )
    probe = [event("Unhealthy", "Readiness probe failed: 503")]
    assert judged(starting, now=130, warnings=probe).trouble.evidence == "Readiness probe failed: 503"
    unheard = pod(
        status(running()), conditions=[{"type": "Ready", "status": "False", "lastTransitionTime": stamp(500)}]
    )
    assert judged(unheard, now=510).up_since == at(0)
    assert "node node-1" in judged(unheard, now=620).trouble.cause


def test_replicas_are_counted_and_one_that_ails_is_named():
    well, restarted = pod(status(running()), name="a"), pod(status(running(25), ended(1, 20), 1), name="b")
    stuck = pod(status(waiting("ErrImagePull")), name="c")
    leaving = pod(status(running()), name="d", metadata={"deletionTimestamp": stamp(1)})
    health = judged(well, restarted, stuck, leaving, workload=deployment(3))
    assert health.trouble is None
    assert health.ailing == "1 of 3 replicas well; pod b on node-1: crashed with exit 1"
    assert judged(well, restarted, stuck, now=85).ailing.startswith("2 of 3 replicas well; pod c")
    assert judged(well).summary is None


@pytest.mark.parametrize(
    ("reference", "labels", "owner"),
    [
        (("ReplicaSet", "a-b-5d4f"), {"pod-template-hash": "5d4f"}, WorkloadName("deployment", "a-b")),
        (("ReplicaSet", "a-b"), {}, None),
        (("Job", "a"), {}, WorkloadName("job", "a")),
        (("DaemonSet", "a"), {}, None),
    ],
)
def test_a_pod_belongs_to_its_controller(reference, labels, owner):
    owners = [{"kind": reference[0], "name": reference[1], "uid": "w", "controller": True}]
    assert pod(metadata={"ownerReferences": owners, "labels": labels}).owner == owner


@pytest.mark.parametrize(
    ("manager", "after", "said", "said_next_day"),
    [
        ("argocd-controller", 9000, "argocd-controller scaled up", True),
        (None, 60, "something scaled up", False),
        (None, 9000, None, False),
        ("kubectl-edit", 60, None, False),
    ],
)
def test_a_tool_that_undoes_a_stop_is_told_from_a_person(manager, after, said, said_next_day):
    workload = replace(deployment(), scaled_by=manager)
    rival = rival_of(workload, WorkloadMemo(uid="w", stopped_at=at(0).timestamp()), at(after))
    warning, _ = warning_of(rival, workload.name, at(after))
    assert warning.startswith(said) if said else warning is None
    assert bool(warning_of(rival, workload.name, at(after + 86_400))[0]) == said_next_day
    assert rival_of(workload, WorkloadMemo(uid="w"), at(after)) is None


def test_stamps_are_read_in_any_zone_and_the_kubelets_own_words_are_dropped():
    lines = [
        b"1970-01-01T00:00:01.5Z a\n",
        b"1970-01-01T08:00:02.000000003+08:00 \xff b\n",
        b"unable to retrieve container logs for containerd://1",
    ]
    assert unstamped(lines) == [(1_500_000_000, b"a\n"), (2_000_000_003, b"\xff b\n")]
