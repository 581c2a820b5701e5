"""A stand-in for the least of Docker, so that `make test` needs no root. `make test-docker` holds it to the
real engine: every test that uses it also runs there, but for those on faults that no real one can be given.

with StandInEngine() as engine:
    engine.create("quality-1")   # then give engine.host to the monitor as DOCKER_HOST
    engine.kill("quality-1")
"""

import hashlib
import json
import os
import secrets
import shutil
import socket
import socketserver
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, unquote, urlsplit


def stamp(at):
    if not at:
        return "0001-01-01T00:00:00Z"
    return f"{datetime.fromtimestamp(at // 10**9, UTC):%Y-%m-%dT%H:%M:%S}.{at % 10**9:09}Z"


def frame(payload, stream=1):
    return bytes([stream, 0, 0, 0]) + len(payload).to_bytes(4) + payload


@dataclass
class Container:
    name: str
    restart_policy: str = "no"
    mounts: dict = field(default_factory=dict)
    """Each bind mount's source, and whether it is writable."""
    env: tuple = ()
    image: str = "agent:1"
    id: str = field(default_factory=lambda: secrets.token_hex(32))
    status: str = "created"
    exit_code: int = 0
    started: int = 0
    finished: int = 0
    starts: int = 0
    log: list = field(default_factory=list)

    @property
    def alive(self):
        return self.status in ("running", "paused")

    def inspect(self):
        state = {
            "Status": self.status,
            "Running": self.alive,
            "Pid": 2**22 + self.starts if self.alive else 0,  # beyond any real PID
            "ExitCode": self.exit_code,
            "OOMKilled": False,
            "StartedAt": stamp(self.started),
            "FinishedAt": stamp(self.finished),
        }
        return {
            "Id": self.id,
            "State": state,
            "Image": f"sha256:{hashlib.sha256(self.image.encode()).hexdigest()}",
            "Config": {"Image": self.image, "Tty": False, "Env": list(self.env)},
            "HostConfig": {"RestartPolicy": {"Name": self.restart_policy}, "AutoRemove": False},
            "Mounts": [{"Type": "bind", "Source": str(path), "RW": rw} for path, rw in self.mounts.items()],
        }


class StandInEngine:
    def __init__(self, version="1.41"):
        self.version = version
        self._folder = tempfile.mkdtemp(prefix="engine-")  # a socket's path must be short
        self.path = os.path.join(self._folder, "docker.sock")
        self.host = f"unix://{self.path}"
        self.containers, self.events = {}, []
        self.changed = threading.Condition()
        self.connections = set()
        self.drops_events = False
        self.server = None
        self._clock = 0
        self.come_back()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.go_away()
        shutil.rmtree(self._folder)

    def create(self, name, **settings):
        """Takes the fields of `Container`."""
        self.containers[name] = Container(name, **settings)
        return name

    def status(self, name):
        return self.containers[name].status

    def start(self, name):
        with self.changed:
            box = self.containers[name]
            box.status, box.started, box.exit_code = "running", self._now(), 0
            box.starts += 1
            self.emit(box, "start")

    def write_log(self, name, text):
        with self.changed:
            self.containers[name].log += [(self._now(), line) for line in text.encode().splitlines(True)]
            self.changed.notify_all()

    def exit(self, name, code):
        with self.changed:
            box = self.containers[name]
            box.status, box.exit_code, box.finished = "exited", code, self._now()
            self.emit(box, "die", exitCode=str(code))

    def kill(self, name):
        self.emit(self.containers[name], "kill", signal="9")
        self.exit(name, 137)

    def stop(self, name):
        box = self.containers[name]
        self.emit(box, "kill", signal="15")
        self.exit(name, 143)
        time.sleep(0.02)  # the gap in which a stop looks like a crash
        self.emit(box, "stop")

    def wait_ready(self, name):
        """Its containers take signals from their first moment."""

    def use_live_restore(self):
        """It knows no other way."""

    def go_away(self):
        """Stop answering. Containers live on, and the calls above still work."""
        if server := self.server:
            server.shutdown()
            with self.changed:
                self.server = None
                for connection in self.connections:
                    with suppress(OSError):
                        connection.shutdown(socket.SHUT_RDWR)
                self.changed.notify_all()
            server.server_close()
            os.unlink(self.path)
        self.events = []

    def come_back(self):
        self.server = _Server(self.path, _Handler)
        self.server.engine = self
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def emit(self, box, action, **attributes):
        with self.changed:
            actor = {"ID": box.id, "Attributes": {"name": box.name, **attributes}}
            if not self.drops_events:
                self.events.append(
                    {"Type": "container", "Action": action, "Actor": actor, "timeNano": self._now()}
                )
            self.changed.notify_all()

    def _now(self):
        self._clock = max(self._clock + 1, time.time_ns())
        return self._clock


class _Server(socketserver.ThreadingUnixStreamServer):
    request_queue_size = 128

    def process_request(self, request, address):
        with self.engine.changed:
            self.engine.connections.add(request)
        super().process_request(request, address)

    def shutdown_request(self, request):
        with self.engine.changed:
            self.engine.connections.discard(request)
        super().shutdown_request(request)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        self.engine = engine = self.server.engine
        url = urlsplit(self.path)
        self.query = dict(parse_qsl(url.query))
        version, *parts = map(unquote, url.path.strip("/").split("/"))
        if version == "_ping":
            return self.reply(200)
        if not 1.40 <= float(version[1:]) <= float(engine.version):
            return self.reply(400, {"message": f"client version {version} is not supported"})
        if parts == ["info"]:
            return self.reply(200, {"LiveRestoreEnabled": True})
        if parts == ["events"]:
            return self.send_events()
        _, name, action = parts
        box = next((box for box in list(engine.containers.values()) if name in (box.name, box.id)), None)
        if box is None:
            return self.reply(404, {"message": f"No such container: {name}"})
        return getattr(self, f"{self.command.lower()}_{action}")(box)

    do_POST = do_GET

    def reply(self, status, body=None):
        self.send_response(status)
        self.send_header("Api-Version", self.engine.version)
        self.end_headers()
        if body:
            self.wfile.write(json.dumps(body).encode())

    def get_json(self, box):
        with self.engine.changed:
            found = box.inspect()
        self.reply(200, found)

    def post_start(self, box):
        with self.engine.changed:
            if box.alive:
                return (
                    self.reply(409, {"message": "is paused"}) if box.status == "paused" else self.reply(304)
                )
            self.engine.start(box.name)
        return self.reply(204)

    def post_stop(self, box):
        if box.status == "paused":  # stricter than Docker, to prove that the thaw comes first
            return self.reply(409, {"message": "is paused"})
        if not box.alive:
            return self.reply(304)
        self.engine.stop(box.name)
        return self.reply(204)

    def post_pause(self, box, before="running", after="paused", action="pause"):
        with self.engine.changed:
            if box.status != before:
                return self.reply(409, {"message": f"is not {before}"})
            box.status = after
            self.engine.emit(box, action)
        return self.reply(204)

    def post_unpause(self, box):
        self.post_pause(box, "paused", "running", "unpause")

    def send_events(self):
        events, is_endless = self.engine.events, "until" not in self.query
        first = max(0, len(events) - 256) if "since" in self.query else len(events)
        self.send_growing(events, first, lambda event: json.dumps(event).encode() + b"\n", lambda: is_endless)

    def get_logs(self, box):
        since, life = int(self.query["since"].replace(".", "")), box.starts

        def encode(entry):
            message = f"{stamp(entry[0])} ".encode() + entry[1]
            return b"" if entry[0] < since else frame(message)

        first = max(0, len(box.log) - int(self.query["tail"]))
        follow = self.query["follow"] == "1"
        self.send_growing(box.log, first, encode, lambda: follow and box.alive and box.starts == life)

    def send_growing(self, items, sent, encode, goes_on):
        self.reply(200)
        while True:
            with self.engine.changed:
                while sent == len(items) and goes_on() and self.engine.server is self.server:
                    self.engine.changed.wait()
                fresh, sent = items[sent:], len(items)
            if not fresh:
                return
            self.wfile.write(b"".join(map(encode, fresh)))
