"""Finds the cluster and the credentials, in the order that kubectl does."""

import json
import os
from pathlib import Path
from typing import Any

import yaml
from lightkube import ConfigError, KubeConfig, SingleConfig

from console.runners.kubernetes.errors import ClusterError

IN_CLUSTER = "in-cluster"
_PATH_KEYS = {
    "cluster": ("certificate-authority",),
    "user": ("client-certificate", "client-key", "tokenFile"),
    "context": (),
}
_PLUGIN_API = "client.authentication.k8s.io/v1"
_MALFORMED = (ConfigError, yaml.YAMLError, ValueError, TypeError, KeyError, AttributeError)


def find_login(context: str | None) -> SingleConfig:
    """The named context, or the current one. Without a kubeconfig, the service account of our own pod."""
    listed = os.environ.get("KUBECONFIG") or "~/.kube/config"
    paths = [Path(os.path.expanduser(name)).absolute() for name in listed.split(os.pathsep) if name]
    if found := [path for path in paths if os.path.exists(path)]:
        return _choose(_read(found, listed), context, listed)
    if "KUBERNETES_SERVICE_HOST" not in os.environ or context not in (None, IN_CLUSTER):
        raise ClusterError(f"there is no kubeconfig at {listed}; set KUBECONFIG for the monitor")
    try:
        login = KubeConfig.from_service_account().get()
    except (ConfigError, OSError, KeyError) as error:
        fix = "set automountServiceAccountToken in its pod"
        raise ClusterError(f"the monitor has no service account token ({error}); {fix}") from None
    assert login is not None
    return login._replace(context_name=IN_CLUSTER)


def _read(paths: list[Path], listed: str) -> KubeConfig:
    """The library reads one file only. The first file to use a name wins, so it goes in last."""
    merged: dict[str, Any] = {f"{kind}s": [] for kind in _PATH_KEYS}
    try:
        for path in reversed(paths):
            file = yaml.safe_load(path.read_bytes()) or {}
            merged["current-context"] = file.get("current-context") or merged.get("current-context")
            for kind, path_keys in _PATH_KEYS.items():
                for entry in file.get(f"{kind}s") or ():
                    values = entry[kind] = entry[kind] or {}
                    values |= {key: str(path.parent / values[key]) for key in path_keys if values.get(key)}
                    if values.get("exec"):
                        _adapt_plugin(values["exec"])
                    merged[f"{kind}s"].append(entry)
        return KubeConfig.from_dict(merged)
    except OSError as error:
        raise ClusterError(f"the kubeconfig {error.filename} cannot be read: {error.strerror}") from None
    except _MALFORMED:  # the parser's words may quote a token
        raise ClusterError(
            f"the kubeconfig {listed} is malformed; check it with `kubectl config view`"
        ) from None


def _adapt_plugin(plugin: dict[str, Any]) -> None:
    """The library tells a plugin nothing, and knows only the beta API, whose token is read alike."""
    asked = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": {"interactive": False}}
    plugin["env"] = [*(plugin.get("env") or ()), {"name": "KUBERNETES_EXEC_INFO", "value": json.dumps(asked)}]
    if plugin["apiVersion"] == _PLUGIN_API:
        plugin["apiVersion"] += "beta1"


def _choose(config: KubeConfig, context: str | None, listed: str) -> SingleConfig:
    name = context or config.current_context
    if name not in config.contexts:
        lacks, known = f"context {name}" if name else "current context", ", ".join(sorted(config.contexts))
        step = f"set `context` to one of: {known}" if known else "add one"
        raise ClusterError(f"the kubeconfig {listed} has no {lacks}; {step}")
    try:
        login = config.get(name)
    except KeyError as missing:
        raise ClusterError(f"context {name} needs {missing}, which {listed} lacks; add it there") from None
    if login is None or login.user is None:
        raise ClusterError(f"context {name} has no user; give it one with `kubectl config set-context`")
    return login
