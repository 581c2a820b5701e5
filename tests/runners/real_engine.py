"""The stand-in's operator calls and more, made on a real engine that all the tests of a process share."""

import atexit
import os
import signal
from functools import cache
from pathlib import Path

import httpx
import psutil
import pytest

from tests.support.private_engine import IMAGE, PrivateDocker
from tests.support.waiting import wait_for

real_docker = pytest.mark.real_docker
_SCRIPT = """
    trap '{on_sigterm}' TERM; trap : HUP; trap 'exit 42' INT; touch /ready
    while [ ! -s /code ]; do sleep 0.05; done; c=$(cat /code); rm /code; exit $c
"""


@cache
def _shared_daemon():
    daemon = PrivateDocker().__enter__()
    atexit.register(daemon.close)
    return daemon


class RealEngine:
    def __init__(self, daemon=None):
        self.daemon = daemon or _shared_daemon()
        self.host, self.path, self.cli = self.daemon.host, self.daemon.path, self.daemon.cli
        self._flags, self._pids = (), {}
        transport = httpx.HTTPTransport(uds=self.path, limits=httpx.Limits(max_keepalive_connections=0))
        self._client = httpx.Client(transport=transport, base_url="http://docker", timeout=60)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.come_back()
        self.daemon.remove_containers()
        if self._flags:
            self.daemon.restart()
        self._client.close()

    def create(
        self, name, *flags, restart_policy="no", mounts=None, on_sigterm="exit 143", script=None, env=()
    ):
        """`flags` are those of `docker create`."""
        volumes = [f"--volume={path}:{path}:{'rw' if rw else 'ro'}" for path, rw in (mounts or {}).items()]
        flags += tuple(f"--env={variable}" for variable in env)
        flags = (f"--name={name}", "--network=none", f"--restart={restart_policy}", *volumes, *flags)
        self.cli("create", *flags, IMAGE, "sh", "-c", script or _SCRIPT.format(on_sigterm=on_sigterm))
        return name

    def status(self, name):
        return self._state(name).get("Status")

    def start(self, name):
        self._post(f"/containers/{name}/start")

    def kill(self, name):
        self._post(f"/containers/{name}/kill")
        wait_for(lambda: self.status(name) != "running")

    def stop(self, name):
        self._post(f"/containers/{name}/stop?t=1")

    def write_log(self, name, text):
        self._run(name, 'printf %s "$1" >/proc/1/fd/1', text)

    def exit(self, name, code):
        """This works while the engine is away, too."""
        pid = self._pids.pop(name, None) or self._state(name)["Pid"]
        process = psutil.Process(pid)
        Path(f"/proc/{pid}/root/code").write_text(str(code))
        wait_for(lambda: not process.is_running())
        if os.path.exists(self.path):
            wait_for(lambda: self._state(name).get("Pid") != pid)

    def wait_ready(self, name):
        """Until its first life has set its traps."""
        wait_for(Path(f"/proc/{self._state(name)['Pid']}/root/ready").exists)

    def use_live_restore(self):
        self._flags = ("--live-restore",)
        self.daemon.restart(*self._flags)

    def go_away(self, how=signal.SIGTERM):
        names = self.cli("ps", "--format={{.Names}}").split()
        self._pids = {name: self._state(name)["Pid"] for name in names}
        self.daemon.stop(how)

    def come_back(self):
        self._pids = {}
        self.daemon.start(*self._flags)

    def _state(self, name):
        return self._client.get(f"/containers/{name}/json").json().get("State", {})

    def _run(self, name, script, argument):
        body = {"Cmd": ["sh", "-c", script, "sh", argument], "AttachStdout": True}
        self._post(f"/exec/{self._post(f'/containers/{name}/exec', body).json()['Id']}/start", {})

    def _post(self, path, body=None):
        return self._client.post(path, json=body).raise_for_status()
