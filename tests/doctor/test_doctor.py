import os
import pwd

import pytest

from tests.support.feishu import FeishuServer


def problems(ran):
    return [(each["subject"], each["message"]) for each in ran.json if each["level"] == "problem"]


def test_a_fresh_config_is_sound_and_doctor_creates_nothing(fleet):
    fleet.ok("init")
    assert problems(fleet.ok("doctor", "--json")) == []
    assert fleet.run("init").code == 1
    assert not (fleet.root / ".agent-console").exists()


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ("command = 'no-such-program'", "no-such-program is missing"),
        ("command = 'true'\ncwd = 'nowhere'", "is not a folder"),
        ("command = 'true'\nenv = {KEY = '${NOT_SET_ANYWHERE}'}", "NOT_SET_ANYWHERE is not set"),
        ("command = 'true'\nuser = 'no-such-user'", "no Unix user no-such-user"),
        (f"command = 'true'\nuser = '{pwd.getpwuid(os.getuid()).pw_name}'", "and so change the config"),
    ],
)
def test_doctor_finds_what_would_go_wrong(fleet, entry, said):
    fleet.configure(f"[agents.a]\n{entry}")
    ran = fleet.run("doctor", "--json")
    assert ran.code == 1
    assert said in problems(ran)[0][1]


def test_an_agents_user_must_not_be_able_to_replace_the_config(fleet):
    fleet.configure("[agents.a]\ncommand = 'true'\nuser = 'nobody'")
    assert not any("the config" in message for _, message in problems(fleet.run("doctor", "--json")))
    fleet.root.chmod(0o777)
    assert any("change the config" in message for _, message in problems(fleet.run("doctor", "--json")))


def test_agents_under_our_own_user_are_called_trusted(fleet):
    fleet.configure("[agents.a]\ncommand = 'true'")
    assert "trusted, not contained" in fleet.ok("doctor").out


def test_a_restart_policy_that_would_fight_ours_is_reported(fleet, any_engine):
    fleet.configure("[agents.a]\ncontainer = 'box'")
    any_engine.create("box", restart_policy="always")
    ran = fleet.run("doctor", "--json", env={"DOCKER_HOST": any_engine.host})
    assert "docker update --restart=no box" in problems(ran)[0][1]


def test_a_test_notice_is_sent_only_on_request_and_a_refusal_is_a_problem(fleet):
    with FeishuServer() as feishu:
        fleet.configure(feishu.config)
        fleet.ok("doctor")
        assert feishu.messages == []
        fleet.ok("doctor", "--notify")
        assert "a test notice" in feishu.messages[0].title
        feishu.refuse(19021)
        ran = fleet.run("doctor", "--notify")
        assert (ran.code, "19021" in ran.out, feishu.url in ran.out) == (1, True, False)
