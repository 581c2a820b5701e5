"""Through a real SOCKS server. 127.0.0.2 stands for a remote host, which a proxy is used for."""

import os
import shutil
import socket
import subprocess

import psutil
import pytest

from console.config.model import Channel
from console.notify.message import OutgoingNotice
from console.notify.proxies import proxy_for
from console.notify.send import Sender
from tests.support.feishu import LoopbackServer
from tests.support.waiting import wait_for


@pytest.fixture(autouse=True)
def no_proxy_variables(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def socks(tmp_path):
    """Its address, and its log."""
    if not shutil.which("microsocks"):
        pytest.skip("microsocks is not installed")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["microsocks", "-i", "127.0.0.1", "-p", str(port), "-u", "ada", "-P", "plum"]
    with (tmp_path / "log").open("w") as log, subprocess.Popen(command, stderr=log) as server:
        try:
            wait_for(lambda: psutil.Process(server.pid).net_connections())
            yield f"127.0.0.1:{port}", tmp_path / "log"
        finally:
            server.kill()


def send(url, kind="webhook"):
    return Sender(Channel(name="c", kind=kind, url=url), os.environ).send(OutgoingNotice("t", ("l",), "test"))


@pytest.mark.parametrize(
    ("kind", "scheme"), [("webhook", "socks5"), ("webhook", "socks"), ("apprise", "socks5")]
)
def test_a_notice_goes_through_a_socks_proxy(socks, monkeypatch, kind, scheme):
    address, log = socks
    monkeypatch.setenv("all_proxy", f"{scheme}://ada:plum@{address}")
    monkeypatch.setenv("no_proxy", "fd00::/8,10.0.0.0/8")
    with LoopbackServer(host="127.0.0.2") as server:
        assert send(server.url.replace("http", "json") if kind == "apprise" else server.url, kind) is None
    assert len(server.requests) == 1
    wait_for(lambda: f"127.0.0.2:{server.port}" in log.read_text(), log.read_text)


@pytest.mark.parametrize("proxy", ["socks5://ada:wrong-word@{}", "ftp://ada:wrong-word@{}"])
def test_a_proxy_that_cannot_be_used_is_named_as_the_cause(socks, monkeypatch, proxy):
    monkeypatch.setenv("all_proxy", proxy.format(socks[0]))
    with LoopbackServer(host="127.0.0.2") as server:
        cause = send(server.url).cause
    assert cause.startswith("the proxy")
    assert "wrong-word" not in cause


@pytest.mark.parametrize(
    ("host", "is_direct"),
    [
        ("fd00::7", True),
        ("10.1.2.3", True),
        ("a.corp.invalid", True),
        ("b.lan", True),
        ("chat.invalid", False),
    ],
)
def test_no_proxy_takes_ranges_and_names(monkeypatch, host, is_direct):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.invalid:3128")
    monkeypatch.setenv("NO_PROXY", "fd00::/8, 10.0.0.0/8,.corp.invalid,*.lan,[::2],")
    assert proxy_for("https", host, None) == (None if is_direct else "http://proxy.invalid:3128")
