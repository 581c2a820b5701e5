"""Gives the operator a pod's terminal, with the operator's own login.

`attach_command` finds the pod, so that the caller can show what is wrong. The command runs this module.
"""

import asyncio
import json
import os
import re
import signal
import sys
import termios
import tty
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from console.runners.kubernetes.clusters import log_in
from console.runners.kubernetes.errors import ClusterError
from console.runners.kubernetes.memo import WorkloadMemo
from console.runners.kubernetes.objects import Pod, WorkloadName, path_of, pod_from

if TYPE_CHECKING:
    from console.runners.kubernetes.api import ClusterApi
    from console.runners.kubernetes.channels import PodConnection

_DETACH = re.compile(rb"\x11|\x1b\[113;5u|\x1b\[27;5;113~")
"""Ctrl+Q, also as it is sent once a program has asked for the kitty or xterm keyboard protocol."""
_RESET = b"\x1b[?1049l\x1b[?1000;1002;1003;1004;1006;2004l\x1b[<u\x1b[>4m\x1b[?25h\x1b[0m\r\n"
"""Undoes what the pod's program may have set, since it is not told that we leave."""


def attach_command(settings: Mapping[str, str], stored_memo: str | None) -> list[str]:
    """Raises ClusterError."""
    memo = WorkloadMemo.from_json(stored_memo)
    try:
        api = log_in(settings.get("context") or memo.context or None)
    except ClusterError:  # the monitor has another name for the cluster, or runs in it
        try:
            api = log_in(None)
        except ClusterError as error:
            raise ClusterError(f"attach needs a login of your own, and {error}") from None
    namespace = memo.place.partition("/")[0] or settings.get("namespace", api.namespace)
    pod = asyncio.run(
        _pod_with_terminal(api, namespace, WorkloadName.parse(settings["kubernetes"]), memo.uid)
    )
    return [sys.executable, "-I", "-m", __name__, api.context, namespace, pod.name, pod.main.name]


async def _pod_with_terminal(api: "ClusterApi", namespace: str, name: WorkloadName, uid: str) -> Pod:
    found = await api.get(path_of(namespace, f"{name.kind}s"), fieldSelector=f"metadata.name={name.name}")
    workload = next((each for each in found["items"] if each["metadata"]["uid"] == uid), None)
    if workload is None:
        raise ClusterError(
            f"the monitor's {name} is not in namespace {namespace} of your context {api.context}; "
            "switch to its cluster with `kubectl config use-context`"
        )
    labels = workload["spec"]["selector"].get("matchLabels", {})
    selector = ",".join(f"{key}={value}" for key, value in labels.items())
    listed = await api.get(path_of(namespace, "pods"), labelSelector=selector)
    pods = [pod for pod in map(pod_from, listed["items"]) if pod.owner == name and pod.is_live]
    if (pod := next((pod for pod in pods if pod.main.running_since), None)) is None:
        raise ClusterError(f"no pod of {name} is running; its log has its output")
    if not pod.main.has_terminal:
        raise ClusterError(
            f"pod {pod.name} has no terminal; give its container `stdin: true` and `tty: true`, "
            "and no `stdinOnce`"
        )
    asked = {"namespace": namespace, "name": pod.name, "resource": "pods", "subresource": "attach"}
    review = {"spec": {"resourceAttributes": asked | {"verb": "get"}}}
    answer = await api.post("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", review)
    if not answer["status"]["allowed"]:
        raise ClusterError(f"your context {api.context} may not get and create pods/attach; ask for that")
    return pod


async def _attach(context: str, namespace: str, pod: str, container: str) -> None:
    from console.runners.kubernetes.channels import connected

    query = {"container": container, "stdin": "true", "stdout": "true", "tty": "true"}
    async with connected(log_in(context), path_of(namespace, f"pods/{pod}/attach"), query) as connection:
        _show(f"This is pod {pod}. Ctrl+Q goes back to agent-console.\r\n".encode())
        tasks = [asyncio.create_task(job(connection)) for job in (_show_output, _send_keys, _send_sizes)]
        for number in (signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, tasks[1].cancel)
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in tasks:
            task.cancel()
        with suppress(asyncio.CancelledError):
            done.pop().result()


async def _show_output(connection: "PodConnection") -> None:
    async for data in connection.output():
        _show(data)


async def _send_keys(connection: "PodConnection") -> None:
    from console.runners.kubernetes.channels import PodChannel

    typed: asyncio.Queue[bytes] = asyncio.Queue()
    asyncio.get_running_loop().add_reader(0, lambda: typed.put_nowait(_read_keys()))
    while keys := await typed.get():
        before, *after = _DETACH.split(keys, maxsplit=1)
        await connection.send(PodChannel.STDIN, before)
        if after:
            return


async def _send_sizes(connection: "PodConnection") -> None:
    from console.runners.kubernetes.channels import PodChannel

    resized = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGWINCH, resized.set)

    async def send(shorter_by: int) -> None:
        size = os.get_terminal_size(0)
        message = {"Width": size.columns, "Height": max(1, size.lines - shorter_by)}
        await connection.send(PodChannel.RESIZE, json.dumps(message).encode())

    await send(1)  # nothing is replayed, but a change of size makes a program draw its screen again
    await asyncio.sleep(0.1)
    while True:
        resized.clear()
        await send(0)
        await resized.wait()


def _read_keys() -> bytes:
    try:
        return os.read(0, 4096)
    except OSError:  # the terminal has gone
        return b""


def _show(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def main(arguments: list[str]) -> str | None:
    modes = termios.tcgetattr(0)
    tty.setraw(0)
    try:
        asyncio.run(_attach(*arguments))
    except ClusterError as error:
        return f"agent-console: the pod's terminal was lost: {error}"
    finally:
        with suppress(OSError, termios.error):
            _show(_RESET)
            termios.tcsetattr(0, termios.TCSAFLUSH, modes)
    return None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
