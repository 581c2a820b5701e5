"""A real etcd, API server and controller manager of our own, on free loopback ports. It needs no root.

with KubeApi() as api:
    kube = api.namespace()              # see kube_namespace.py
    kube.deployment("planner")          # the real controllers make its pod
    kube.crash(kube.pod("planner"))     # there is no kubelet, so the test says what became of it
    api.restart()                       # give kube.kubeconfig to the monitor as KUBECONFIG
"""

import itertools
import os
import secrets
import shutil
import signal
import socket
import ssl
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import yaml

from tests.support.kube_isolation import SERVICE_ADDRESS
from tests.support.kube_namespace import Namespace
from tests.support.kube_node import StandInNode
from tests.support.waiting import wait_for

PROGRAMS = Path(
    os.environ.get("AGENT_CONSOLE_TEST_KUBE_BIN") or Path(__file__).parents[2] / ".venv/kubernetes/bin"
)
# Not those that look after nodes: they would evict the pods of a node that never reports.
_CONTROLLERS = (
    "deployment,replicaset,statefulset,job,garbagecollector,namespace,serviceaccount,root-ca-cert-publisher,"
    "persistentvolume-binder,pvc-protection"
)


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


class KubeApi:
    namespace_type = Namespace
    bind_address = "127.0.0.1"

    def __init__(self):
        assert (PROGRAMS / "kube-apiserver").exists(), f"no Kubernetes in {PROGRAMS}: `make test-kubernetes`"
        self.folder = Path(tempfile.mkdtemp(prefix="kube-"))
        self.certificate = self.folder / "server.crt"
        self.port, self._etcd_port, self._peer_port = free_ports(3)
        self.token = secrets.token_hex(16)
        self._daemons = {}
        self._numbers = itertools.count(1)
        self._closing = ExitStack()

    @property
    def url(self):
        return f"https://127.0.0.1:{self.port}"

    def __enter__(self):
        try:
            self._make_keys()
            self.kubeconfig = self.write_kubeconfig("admin", {"token": self.token})
            self.http = self._closing.enter_context(self.client(self.token))
            self._start_etcd()
            self.start()
            self._start_node()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        for name in reversed(list(self._daemons)):
            self._end(name)
        self._closing.close()
        shutil.rmtree(self.folder)

    # The API server's life

    def start(self):
        """Start the API server unless it runs, and wait until it is ready."""
        if "kube-apiserver" in self._daemons:
            return
        self._start_api_server()
        self._wait(lambda: self._answers("/readyz"), "kube-apiserver")
        # Old controllers would come back only after a back-off of up to a minute.
        self._start_controllers()

    def stop(self):
        """A crash: every watch ends at once. `frozen` gives the silence of an orderly stop."""
        self._end("kube-controller-manager")
        self._end("kube-apiserver")

    def restart(self):
        """Afterwards, a watch from before the last change gets 410."""
        self.stop()
        self.start()

    @contextmanager
    def frozen(self):
        """Connections stay open and say nothing, until the block ends."""
        server = self._daemons["kube-apiserver"]
        server.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            server.send_signal(signal.SIGCONT)

    # Using it

    def namespace(self, name=None):
        return self.namespace_type(self, name or f"agents-{next(self._numbers)}")

    def call(self, method, path, body=None, **query):
        """A request by the administrator, which must succeed. PATCH is a merge patch."""
        headers = {"Content-Type": "application/merge-patch+json"} if method == "PATCH" else {}
        reply = self.http.request(method, path, json=body, params=query, headers=headers)
        assert reply.is_success, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json()

    def client(self, token):
        return httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {token}"},
            verify=ssl.create_default_context(cafile=self.certificate),
            trust_env=False,
            timeout=60,
        )

    def kubectl(self, *arguments, stdin=None):
        command = [PROGRAMS / "kubectl", f"--kubeconfig={self.kubeconfig}", *map(str, arguments)]
        done = subprocess.run(
            command, input=stdin, env={"HOME": str(self.folder)}, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def write_kubeconfig(self, name, user, namespace="default"):
        """Its one context is named `test`."""
        cluster = {"server": self.url, "certificate-authority": str(self.certificate)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": user}],
            "contexts": [
                {"name": "test", "context": {"cluster": "test", "user": "test", "namespace": namespace}}
            ],
            "current-context": "test",
        }
        partial = self.folder / "partial"
        partial.write_text(yaml.safe_dump(config))
        return partial.replace(self.folder / f"{name}.kubeconfig")

    def requests(self):
        """The audit log's lines, as text: every request of a restricted login, as it arrived."""
        return (self.folder / "audit.log").read_text().split("\n")[:-1]

    def log(self, name):
        return (self.folder / f"{name}.log").read_text(errors="replace")[-4000:]

    # Its parts

    def _make_keys(self):
        names = f"subjectAltName=IP:127.0.0.1,IP:{SERVICE_ADDRESS},DNS:kubernetes.default.svc"
        for command in (
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test"
            f" -keyout server.key -out server.crt -addext {names}",
            "ecparam -name prime256v1 -genkey -noout -out accounts.key",
        ):
            subprocess.run(["openssl", *command.split()], cwd=self.folder, check=True, capture_output=True)
        (self.folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        rule = {"level": "Metadata", "userGroups": ["system:serviceaccounts"]}
        policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [rule]}
        policy["omitStages"] = ["ResponseStarted", "ResponseComplete"]
        (self.folder / "audit.yaml").write_text(yaml.safe_dump(policy))
        (self.folder / "audit.log").touch()

    def _start_etcd(self):
        client, peer = (f"http://127.0.0.1:{port}" for port in (self._etcd_port, self._peer_port))
        self._spawn(
            PROGRAMS / "etcd",
            "--data-dir=etcd",
            f"--listen-client-urls={client}",
            f"--advertise-client-urls={client}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            "--unsafe-no-fsync",
        )

    def _start_api_server(self):
        self._spawn(
            PROGRAMS / "kube-apiserver",
            f"--etcd-servers=http://127.0.0.1:{self._etcd_port}",
            f"--bind-address={self.bind_address}",
            f"--secure-port={self.port}",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.0.0.0/24",
            "--tls-cert-file=server.crt",
            "--tls-private-key-file=server.key",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-account-key-file=accounts.key",
            "--service-account-signing-key-file=accounts.key",
            "--kubelet-preferred-address-types=InternalIP",
            "--audit-policy-file=audit.yaml",
            "--audit-log-path=audit.log",
        )

    def _start_controllers(self):
        self._spawn(
            PROGRAMS / "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig}",
            f"--controllers={_CONTROLLERS}",
            "--leader-elect=false",
            "--secure-port=0",
            "--root-ca-file=server.crt",
            f"--flex-volume-plugin-dir={self.folder}/volume-plugins",
            "--kube-api-qps=500",
            "--kube-api-burst=500",
        )

    def _start_node(self):
        self.node = self._closing.enter_context(StandInNode(self))

    def _spawn(self, program, *flags):
        name = Path(program).name
        with open(self.folder / f"{name}.log", "ab") as log:
            # setpriv ends it even if the tests are killed.
            self._daemons[name] = subprocess.Popen(
                ["setpriv", "--pdeathsig=KILL", program, *flags],
                cwd=self.folder,
                env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": str(self.folder)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def _end(self, name):
        if daemon := self._daemons.pop(name, None):
            daemon.kill()
            daemon.wait()

    def _wait(self, condition, name):
        def met():
            for each, daemon in self._daemons.items():
                assert daemon.poll() is None, f"{each} ended:\n{self.log(each)}"
            return condition()

        wait_for(met, lambda: f"{name}:\n{self.log(name)}", 120)

    def _answers(self, path):
        with suppress(httpx.HTTPError):
            return self.http.get(path).is_success
        return False
