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


def warnings(ran):
    return [each["message"] for each in ran.json if each["level"] == "warning"]


def test_the_readmes_config_gets_no_warning(fleet):
    fleet.configure('[agents.worker-1]\ncommand = "python3 worker.py"')
    assert warnings(fleet.ok("doctor", "--json")) == []


def test_shell_syntax_is_warned_of_once_by_doctor_and_by_status(fleet):
    fleet.configure("[agents.w]\ncommand = 'echo --port=$PORT'\nreplicas = 3")
    spelling = 'command = ["sh", "-c", "exec echo --port=$PORT"]'
    [of_doctor] = warnings(fleet.ok("doctor", "--json"))
    assert of_doctor.endswith(spelling)
    [of_status] = fleet.status()["warnings"]
    assert of_status["message"].endswith(spelling)


@pytest.mark.parametrize(
    ("table", "content", "said"),
    [
        ("", "A=1", 'give the agent env_file = ".env"'),
        ("env_file = '.env'", "\nMORE=$PATH:/x", "line 2 has $PATH, which is passed as typed; write ${PATH}"),
        ("env_file = '.env'", "A=$(cat key)", "line 1 has $(...)"),
        ("env_file = '.env'", "A=“x”", "line 1 has curly quotes"),
    ],
)
def test_an_env_file_that_does_not_do_what_it_seems_to_is_pointed_out(fleet, table, content, said):
    fleet.configure(f"[agents.a]\ncommand = 'true'\n{table}")
    fleet.write(".env", content)
    assert said in warnings(fleet.ok("doctor", "--json"))[0]


@pytest.mark.parametrize(
    "folder", ["home/.nvm/versions/node/v22.1.0/bin", "home/.pyenv/shims", "home/.local/bin", ".venv/bin"]
)
def test_a_program_that_only_a_login_finds_gets_a_path_that_works(fleet, folder):
    for each in (folder, "home/.nvm/versions/node/v9.0.0/bin" if "nvm" in folder else folder):
        fleet.write(f"{each}/bot", "#!/usr/bin/env bot-runtime\n").chmod(0o755)
        fleet.write(f"{each}/bot-runtime", "#!/bin/sh\n").chmod(0o755)
    env, table = {"HOME": str(fleet.root / "home")}, "[agents.a]\ncommand = 'bot'\n"
    fleet.configure(f"[agents.a]\ncommand = '{fleet.root}/{folder}/bot'")
    assert f"{folder}/bot-runtime is not on" in problems(fleet.run("doctor", "--json", env=env))[0][1]
    fleet.configure(table)
    [(_, message)] = problems(fleet.run("doctor", "--json", env=env))
    assert f"{fleet.root}/{folder}/bot " in message
    fleet.configure(table + message.partition(" as in ")[2])
    fleet.ok("doctor", env=env)


@pytest.mark.parametrize("kind", ["9p", "virtiofs", "ext4"])
def test_sqlite_in_a_folder_that_a_virtual_machine_shares_is_a_warning(fleet, monkeypatch, kind):
    monkeypatch.setattr("store.db.sqlite._mounts", lambda: f"a / ext4 rw\nb {fleet.root} {kind} rw\n")
    findings = [each for each in fleet.ok("doctor", "--json").json if each["subject"] == "database"]
    warned = [each for each in findings if each["level"] == "warning" and kind in each["message"]]
    assert len(warned) == (0 if kind == "ext4" else 1)


def test_a_problem_of_an_agent_named_config_is_no_error_in_the_config(fleet):
    fleet.configure("[agents.config]\ncommand = 'no-such-program'")
    assert fleet.run("doctor").code == 1


def test_a_channel_is_judged_by_the_running_monitors_environment(fleet):
    with FeishuServer() as feishu:
        fleet.configure(feishu.config.replace(feishu.url, "${ONLY_THE_MONITORS}"))
        assert "ONLY_THE_MONITORS is not set" in problems(fleet.run("doctor", "--json"))[0][1]
        fleet.start_monitor(env={"ONLY_THE_MONITORS": feishu.url})
        assert "a test was delivered" in fleet.ok("doctor", "--notify").out
