import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from console.monitor.upkeep.systemd import Systemd
from tests.support.waiting import wait_for

UNIT = (Path(__file__).parents[3] / "deploy/agent-console.service").read_text()
HOUR = str(3600 * 10**6)


@pytest.fixture
def listener():
    # Not tmp_path: a socket's path has room for about 100 bytes.
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener,
    ):
        listener.bind(f"{folder}/notify")
        yield listener


def heard(listener):
    states = []
    try:
        while True:
            states.append(listener.recv(100, socket.MSG_DONTWAIT).decode())
    except BlockingIOError:
        return states


@pytest.mark.parametrize(
    ("watchdog", "pings"),
    [
        ({"WATCHDOG_USEC": HOUR}, 1),
        ({"WATCHDOG_USEC": HOUR, "WATCHDOG_PID": "ours"}, 1),
        ({"WATCHDOG_USEC": HOUR, "WATCHDOG_PID": "0"}, 0),
        ({"WATCHDOG_USEC": "soon"}, 0),
        ({}, 0),
    ],
)
def test_a_whole_life(listener, watchdog, pings):
    environ = {name: value.replace("ours", str(os.getpid())) for name, value in watchdog.items()}
    systemd = Systemd({"NOTIFY_SOCKET": listener.getsockname(), **environ})
    systemd.ready()
    for _ in range(5):
        systemd.alive()
    systemd.stopping()
    assert heard(listener) == ["READY=1", *["WATCHDOG=1"] * pings, "STOPPING=1"]


def test_pings_go_on(listener):
    systemd = Systemd({"NOTIFY_SOCKET": listener.getsockname(), "WATCHDOG_USEC": "100000"})
    for _ in range(3):
        assert wait_for(lambda: systemd.alive() or heard(listener)) == ["WATCHDOG=1"]


@pytest.mark.skipif(sys.platform != "linux", reason="abstract sockets are Linux's")
def test_an_abstract_socket():
    name = f"agent-console-test-{os.urandom(8).hex()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(f"\0{name}")
        Systemd({"NOTIFY_SOCKET": f"@{name}"}).ready()
        assert heard(listener) == ["READY=1"]


def test_outside_systemd_or_with_its_socket_gone_nothing_happens(listener):
    for environ in ({}, {"NOTIFY_SOCKET": listener.getsockname() + "-gone"}):
        systemd = Systemd({**environ, "WATCHDOG_USEC": HOUR})
        systemd.ready()
        systemd.alive()
        systemd.stopping()
    assert heard(listener) == []


def test_the_unit_lets_agents_outlive_the_monitor():
    assert {"Type=notify", "KillMode=process", "OOMPolicy=continue", "WatchdogSec=60"} <= set(
        UNIT.splitlines()
    )


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd-analyze is not installed")
def test_the_unit_passes_verification(tmp_path):
    def complaints(text):
        unit = tmp_path / "agent-console.service"
        unit.write_text(text.replace("/opt/agent-console/bin", str(Path(sys.executable).parent)))
        unit.chmod(0o644)
        done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
        return done.returncode, [line for line in done.stderr.splitlines() if unit.name in line]

    assert complaints(UNIT) == (0, [])
    assert complaints(UNIT.replace("KillMode=process", "KillMode=proces"))[1]
