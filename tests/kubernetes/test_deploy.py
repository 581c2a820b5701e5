"""deploy/ as it ships: the image, as a pod with its own login, on PostgreSQL."""

import os
from urllib.parse import urlsplit

import pytest
import yaml

from tests.support.fleet import CommandLineFleet
from tests.support.kube_image import MONITOR_IMAGE, PROJECT
from tests.support.kube_namespace import FOR_EVER
from tests.support.kube_node import NODE
from tests.support.postgres import PostgresServer
from tests.support.terminal import Terminal
from tests.support.waiting import wait_for

pytestmark = pytest.mark.real_cluster

MONITOR = "agent-console-0"
AGENT = {"app.kubernetes.io/component": "agent"}
NEEDS_A_KEY = f'[ -n "$KEY" ] || {{ echo "KeyError: \'OPENAI_API_KEY\'"; exit 1; }}; echo working; {FOR_EVER}'


@pytest.fixture(scope="module")
def server(kube_cluster):
    """A pod reaches it on loopback, which is private to the cluster."""
    with PostgresServer("listen_addresses=127.0.0.1") as server:
        yield server


@pytest.fixture
def database(server):
    """A new one for each test, since the last test's monitor runs until its namespace has gone."""
    return f"postgresql://console@127.0.0.1{urlsplit(server.new_database()).path}"


@pytest.fixture
def operator(cluster, monitor_image, database, tmp_path, monkeypatch):
    """Someone with an empty folder, the database's address, and no kubeconfig."""
    provide_volume(cluster, tmp_path / "volume")
    cluster.create("secrets", "agent-console", stringData={"AGENT_CONSOLE_DB": database})
    cluster.kubectl("apply", "-k", overlay(cluster, tmp_path / "overlay"))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "no-kubeconfig"))
    wait_for(lambda: "monitoring /workspace" in monitor_log(cluster), lambda: describe(cluster), 120)
    return CommandLineFleet(tmp_path / "laptop", db=database, host="laptop")


def provide_volume(cluster, folder):
    folder.mkdir()
    node = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [NODE]}]}
    volume = {
        "capacity": {"storage": "5Gi"},
        "accessModes": ["ReadWriteOnce"],
        "local": {"path": str(folder)},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [node]}},
    }
    cluster.api.call(
        "POST", "/api/v1/persistentvolumes", {"metadata": {"name": cluster.name}, "spec": volume}
    )


def overlay(cluster, folder):
    """It changes only the namespace, the image, and the network that this cluster lacks."""
    folder.mkdir()
    name, _, tag = MONITOR_IMAGE.partition(":")
    patch = {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "agent-console"}}
    patch["spec"] = {"template": {"spec": cluster.pod_defaults}}
    kustomization = {
        "resources": [os.path.relpath(PROJECT / "deploy/kubernetes", folder)],
        "namespace": cluster.name,
        "images": [{"name": "registry.example.com/agent-console", "newName": name, "newTag": tag}],
        "patches": [{"patch": yaml.safe_dump(patch), "target": {"kind": "StatefulSet"}}],
    }
    (folder / "kustomization.yaml").write_text(yaml.safe_dump(kustomization))
    return folder


def monitor_log(cluster):
    return cluster.api.http.get(cluster.path("pods", MONITOR, "log")).text


def describe(cluster):
    return cluster.kubectl("describe", "pods,pvc") + monitor_log(cluster)


def reach(cluster, operator, name, state):
    def reached():
        agent = operator.agent(name)
        return agent if agent and agent["state"] == state else None

    return wait_for(reached, lambda: f"{state}: {operator.agent(name)}\n{monitor_log(cluster)}", 120)


def test_an_operator_with_only_the_database_sees_and_resumes_a_crash_loop(cluster, operator, database):
    cluster.deployment("planner", NEEDS_A_KEY, labels=AGENT)
    cluster.deployment("database", "exit 1")
    agent = reach(cluster, operator, "planner", "suspended")
    assert "OPENAI_API_KEY" in agent["diagnosis"]["cause"]
    wait_for(lambda: cluster.list("pods", labelSelector="app=planner") == [], "its pod to go")
    assert "KeyError" in operator.ok("logs", "planner").out
    assert list(operator.agents()) == ["planner"]
    assert cluster.replicas("database") == 1
    with Terminal("-C", operator.root, env={"AGENT_CONSOLE_DB": database}) as console:
        console.see("planner", "suspended", "OPENAI_API_KEY")
    assert list(operator.root.iterdir()) == []

    cluster.kubectl("set", "env", "deployment/planner", "KEY=set")
    operator.ok("resume", "planner")
    assert cluster.replicas("planner") == 1
    assert operator.agent("planner")["state"] == "working"
    assert cluster.kubectl("exec", MONITOR, "--", "agent-console", "doctor")


def test_a_new_monitor_pod_adopts_the_agents_and_its_login_reads_no_secret(cluster, operator):
    cluster.deployment("planner", labels=AGENT)
    pod = cluster.running("planner")
    reach(cluster, operator, "planner", "working")
    first = cluster.get("pods", MONITOR)["metadata"]["uid"]
    cluster.kubectl("delete", "pod", MONITOR)
    wait_for(lambda: "monitoring /workspace" in monitor_log(cluster), lambda: describe(cluster), 120)
    assert cluster.get("pods", MONITOR)["metadata"]["uid"] != first
    assert reach(cluster, operator, "planner", "working")["crashes"] == 0
    assert cluster.pod("planner") == pod

    token = cluster.sh(MONITOR, "cat /var/run/secrets/kubernetes.io/serviceaccount/token")
    with cluster.api.client(token) as client:
        assert client.get(cluster.path("pods")).status_code == 200
        assert client.get(cluster.path("secrets", "agent-console")).status_code == 403
        assert client.get("/api/v1/namespaces/default/pods").status_code == 403
        assert client.delete(cluster.path("deployments", "planner")).status_code == 403
