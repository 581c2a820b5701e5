import logging
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from console.config.model import Channel
from console.notify.channels.feishu import RATE_LIMITS, feishu_body, sign
from console.notify.fitting import fit_lines
from console.notify.message import OutgoingNotice
from console.notify.pacing import Pacer
from console.notify.registry import ChannelKind
from console.notify.send import Sender
from tests.support.feishu import FeishuServer

RESUME = "agent-console resume 写手"
MESSAGE = OutgoingNotice("写手 is suspended", ("config: OPENAI_API_KEY is not set", RESUME), "incident")


@pytest.fixture
def feishu():
    with FeishuServer() as server:
        yield server


def sender(feishu, mention=(), **environ):
    channel = Channel(
        name="feishu", kind=ChannelKind.FEISHU, url="${URL}", secret="${SECRET}", mention=mention
    )
    return Sender(channel, {"URL": feishu.url, "SECRET": feishu.secret} | environ)


def test_signatures_match_known_values():
    assert sign(1599360473, "demo") == "l1N0gAcBjdwBvGm1xMjOF0XSyaLRpR7tuO5dHfhAYc8="
    assert sign(1661860880, "xxx") == "QnWVTSBe6FmQDE0bG6X0mURbI+DnvVyu1h+j5dHOjrU="


def test_a_signed_card_arrives(feishu):
    feishu.keyword = "agent-console"
    assert sender(feishu, SECRET=feishu.secret + "\n").send(MESSAGE) is None
    assert sender(feishu).send(OutgoingNotice("back", (), "recovery")) is None
    incident, recovery = feishu.messages
    assert incident.title == MESSAGE.title
    assert incident.colour == "red"
    assert recovery.colour == "green"
    assert "\n".join(MESSAGE.lines) in incident.text


def test_it_is_signed_when_sent_not_when_set_up(feishu, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(time, "time", lambda: 1_000_000_000.0)
        old = sender(feishu)
    assert old.send(MESSAGE) is None


def test_a_wrong_secret_inside_http_200_is_undelivered(feishu):
    failure = sender(feishu, SECRET="another").send(MESSAGE)
    assert failure.retry is False
    assert feishu.messages == []
    assert feishu.refusals == [19021]
    assert "check `secret` against the bot's, and this host's clock" in failure.cause


@pytest.mark.parametrize(
    ("code", "msg", "status", "retry", "said"),
    [
        (19001, "", 200, False, "copy its url again"),
        (19007, "", 200, False, "enable it"),
        (19022, "", 200, False, "allowed list"),
        (19024, "", 200, False, "add agent-console"),
        (9499, "Bad Request", 400, False, "could not read"),
        (9499, "too many request", 400, True, "throttling"),
        (11232, "", 200, True, "throttling"),
        (4242, "new\x1b[2J\nreason", 200, True, "It said: new reason"),
        (0, "success", 502, True, "HTTP 502"),
    ],
)
def test_refusals_are_explained(feishu, code, msg, status, retry, said):
    feishu.refuse(code, msg, status, times=1)
    failure = sender(feishu).send(MESSAGE)
    assert failure.retry is retry and said in failure.cause
    assert sender(feishu).send(MESSAGE) is None


@pytest.mark.parametrize(
    "body", [b"", b"<html>", b"[]", b'{"StatusCode": 0}', b'{"code": false}', b"\xff", b"[" * 10**6], ids=len
)
def test_a_200_without_code_0_is_undelivered(feishu, body):
    feishu.answer(200, body)
    assert "not Feishu's" in sender(feishu).send(MESSAGE).cause


def test_only_the_config_mentions_anyone(feishu):
    text = '<at user_id = "all">x</at> <at id=all></at> <\x00AT id=ou_9></at>'
    mentioning = sender(feishu, mention=("ou_1",))
    assert mentioning.send(OutgoingNotice(text, (text,), "incident")) is None
    assert mentioning.send(OutgoingNotice(text, (text,), "recovery")) is None
    assert [card.mentions for card in feishu.messages] == [("ou_1",), ()]


def test_a_huge_notice_keeps_its_start_and_its_resume_command(feishu):
    lines = ("first \udcff", *["错误<" * 900] * 50, RESUME)
    assert sender(feishu).send(OutgoingNotice("题" * 9000, lines, "incident")) is None
    assert "first" in feishu.messages[0].text and RESUME in feishu.messages[0].text


@given(
    st.lists(st.tuples(st.sampled_from('a<"\n错😀'), st.integers(0, 1500), st.integers(1, 500)), max_size=4)
)
def test_no_card_exceeds_the_byte_limit(runs):
    lines = [line for char, length, count in runs for line in [char * length] * count]
    message = OutgoingNotice("😀" * 150, fit_lines(OutgoingNotice("", tuple(lines), "incident")), "incident")
    assert len(feishu_body(message, "secret", ["u" * 64] * 50, 2e9)) <= 20_000


def test_a_burst_is_paced(feishu):
    paced = sender(feishu)
    assert [paced.send(MESSAGE) for _ in range(7)] == [None] * 7
    assert len(feishu.messages) == 7
    assert feishu.refusals == []


def test_pacing_keeps_both_limits_and_wastes_no_time():
    pacer, now, sent = Pacer(RATE_LIMITS), 0.0, []
    for _ in range(201):
        now += pacer.wait_at(now)
        pacer.record(now)
        sent.append(now)
    assert [sent[index] for index in (4, 5, 99, 100, 199, 200)] == [0, 1, 19, 60, 79, 120]


def test_a_long_wait_is_handed_back_to_the_outbox(feishu, monkeypatch):
    monkeypatch.setattr("console.notify.channels.feishu.RATE_LIMITS", ((1, 60.0),))
    paced = sender(feishu)
    assert paced.send(MESSAGE) is None
    failure = paced.send(MESSAGE)
    assert failure.retry and 1 < failure.retry_after <= 60 and len(feishu.requests) == 1


def test_url_and_secret_reach_no_log_cause_or_card(feishu, caplog):
    caplog.set_level(logging.DEBUG)
    token = feishu.url.rpartition("/")[2]
    echo = f"{feishu.url} {token} {feishu.secret}"
    feishu.refuse(4242, echo, times=1)
    failure = sender(feishu).send(MESSAGE)
    assert sender(feishu).send(OutgoingNotice(echo, (echo,), "incident")) is None
    seen = caplog.text + failure.cause + feishu.messages[0].text
    assert token not in seen and feishu.secret not in seen


def test_an_unset_or_empty_variable_sends_nothing(feishu):
    unset = Sender(Channel(name="feishu", kind=ChannelKind.FEISHU, url="${FEISHU_WEBHOOK}"), {}).send(MESSAGE)
    empty = sender(feishu, SECRET="").send(MESSAGE)
    assert unset.cause.startswith("FEISHU_WEBHOOK is not set") and "`secret` is empty" in empty.cause
    assert not (unset.retry or empty.retry or feishu.requests)


@pytest.mark.parametrize("code", [11246, 9499])
def test_a_card_whose_mentions_are_refused_goes_again_without_them(feishu, code):
    feishu.refuse(code, "invalid user resource", times=1)
    assert sender(feishu, mention=("ou_gone",)).send(MESSAGE) is None
    (card,) = feishu.messages
    assert card.mentions == ()
    assert "check `mention`" in card.text


def test_throttling_does_not_cost_a_card_its_mentions(feishu):
    feishu.refuse(11232, times=1)
    assert sender(feishu, mention=("ou_here",)).send(MESSAGE).retry
    assert len(feishu.requests) == 1
