import json
import sys

import pytest

from console.config.model import Channel
from console.notify.message import OutgoingNotice
from console.notify.registry import ChannelKind
from console.notify.send import Sender
from tests.support.feishu import LoopbackServer

pytest.importorskip("apprise")

MESSAGE = OutgoingNotice("@here 写手", ("<!channel> <@U1> !here&gt; [a](b)",), "incident")


def send(url, time_limit=30):
    return Sender(Channel(name="apprise", kind=ChannelKind.APPRISE, url=url), {}, time_limit=time_limit).send(
        MESSAGE
    )


@pytest.fixture
def server():
    with LoopbackServer() as server:
        server.url = server.url.replace("http://", "json://")
        yield server


def test_it_arrives_with_mentions_defused(server):
    assert send(server.url) is None
    body = json.loads(server.requests[0].body)
    assert (body["title"], body["type"]) == ("＠here 写手", "failure")
    assert body["message"] == "＜!channel＞ ＜＠U1＞ !here＆gt; [a] (b)"


def test_a_refusal_is_explained_without_the_url(server, capfd):
    server.answer(403, server.url.encode())
    failure = send(server.url)
    assert not failure.retry and "HTTP 403" in failure.cause
    assert capfd.readouterr() == ("", "")


def test_a_dripping_server_is_given_up(server):
    server.stall("headers")
    failure = send(server.url, time_limit=1)
    assert failure.retry and "within 2s" in failure.cause


def test_an_unknown_scheme_is_not_retried():
    failure = send("nosuchscheme://hidden")
    assert not failure.retry and "does not understand" in failure.cause and "hidden" not in failure.cause


def test_without_the_extra_it_says_what_to_install(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    assert 'reinstall from a clone as ".[apprise]"' in send(server.url).cause
