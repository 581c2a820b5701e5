"""The stand-in's operator calls, made on a real engine. It touches only containers that it created."""

import os
import secrets

import httpx

from tests.support.waiting import wait_for

IMAGE = os.environ.get("AGENT_CONSOLE_TEST_DOCKER_IMAGE", "busybox")
_SCRIPT = (
    "trap '{}' TERM; trap : HUP; while [ ! -s /code ]; do sleep 0.05; done; c=$(cat /code); rm /code; exit $c"
)


class RealEngine:
    def __init__(self, socket):
        path = socket.removeprefix("unix://")
        self.host, self._ids = f"unix://{path}", []
        self._client = httpx.Client(
            transport=httpx.HTTPTransport(uds=path), base_url="http://docker", timeout=60
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for container in self._ids:
            self._client.delete(f"/containers/{container}?force=1")
        self._client.close()

    def create(
        self,
        name,
        tty=False,
        restart_policy="no",
        auto_remove=False,
        missing_program=False,
        ignores_sigterm=False,
    ):
        name = f"agent-console-test-{name}-{secrets.token_hex(4)}"
        script = _SCRIPT.format("" if ignores_sigterm else "exit 143")
        body = {
            "Image": IMAGE,
            "Cmd": ["no-such-program"] if missing_program else ["sh", "-c", script],
            "Tty": tty,
            "HostConfig": {
                "RestartPolicy": {"Name": restart_policy},
                "AutoRemove": auto_remove,
                "NetworkMode": "none",
            },
        }
        self._ids.append(self._post(f"/containers/create?name={name}", body).json()["Id"])
        return name

    def status(self, name):
        return self._client.get(f"/containers/{name}/json").json().get("State", {}).get("Status")

    def start(self, name):
        self._post(f"/containers/{name}/start")

    def kill(self, name):
        self._post(f"/containers/{name}/kill")
        wait_for(lambda: self.status(name) != "running")

    def hang_up(self, name):
        self._post(f"/containers/{name}/kill?signal=HUP")

    def stop(self, name):
        self._post(f"/containers/{name}/stop?t=1")

    def restart(self, name):
        self._post(f"/containers/{name}/restart?t=1")

    def remove(self, name):
        self._client.delete(f"/containers/{name}?force=1").raise_for_status()

    def write_log(self, name, text):
        self._run(name, 'printf %s "$1" >/proc/1/fd/1', text)

    def exit(self, name, code):
        self._run(name, 'echo "$1" >/code', str(code))
        wait_for(lambda: self.status(name) != "running")

    def _run(self, name, script, argument):
        body = {"Cmd": ["sh", "-c", script, "sh", argument], "AttachStdout": True}
        self._post(f"/exec/{self._post(f'/containers/{name}/exec', body).json()['Id']}/start", {})

    def _post(self, path, body=None):
        return self._client.post(path, json=body).raise_for_status()
