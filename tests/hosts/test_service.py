"""A real monitor, as systemd and Prometheus see it."""

import http.client
import socket
import tempfile
import time
from contextlib import closing

import pytest

from tests.monitor.agents import QUICK, agent
from tests.support.waiting import wait_for


def test_a_monitor_reports_to_systemd_and_serves_metrics(fleet):
    parser = pytest.importorskip("prometheus_client.parser")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def scrape():
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
            connection.request("GET", "/metrics")
            families = parser.text_string_to_metric_families(connection.getresponse().read().decode())
        return {
            (each.name.removeprefix("agent_console_"), *each.labels.values()): each.value
            for family in families
            for each in family.samples
        }

    fleet.configure(QUICK + agent("steady") + f"[metrics]\nport = {port}\n")
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"{folder}/notify")
        systemd.settimeout(30)
        monitor = fleet.start_monitor({"NOTIFY_SOCKET": f"{folder}/notify", "WATCHDOG_USEC": "400000"})
        assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]

        wait_for(lambda: scrape().get(("agents", "working")) == 1)
        assert scrape()["leader",] == 1
        assert abs(time.time() - scrape()["last_pass_timestamp_seconds",]) < 30

        monitor.terminate()
        while systemd.recv(99) != b"STOPPING=1":
            pass
        assert monitor.wait() == 0
    assert fleet.processes()  # its agent outlives it
