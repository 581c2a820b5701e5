"""Which cluster a kubeconfig leads to. No request is made."""

import sys

import httpx2
import pytest
import yaml
from lightkube.config.client_adapter import user_auth

from console.runners.kubernetes.errors import ClusterError
from console.runners.kubernetes.login import find_login


def kubeconfig(path, name, user=None, current=True):
    config = {
        "clusters": [{"name": name, "cluster": {"server": f"https://127.0.0.1:1/{name}"}}],
        "users": [{"name": name, "user": user or {"token": "t"}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name, "namespace": f"of-{name}"}}],
        "current-context": name if current else "",
    }
    path.write_text(yaml.safe_dump(config))
    return str(path)


def authorization(login):
    return next(user_auth(login.user).sync_auth_flow(httpx2.Request("GET", "/"))).headers["Authorization"]


def test_several_files_are_searched_in_order(tmp_path, monkeypatch):
    files = [kubeconfig(tmp_path / name, name, current=name != "a") for name in "abc"]
    monkeypatch.setenv("KUBECONFIG", ":".join([str(tmp_path / "absent"), *files]))
    assert find_login(None).namespace == "of-b"
    assert find_login("c").cluster.server.endswith("/c")


def test_files_may_share_a_context_between_them(tmp_path, monkeypatch):
    (tmp_path / "choice").write_text("current-context: a\n")
    (tmp_path / "empty").write_text("")
    (tmp_path / "secret").write_text("users: [{name: a, user: {tokenFile: token}}]\nclusters: null")
    (tmp_path / "token").write_text("from-a-file\n")
    kubeconfig(tmp_path / "shared", "a", current=False)
    monkeypatch.setenv(
        "KUBECONFIG", ":".join(str(tmp_path / name) for name in ("choice", "empty", "secret", "shared"))
    )
    assert authorization(find_login(None)) == "Bearer from-a-file"


def test_a_credential_plugin_of_the_stable_api_gives_the_token(tmp_path, monkeypatch):
    answer = "json.dumps(json.loads(os.environ['KUBERNETES_EXEC_INFO']) | {'status': {'token': 't2'}})"
    script = f"import json, os; print({answer})"
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": sys.executable,
        "args": ["-c", script],
    }
    monkeypatch.setenv("KUBECONFIG", kubeconfig(tmp_path / "config", "a", {"exec": plugin}))
    assert authorization(find_login(None)) == "Bearer t2"


@pytest.mark.parametrize(
    "text", ["users: [{token: hunter2", "- hunter2", "users: [hunter2]", "\xff\0hunter2"]
)
def test_a_broken_file_is_named_and_not_quoted(tmp_path, monkeypatch, text):
    (tmp_path / "config").write_text(text, encoding="latin-1")
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    with pytest.raises(ClusterError, match="kubectl config view") as raised:
        find_login(None)
    assert "hunter2" not in str(raised.value)
