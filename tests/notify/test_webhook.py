import hashlib
import hmac
import json
import re
import shutil
import socket
import ssl
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import pytest

from console.config.model import Channel
from console.notify.message import OutgoingNotice
from console.notify.registry import ChannelKind
from console.notify.send import Sender
from tests.support.feishu import FeishuServer, LoopbackServer

DOCS = (Path(__file__).parents[2] / "docs/notices.md").read_text()
MESSAGE = OutgoingNotice("a is suspended", ("<!channel> @everyone",), "incident")


@pytest.fixture
def server():
    with LoopbackServer() as server:
        yield server


def send(url, message=MESSAGE, secret=None, kind=ChannelKind.WEBHOOK, time_limit=15):
    return Sender(
        Channel.model_construct(name="hook", kind=kind, url=url, secret=secret), {}, time_limit=time_limit
    ).send(message)


def is_hung_up(server):
    connections = psutil.Process().net_connections("tcp")
    return all(connection.raddr != ("127.0.0.1", server.port) for connection in connections)


def test_the_body_is_the_documented_one_and_is_signed(server):
    example = json.loads(re.search(r"(?s)```json\n(.*?)```", DOCS)[1])
    fields = {key: example[key] for key in ("title", "lines", "kind", "agent_ids", "incident_ids", "key")}
    assert send(server.url, OutgoingNotice(**fields), secret="signing-word") is None
    (request,) = server.requests
    body = json.loads(request.body)
    assert body == example | {"sent_at": body["sent_at"]}
    assert abs(datetime.now(UTC) - datetime.fromisoformat(body["sent_at"])) < timedelta(minutes=5)
    expected = hmac.new(b"signing-word", request.body, hashlib.sha256).hexdigest()
    assert request.headers["x-agent-console-signature"] == f"sha256={expected}"


def test_text_is_safe_to_relay_and_lines_are_literal(server):
    assert send(server.url) is None
    body = json.loads(server.requests[0].body)
    assert (body["text"], body["lines"]) == ("a is suspended\n＜!channel＞ ＠everyone", list(MESSAGE.lines))
    assert "x-agent-console-signature" not in server.requests[0].headers


@pytest.mark.parametrize(
    ("status", "retry"), [(307, False), (401, False), (408, True), (429, True), (503, True)]
)
def test_statuses(server, status, retry):
    server.answer(status, headers={"Location": server.url, "Retry-After": "7"})
    failure = send(server.url)
    assert (failure.retry, failure.retry_after) == (retry, 7 if retry else None)
    assert f"HTTP {status}" in failure.cause and len(server.requests) == 1


@pytest.mark.parametrize("drip", [None, "headers", "body"])
def test_a_stalling_server_is_given_up_and_nothing_lingers(drip):
    with FeishuServer() as feishu:
        assert send(feishu.url, secret=feishu.secret, kind=ChannelKind.FEISHU) is None
        feishu.stall(drip)
        failure = send(feishu.url, kind=ChannelKind.FEISHU, time_limit=0.5)
        assert failure.retry and "within 0.5s" in failure.cause
        assert is_hung_up(feishu)


def test_a_hung_name_lookup_holds_up_neither_the_deadline_nor_the_exit(server):
    program = (
        "import socket, sys, threading\n"
        "from console.notify.posting import post_json\n"
        "socket.getaddrinfo = lambda *_, **__: (print('looking up'), threading.Event().wait())\n"
        "print(post_json(sys.argv[1], b'{}', {}, 3, read_reply=False).cause)"
    )
    argv = [sys.executable, "-c", program, f"http://localhost:{server.port}/"]
    said = subprocess.run(argv, capture_output=True, text=True, timeout=60, check=True).stdout
    assert said.startswith("looking up\nno full answer within 3s")


def test_an_accepted_notice_does_not_wait_for_the_replys_body(server):
    server.stall("body")
    assert send(server.url) is None


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_dead_service_is_retried(host):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        failure = send(f"http://{host}:{unheard.getsockname()[1]}/hidden")
    assert failure.retry and "refused" in failure.cause and "hidden" not in failure.cause


@pytest.mark.parametrize(
    "url", ["hidden", "http:///hidden", "http://[hidden", "hidden://x", "http://:hidden"]
)
def test_a_bad_url_is_not_quoted_or_retried(url):
    failure = send(url)
    assert not failure.retry and "not a valid http" in failure.cause and "hidden" not in failure.cause


def test_loopback_bypasses_a_proxy(server, monkeypatch):
    with LoopbackServer() as proxy:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.port}")
        monkeypatch.setenv("no_proxy", "")
        assert send(server.url) is None
    assert len(server.requests) == 1
    assert proxy.requests == []


def test_a_feishu_bot_is_not_taken_for_a_webhook():
    with FeishuServer() as feishu:
        assert 'set kind = "feishu"' in send(feishu.url).cause


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_tls_is_verified_and_has_the_same_time_limit(tmp_path, monkeypatch):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test -days 2"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*make.split(), *names], cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    with LoopbackServer(tls) as server:
        assert "certificate is not trusted" in send(server.url).cause
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
        assert send(server.url) is None
        server.stall("headers")
        assert "within 0.5s" in send(server.url, time_limit=0.5).cause
        assert is_hung_up(server)
