import re
import socket
import sys
from dataclasses import replace
from datetime import UTC, datetime
from http.client import HTTPConnection
from pathlib import Path

import psutil
import pytest

from console.config.model import MetricsConfig
from console.monitor.upkeep.metrics import Figures, serve_metrics
from store.errors import UserError
from store.records.vocabulary import State

pytest.importorskip("prometheus_client")

FIGURES = Figures(datetime.fromtimestamp(1_800_000_000, UTC), {State.WORKING: 7}, 2, 3, 4, 5, 6, True)


def listening():
    return {each.laddr for each in psutil.Process().net_connections() if each.status == psutil.CONN_LISTEN}


def scrape(address):
    connection = HTTPConnection(*address, timeout=30)
    try:
        connection.request("GET", "/metrics")
        lines = connection.getresponse().read().decode().splitlines()
    finally:
        connection.close()
    return {line.split()[0]: float(line.split()[1]) for line in lines if not line.startswith("#")}


def test_fresh_figures_are_served_on_loopback_until_stopped():
    figures, before = [FIGURES], listening()
    stop = serve_metrics(MetricsConfig.model_construct(port=0), lambda: figures[-1])
    try:
        (address,) = listening() - before
        first = scrape(address)
        figures.append(replace(FIGURES, last_pass_at=None))
        second = scrape(address)
    finally:
        stop()
    assert address.ip == "127.0.0.1" and address not in listening()
    assert first == {
        "agent_console_last_pass_timestamp_seconds": 1_800_000_000,
        **{f'agent_console_agents{{state="{state}"}}': 7 * (state == "working") for state in State},
        "agent_console_agents_needing_attention": 2,
        "agent_console_open_incidents": 3,
        "agent_console_open_reviews": 4,
        "agent_console_undelivered_notices": 5,
        "agent_console_crashes_total": 6,
        "agent_console_leader": 1,
    }
    assert second["agent_console_last_pass_timestamp_seconds"] == 0
    documented = re.findall(
        r"`(agent_console_\w+)`", (Path(__file__).parents[3] / "docs/config.md").read_text()
    )
    assert set(documented) == {name.partition("{")[0] for name in first}


def test_a_taken_port_is_explained():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(UserError, match=f"127.0.0.1:{port} .*in use"):
            serve_metrics(MetricsConfig(port=port), lambda: FIGURES)


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "prometheus_client", None)
    with pytest.raises(UserError, match=re.escape('reinstall from a clone as ".[metrics]"')):
        serve_metrics(MetricsConfig.model_construct(port=0), lambda: FIGURES)
