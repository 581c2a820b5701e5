"""The API server that the other tests stand on does what they take for granted."""

import os
import socket

import httpx
import psutil
import pytest

from tests.support.kube_login import rule
from tests.support.waiting import wait_for


@pytest.mark.real_kubernetes
def test_controllers_make_pods_whose_logs_the_api_serves(kube):
    kube.deployment("planner")
    pod = kube.pod("planner")
    kube.crash(pod, log="first")
    kube.run(pod)
    kube.say(pod, "second")
    log = kube.path("pods", pod, "log")
    assert kube.api.http.get(log).text == "second\n"
    assert kube.api.http.get(log, params={"previous": "true"}).text == "first\n"
    assert kube.get("pods", pod)["status"]["containerStatuses"][0]["restartCount"] == 1
    wait_for(lambda: kube.get("deployments", "planner")["status"].get("readyReplicas") == 1)
    kube.scale("deployments", "planner", 0)
    wait_for(lambda: kube.list("pods") == [], "the pod to go")


@pytest.mark.real_kubernetes
def test_a_login_has_only_its_rules_and_its_requests_are_counted(kube):
    login = kube.login([rule("pods", "list")])
    with kube.api.client(login.token) as client:
        assert client.get(kube.path("pods")).status_code == 200
        assert client.get(kube.path("secrets")).status_code == 403
    assert login.requests() == ["list pods", "list secrets"]


@pytest.mark.real_kubernetes
def test_workloads_outlive_a_restart(kube):
    kube.job("nightly")
    first = kube.pod("nightly")
    kube.api.stop()
    with pytest.raises(httpx.TransportError):
        kube.list("pods")
    kube.api.start()
    kube.crash(first)
    assert kube.get("pods", first)["status"]["phase"] == "Failed"
    kube.statefulset("index", replicas=2)
    assert kube.pods("index", 2) == ["index-0", "index-1"]


@pytest.mark.real_cluster
def test_pods_really_run_and_crash(cluster):
    cluster.deployment("well")
    cluster.deployment("ill", "echo dying; exit 3")
    assert cluster.sh(cluster.running("well"), "echo $((6 * 7))") == "42\n"
    pod = cluster.pod("ill")
    wait_for(lambda: cluster.container_status(pod).get("restartCount", 0) >= 3, "three crashes", 90)
    assert cluster.container_status(pod)["lastState"]["terminated"]["exitCode"] == 3


@pytest.mark.real_cluster
def test_the_kubelet_cannot_change_the_kernels_settings(cluster):
    assert os.statvfs("/proc/sys/vm/swappiness").f_flag & os.ST_RDONLY
    assert [name for _, name in socket.if_nameindex() if psutil.net_if_stats()[name].isup] == ["lo"]
