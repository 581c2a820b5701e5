"""What holds for every kind of channel."""

import json
from contextlib import contextmanager

import pytest

from console.config.model import Channel
from console.notify.message import OutgoingNotice
from console.notify.registry import ChannelKind
from console.notify.send import Sender
from tests.support.feishu import FeishuServer, LoopbackServer

SHORT = "Then run: agent-console resume --same-cause INC-1"


@contextmanager
def feishu():
    with FeishuServer(secret=None) as server:
        yield server, server.url, lambda: server.messages[-1].text


@contextmanager
def webhook():
    with LoopbackServer() as server:
        yield server, server.url, lambda: json.loads(server.requests[-1].body)["text"]


@contextmanager
def apprise():
    pytest.importorskip("apprise")
    with LoopbackServer() as server:
        url = server.url.replace("http://", "json://")
        yield server, url, lambda: "{title}\n{message}".format(**json.loads(server.requests[-1].body))


SERVICES = {"feishu": feishu, "webhook": webhook, "apprise": apprise}


@pytest.fixture(params=list(ChannelKind))
def service(request):
    """Its server, a sender to it, and a function that gives the last text as a reader would see it."""
    with SERVICES[request.param]() as (server, url, last_text):
        yield server, Sender(Channel(name="c", kind=request.param, url=url), {}), last_text


def test_a_notice_arrives_clean_masked_and_without_mentions(service):
    server, sender, last_text = service
    token = server.url.rpartition("/")[2]
    lines = ("<at id=all></at> <!channel>", f"a\u202e\x1b[31mb\ud800 {token}")
    assert sender.send(OutgoingNotice("写手 suspended", lines, "incident")) is None
    assert "写手 suspended" in last_text()
    assert "ab ***" in last_text()
    assert "<" not in last_text()


def test_a_huge_notice_keeps_its_start_and_a_whole_command(service):
    _, sender, last_text = service
    lines = ("Cause: no key", *["错" * 900] * 50, "Then run: agent-console resume" + " worker-100" * 500)
    assert sender.send(OutgoingNotice("500 agents", lines, "incident", short_ending=SHORT)) is None
    assert "Cause: no key" in last_text()
    assert SHORT in last_text()
    assert len(last_text().encode()) < 15_000


@pytest.mark.parametrize(("status", "is_retried"), [(503, True), (403, False)])
def test_a_failure_is_retried_only_if_that_can_help_and_hides_the_url(service, status, is_retried):
    server, sender, _ = service
    server.answer(status, server.url.encode())
    failure = sender.send(OutgoingNotice("title", ("line",), "incident"))
    assert failure.retry is is_retried
    assert str(status) in failure.cause
    assert "127.0.0.1" not in failure.cause
