"""Finds the cluster and the credentials, in the order that kubectl does."""

import os
from pathlib import Path

import msgspec
from lightkube import ConfigError, KubeConfig, SingleConfig
from yaml import YAMLError

from console.runners.kubernetes.errors import ClusterError

IN_CLUSTER = "in-cluster"
_PLUGIN_API = "client.authentication.k8s.io/v1"


def find_login(context: str | None) -> SingleConfig:
    """The named context, or the current one. Without a kubeconfig, the service account of our own pod."""
    listed = os.environ.get("KUBECONFIG") or "~/.kube/config"
    paths = [Path(name).expanduser() for name in listed.split(os.pathsep) if name]
    if files := [_read(path) for path in paths if os.path.exists(path)]:
        return _choose(files, context, listed)
    if "KUBERNETES_SERVICE_HOST" not in os.environ or context not in (None, IN_CLUSTER):
        raise ClusterError(f"there is no kubeconfig at {listed}; set KUBECONFIG for the monitor")
    try:
        login = KubeConfig.from_service_account().get()
    except (ConfigError, OSError, KeyError) as error:
        fix = "set automountServiceAccountToken in its pod"
        raise ClusterError(f"the monitor has no service account token ({error}); {fix}") from None
    assert login is not None
    return login._replace(context_name=IN_CLUSTER)


def _read(path: Path) -> KubeConfig:
    try:
        return KubeConfig.from_file(path)
    except OSError as error:
        raise ClusterError(f"the kubeconfig {path} cannot be read: {error.strerror}") from None
    except (ConfigError, YAMLError, ValueError, TypeError, KeyError, AttributeError):
        # The parser's words may quote a token.
        raise ClusterError(f"{path} is no whole kubeconfig; check it with `kubectl config view`") from None


def _choose(files: list[KubeConfig], context: str | None, listed: str) -> SingleConfig:
    """Of several files, the first that has a context wins."""
    name = context or next((file.current_context for file in files if file.current_context), None)
    file = next((file for file in files if name in file.contexts), None)
    if file is None:
        known = ", ".join(sorted({each for file in files for each in file.contexts})) or "none"
        lacks = f"context {name}" if name else "current context"
        raise ClusterError(f"the kubeconfig {listed} has no {lacks}; set `context` to one of: {known}")
    try:
        login = file.get(name)
    except KeyError as missing:
        raise ClusterError(
            f"context {name} needs {missing}, which {file.fname} lacks; add it there"
        ) from None
    assert login is not None
    if login.user is None:
        raise ClusterError(f"context {name} has no user; give it one with `kubectl config set-context`")
    user = login.user
    if user.token_file:
        user = msgspec.structs.replace(user, token_file=str(login.abs_file(user.token_file)))
    if user.exec and user.exec.apiVersion == _PLUGIN_API:
        # The library knows only the beta's name, and a token is read alike in both.
        plugin = msgspec.structs.replace(user.exec, apiVersion=f"{_PLUGIN_API}beta1")
        user = msgspec.structs.replace(user, exec=plugin)
    return login._replace(user=user)
