"""What a test's API server has in place of a kubelet. It serves logs, and lets deleted pods go.

It runs nothing: `Namespace.run` and `crash` write a pod's status. `make test-cluster` has the real one.
"""

import ssl
import threading
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import httpx

NODE = "node-1"


@dataclass
class Output:
    """One run's log."""

    lines: list = field(default_factory=list)  # pairs of a time and a text
    ended: bool = False
    changed: threading.Condition = field(default_factory=threading.Condition)

    def add(self, text="", end=False):
        with self.changed:
            self.lines += [(datetime.now(UTC), line) for line in text.removesuffix("\n").split("\n") if text]
            self.ended = end
            self.changed.notify_all()


class StandInNode:
    def __init__(self, api):
        self._api = api
        self.closed = threading.Event()
        self.outputs = defaultdict(list)  # by namespace, pod and container: each run's, oldest first
        self._server = _LogServer(("127.0.0.1", 0), _LogRequest)
        self._server.node = self
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(api.certificate, api.folder / "server.key")
        self._server.socket = tls.wrap_socket(
            self._server.socket, server_side=True, do_handshake_on_connect=False
        )
        self._threads = [threading.Thread(target=self._server.serve_forever, daemon=True)]
        self.tidied = set()  # the namespaces whose deleted pods go at once

    def __enter__(self):
        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self._server.server_address[1]}},
        }
        self._api.call("POST", "/api/v1/nodes", {"metadata": {"name": NODE}, "status": status})
        self._threads.append(threading.Thread(target=self._let_deleted_pods_go, daemon=True))
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        for outputs in list(self.outputs.values()):
            outputs[-1].add(end=True)
        self._server.shutdown()
        self._server.server_close()
        for thread in self._threads:
            thread.join()

    def begin(self, container):
        self.outputs[container].append(Output())

    def write(self, container, text, end=False):
        self.outputs[container][-1].add(text, end)

    def _let_deleted_pods_go(self):
        while not self.closed.wait(0.2):
            for namespace in list(self.tidied):
                path = f"/api/v1/namespaces/{namespace}/pods"
                with suppress(httpx.HTTPError):  # the test stopped the API server
                    for pod in self._api.http.get(path, timeout=5).raise_for_status().json()["items"]:
                        if "deletionTimestamp" in pod["metadata"]:
                            self._delete(path, namespace, pod)

    def _delete(self, path, namespace, pod):
        name = pod["metadata"]["name"]
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
        for container in list(self.outputs):
            if container[:2] == (namespace, name):
                self.outputs.pop(container)[-1].add(end=True)
        self._api.http.request("DELETE", f"{path}/{name}", json=options, timeout=5)


class _LogServer(ThreadingHTTPServer):
    request_queue_size = 1024  # a monitor asks for every pod's log at once


class _LogRequest(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        query = dict(parse_qsl(address.query))
        container = tuple(address.path.split("/")[2:])
        outputs = self.server.node.outputs.get(container, [])
        if query.get("previous") == "true":
            outputs = [output for output in outputs if output.ended]
        if not address.path.startswith("/containerLogs/") or not outputs:
            self.send_error(400, "no such container")
            return
        self.send_response(200)
        self.end_headers()
        with suppress(OSError):  # the reader left
            self._send(outputs[-1], query)

    def _send(self, output, query):
        since = datetime.fromisoformat(query.get("sinceTime", "1970-01-01T00:00:00Z"))
        sent = max(0, len(output.lines) - int(query.get("tailLines", len(output.lines))))
        while True:
            with output.changed:
                lines, sent = output.lines[sent:], len(output.lines)
                is_last = output.ended or query.get("follow") != "true"
                if not lines and not is_last:
                    output.changed.wait()
            for time, line in lines:
                stamp = f"{time:%Y-%m-%dT%H:%M:%S.%f}000Z " if query.get("timestamps") == "true" else ""
                if time >= since:
                    self.wfile.write(f"{stamp}{line}\n".encode())
            if is_last:
                return

    def log_message(self, *_):
        pass
