import sys

import pytest

from console.runners.kubernetes.checks import PERMISSIONS
from tests.doctor.test_doctor import problems
from tests.kubernetes.watching import LABELS, PLANNER, SELECTED
from tests.support.kube_api import free_ports
from tests.support.kube_login import rule

real = pytest.mark.real_kubernetes
KUBECONFIG = """
current-context: dev
clusters: [{name: dev, cluster: {server: "https://127.0.0.1:PORT"}}]
users: [{name: dev, user: {token: x}}]
contexts: [{name: dev, context: {cluster: dev, user: dev}}]
"""


def examined(fleet, config, kubeconfig=None):
    fleet.configure(config)
    ran = fleet.run("doctor", "--json", env={"KUBECONFIG": str(kubeconfig)} if kubeconfig else None)
    return "\n".join(f"{subject}: {message}" for subject, message in problems(ran))


def test_a_missing_kubeconfig_context_server_or_extra_is_named(fleet, monkeypatch):
    assert "planner: there is no kubeconfig at" in examined(fleet, PLANNER)
    kubeconfig = fleet.write("kubeconfig", KUBECONFIG.replace("PORT", str(free_ports(1)[0])))
    said = examined(fleet, PLANNER + 'context = "prod"', kubeconfig)
    assert "has no context prod; set `context` to one of: dev" in said
    assert "selector fleet=agents: Kubernetes cannot be reached" in examined(fleet, SELECTED, kubeconfig)
    monkeypatch.setitem(sys.modules, "console.runners.kubernetes.api", None)
    assert 'reinstall from a clone as ".[kubernetes]"' in examined(fleet, PLANNER, kubeconfig)


@real
def test_a_missing_workload_is_named_with_the_nearest(fleet, kube):
    assert f"deployment/planner is not in namespace {kube.name} of context test" in examined(fleet, PLANNER)
    assert "no Deployment, StatefulSet or Job" in examined(fleet, SELECTED)
    kube.statefulset("planner", labels=LABELS)
    assert "the nearest is statefulset/planner" in examined(fleet, PLANNER)
    assert examined(fleet, SELECTED) == ""


@real
def test_each_missing_permission_is_named_and_only_those(fleet, kube):
    kube.deployment("planner", labels=LABELS)
    rules = {each: rule(each.resource, each.verb, each.group) for each in PERMISSIONS}
    assert examined(fleet, SELECTED, kube.login(list(rules.values()), "all").kubeconfig) == ""
    some = [each for permission, each in rules.items() if permission.resource in ("pods", "deployments")]
    said = examined(fleet, PLANNER, kube.login(some, "some").kubeconfig)
    for lacking in ("get pods/log", "list events, watch events", "patch deployments/scale"):
        assert f"may not {lacking} in namespace {kube.name}" in said
    assert "jobs" not in said
    assert "list pods" not in said


@real
def test_a_role_may_name_the_workloads_that_can_be_scaled(fleet, kube):
    rules = [
        rule(each.resource, each.verb, each.group)
        | ({"resourceNames": ["planner"]} if each.verb == "patch" else {})
        for each in PERMISSIONS
    ]
    for name in ("planner", "other"):
        kube.deployment(name)
    said = examined(
        fleet, PLANNER + '[agents.other]\nkubernetes = "deployment/other"', kube.login(rules).kubeconfig
    )
    assert said.startswith("other: context test may not patch deployments/scale")
    assert "planner" not in said
