"""deploy/ grants what the runner needs and no more, and its config and manual agree with it."""

import re
import shutil

import pytest

from console.config.load import load_config
from console.runners.kubernetes.checks import DIRECTIVE_PERMISSIONS, PERMISSIONS
from tests.support.kube_cluster import shipped_rules
from tests.support.kube_image import PROJECT

GRANTED = {
    (group, resource, verb)
    for rule in shipped_rules()
    for group in rule["apiGroups"]
    for resource in rule["resources"]
    for verb in rule["verbs"]
}


def test_the_role_is_exactly_what_doctor_asks_for():
    needed = {(each.group, each.resource, each.verb) for each in (*PERMISSIONS, *DIRECTIVE_PERMISSIONS)}
    assert needed == GRANTED


def test_the_manual_lists_the_role():
    page = (PROJECT / "docs/kubernetes-deploy.md").read_text()
    section = page.partition("## Permissions")[2].partition("\n## ")[0]
    listed = {
        (resource.strip("`"), verb)
        for resources, verbs in re.findall(r"^\| (`.+?) \| (.+?) \|", section, re.MULTILINE)
        for resource in resources.split(", ")
        for verb in verbs.split(", ")
    }
    assert listed == {(resource, verb) for _, resource, verb in GRANTED}


def test_the_config_loads(tmp_path):
    shutil.copy(PROJECT / "deploy/kubernetes/agent-console.toml", tmp_path)
    assert "app.kubernetes.io/component=agent" in repr(load_config(tmp_path))


@pytest.mark.real_kubernetes
def test_the_api_server_takes_them_under_the_restricted_pod_security_standard(kube_api):
    kube_api.namespace("agents")
    kube_api.kubectl("label", "namespace", "agents", "pod-security.kubernetes.io/warn=restricted")
    applied = kube_api.kubectl(
        "apply", "-k", PROJECT / "deploy/kubernetes", "--dry-run=server", "--warnings-as-errors"
    )
    assert "statefulset.apps/agent-console created" in applied
