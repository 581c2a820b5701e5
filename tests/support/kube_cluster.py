"""A real one-node cluster: KubeApi with a scheduler, a kubelet and containerd. See kube_isolation.py.

For a trial by hand, this gives a shell with KUBECONFIG, kubectl and the image localhost/busybox:test:

    python -m tests.support.kube_isolation python -m tests.support.kube_cluster bash
"""

import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from functools import cached_property
from pathlib import Path

import yaml

from tests.support.kube_api import PROGRAMS, KubeApi
from tests.support.kube_isolation import INSIDE, NODE_ADDRESS
from tests.support.kube_namespace import CONTAINER, IMAGE, Workloads
from tests.support.kube_node import NODE
from tests.support.waiting import wait_for

_BUSYBOX = "/bin/busybox"
_PAUSE = "localhost/pause:test"
_SOCKET = "/run/containerd/containerd.sock"
_CONTAINERD = f"""
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{_PAUSE}"
restrict_oom_score_adj = true
disable_apparmor = true
cni.conf_dir = "/var/lib/cni-config"
"""
_KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "containerRuntimeEndpoint": f"unix://{_SOCKET}",
    "protectKernelDefaults": True,
    "cgroupDriver": "cgroupfs",
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "oomScoreAdj": 0,
    "makeIPTablesUtilChains": False,
    "failSwapOn": False,
    "imageGCHighThresholdPercent": 100,
    "evictionHard": dict.fromkeys(
        ("memory.available", "nodefs.available", "nodefs.inodesFree", "imagefs.available"), "0%"
    ),
    "localStorageCapacityIsolation": False,
    "resolvConf": "",
    "volumePluginDir": "/var/lib/volume-plugins",
    # Only the tests can reach it, since the network is private.
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    # In place of a back-off that grows to five minutes.
    "featureGates": {"KubeletCrashLoopBackOffMax": True},
    "crashLoopBackOff": {"maxContainerRestartPeriod": "3s"},
}


def shipped_rules():
    role = yaml.safe_load_all((Path(__file__).parents[2] / "deploy/kubernetes/rbac.yaml").read_text())
    return next(each["rules"] for each in role if each["kind"] == "Role")


class NodeNamespace(Workloads):
    """Its pods really run."""

    def __init__(self, api, name):
        super().__init__(api, name)
        self.pod_defaults = {"hostNetwork": True, "dnsPolicy": "Default"}  # there is no pod network

    @cached_property
    def monitor_login(self):
        return self.login(shipped_rules(), "monitor")

    def close(self):
        self.api.start()
        self.api.start_kubelet()
        super().close()

    def container_status(self, pod, container=CONTAINER):
        status = self.get("pods", pod)["status"]
        statuses = status.get("containerStatuses", []) + status.get("initContainerStatuses", [])
        return next((each for each in statuses if each["name"] == container), {"state": {}})

    def running(self, workload, other_than=None, container=CONTAINER):
        """Wait until the workload's one pod runs, and give its name."""
        pod = self.pod(workload, other_than)
        wait_for(
            lambda: "running" in self.container_status(pod, container)["state"],
            lambda: self.kubectl("describe", "pod", pod),
            90,
        )
        return pod

    def kubectl(self, *arguments, stdin=None):
        return self.api.kubectl(f"--namespace={self.name}", *arguments, stdin=stdin)

    def sh(self, pod, script):
        return self.kubectl("exec", pod, "--", "sh", "-c", script)


class KubeCluster(KubeApi):
    namespace_type = NodeNamespace
    bind_address = "0.0.0.0"  # with port 443, it is where a pod's own login looks for it

    def __init__(self):
        assert INSIDE in os.environ, "a kubelet must be isolated: run `make test-cluster`"
        for program in ("containerd", "runc", _BUSYBOX):
            assert shutil.which(program), f"{program} is missing (Debian: containerd runc busybox-static)"
        super().__init__()
        self.port = 443

    def start_kubelet(self):
        if "kubelet" not in self._daemons:
            self._spawn(
                PROGRAMS / "kubelet",
                "--config=kubelet.yaml",
                f"--kubeconfig={self.kubeconfig}",
                f"--node-ip={NODE_ADDRESS}",
            )
            self._wait(lambda: self._answers(f"/api/v1/nodes/{NODE}/proxy/healthz"), "kubelet")

    def stop_kubelet(self):
        """Its containers run on."""
        self._end("kubelet")

    def import_image(self, archive):
        subprocess.run(["ctr", "-n", "k8s.io", "images", "import", archive], check=True, capture_output=True)

    def _start_controllers(self):
        super()._start_controllers()
        self._end("kube-scheduler")
        flags = (f"--kubeconfig={self.kubeconfig}", "--leader-elect=false", "--secure-port=0")
        self._spawn(PROGRAMS / "kube-scheduler", *flags)

    def _start_node(self):
        network = {"cniVersion": "0.3.1", "name": "none", "plugins": [{"type": "loopback"}]}
        Path("/var/lib/cni-config").mkdir()
        Path("/var/lib/cni-config/none.conflist").write_text(json.dumps(network))
        (self.folder / "containerd.toml").write_text(_CONTAINERD)
        (self.folder / "kubelet.yaml").write_text(yaml.safe_dump(_KUBELET))
        self._spawn("containerd", "--config=containerd.toml")
        self._wait(Path(_SOCKET).exists, "containerd")
        self.import_image(_pack_busybox(self.folder / "busybox.tar"))
        self.start_kubelet()
        self._wait(self._is_node_ready, "kubelet")
        # The controller that would do this is off.
        self.call("PATCH", f"/api/v1/nodes/{NODE}", {"spec": {"taints": None}})

    def _is_node_ready(self):
        conditions = self.call("GET", f"/api/v1/nodes/{NODE}")["status"].get("conditions", [])
        return any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)


def _pack_busybox(path):
    """Both images, as `docker save` would write them."""
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w", dereference=True) as files:
        for name, mode in (("bin", 0o755), ("tmp", 0o1777)):
            folder = tarfile.TarInfo(name)
            folder.type, folder.mode = tarfile.DIRTYPE, mode
            files.addfile(folder)
        files.add(_BUSYBOX, "bin/busybox")
        for applet in set(subprocess.check_output([_BUSYBOX, "--list"], text=True).split()) - {"busybox"}:
            link = tarfile.TarInfo(f"bin/{applet}")
            link.type, link.linkname = tarfile.SYMTYPE, "busybox"
            files.addfile(link)
    digest = f"sha256:{hashlib.sha256(layer.getvalue()).hexdigest()}"
    members, manifest = {"layer.tar": layer.getvalue()}, []
    for number, (tag, command) in enumerate({IMAGE: ["sh"], _PAUSE: ["sleep", "2147483647"]}.items()):
        config = {
            "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[os.uname().machine],
            "os": "linux",
            "config": {"Cmd": command, "Env": ["PATH=/bin"]},
            "rootfs": {
                "type": "layers",
                "diff_ids": [digest],
            },
        }
        members[f"{number}.json"] = json.dumps(config).encode()
        manifest.append({"Config": f"{number}.json", "RepoTags": [tag], "Layers": ["layer.tar"]})
    members["manifest.json"] = json.dumps(manifest).encode()
    with tarfile.open(path, "w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


if __name__ == "__main__":
    with KubeCluster() as cluster:
        environment = {
            "PATH": f"{Path(sys.executable).parent}:{PROGRAMS}:/usr/bin:/bin",
            "HOME": str(cluster.folder),
            "KUBECONFIG": str(cluster.namespace("agents").kubeconfig),
            "TERM": os.environ.get("TERM", "dumb"),
            "LANG": "C.UTF-8",
        }
        sys.exit(subprocess.call(sys.argv[1:], env=environment))
