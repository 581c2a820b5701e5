"""Env files, replicas and edited settings, under a real monitor."""

import json

import pytest

from console.config.load import load_config
from console.diagnosis.diagnose import diagnose
from console.monitor.advice import with_own_fixes
from store.records.diagnosis import Diagnosis
from store.records.vocabulary import Category
from tests.support.waiting import wait_for

POLICY = "[policy]\nstable_after = '0.2s'\ncrash_limit = 1\n"
REJECTED = "anthropic.AuthenticationError: Error code: 401 - invalid x-api-key"
NEEDS_KEY = f"""#!/bin/sh
echo "$ANTHROPIC_API_KEY $MODE" > seen
[ "$ANTHROPIC_API_KEY" = fresh-0123 ] && exec sleep 600
echo "using $OTHER"; echo "{REJECTED}"; exit 1
"""


def seen(fleet, text):
    path = fleet.root / "seen"
    wait_for(lambda: path.exists() and path.read_text().strip() == text, f"the agent to see {text}")


def test_an_expired_key_is_cured_in_its_file_and_no_edit_stops_the_agent_for_nothing(fleet):
    fleet.write("bot", NEEDS_KEY).chmod(0o755)
    fleet.write(".env", "OTHER=plum-7731\nANTHROPIC_API_KEY=stale-0123\n")
    fleet.write("more.env", "OPENAI_API_KEY=unrelated-0123\n")
    table = POLICY + "[agents.a]\ncommand = './bot'\nenv_file = ['.env', 'more.env']\n"
    fleet.configure(table)
    fleet.start_monitor()
    agent = fleet.wait_state("a", "suspended")
    fix = agent["diagnosis"]["fixes"][0]
    assert fix == f"replace the key in {fleet.root}/.env (ANTHROPIC_API_KEY, line 2)"
    crashes = json.dumps(fleet.list("show", "a"))
    assert "using ***" in crashes
    assert "plum-7731" not in crashes

    fleet.write(".env", "ANTHROPIC_API_KEY=fresh-0123\n")
    fleet.ok("resume", "a")
    pid = fleet.wait_pid("a")

    fleet.write(".env", '\nANTHROPIC_API_KEY="hidden\n')
    for command in (["restart", "a"], ["monitor", "reload"], ["doctor"]):
        ran = fleet.run(*command)
        assert ran.code != 0
        assert f"{fleet.root}/.env, line 2" in ran.out + ran.err
        assert "hidden" not in ran.out + ran.err
    fleet.write(".env", "ANTHROPIC_API_KEY=fresh-0123\n")
    (fleet.root / "bot").chmod(0o644)
    assert "a keeps running" in fleet.run("restart", "a").err
    (fleet.root / "bot").chmod(0o755)
    fleet.configure(table + "env.MODE = new")
    assert "a keeps running" in fleet.run("restart", "a").err
    fleet.configure(table + "env.MODE = 'new'")
    assert "monitor reload" in fleet.run("restart", "a").err
    assert fleet.agent("a")["pid"] == pid

    fleet.ok("monitor", "reload")
    seen(fleet, "fresh-0123 new")


def test_scaling_restarts_no_replica_and_the_tables_name_means_them_all(fleet):
    table = POLICY + "[agents.w]\ncommand = 'sleep 600'\nreplicas = "
    fleet.configure(table + "1")
    fleet.start_monitor()
    first = fleet.wait_pid("w-1")
    fleet.configure(table + "3")
    fleet.ok("monitor", "reload")
    fleet.wait_pid("w-3")
    fleet.configure(table + "2")
    fleet.ok("monitor", "reload")
    wait_for(lambda: fleet.agent("w-3") is None, "w-3 to leave")
    assert fleet.agent("w-1")["pid"] == first
    assert sorted(each["target"] for each in fleet.list("stop", "w")) == ["w-1", "w-2"]


def test_a_resume_command_gets_the_env_file(fleet):
    command = json.dumps(["sh", "-c", "echo $FROM_FILE $AGENT_CONSOLE_AGENT > seen"])
    fleet.write(".env", "FROM_FILE=here")
    fleet.configure(f"[agents.a]\nresume_command = {command}\nenv_file = '.env'")
    fleet.crash_history("a", [], suspended=True)
    fleet.ok("resume", "a", "--no-wait")
    seen(fleet, "here")


@pytest.mark.parametrize(
    ("table", "log", "said"),
    [
        ("", REJECTED, "replace the key in the monitor's own environment (ANTHROPIC_API_KEY)"),
        ("", REJECTED, "agent-console monitor stop && agent-console monitor --detach"),
        ("", REJECTED, 'give the agent env_file = ".env"'),
        ("env.ANTHROPIC_API_KEY = 'k'", REJECTED, "`env` in agent-console.toml (ANTHROPIC_API_KEY; then"),
        ("env_file = '.env'\nenv.ANTHROPIC_API_KEY = '${MINE}'", REJECTED, "/.env (MINE, line 1)"),
        ("env_file = '.env'", "KeyError: 'SLACK_TOKEN'", "set SLACK_TOKEN in ROOT/.env"),
        ("env.A = '$PORT'", "ValueError: bad port", "write ${PORT}"),
        ("", "ModuleNotFoundError: No module named 'openai'", 'PATH = "ROOT/.venv/bin:${PATH}"'),
    ],
)
def test_a_fix_names_the_agents_own_places(fleet, monkeypatch, table, log, said):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "of-the-monitor")
    fleet.write(".env", "MINE=1")
    fleet.write(".venv/bin/python", "")
    fleet.configure(f"[agents.a]\ncommand = 'python3 bot.py'\n{table}")
    fixes = with_own_fixes(diagnose(log), load_config(fleet.root), "a", fleet.root, log).fixes
    assert said.replace("ROOT", str(fleet.root)) in "\n".join(fixes)


def test_nobody_is_told_to_install_cd(fleet):
    fleet.configure("[agents.a]\ncommand = 'cd bot; ./run'")
    missing = Diagnosis(Category.CONFIG, "program cd not found", None, ("install cd",))
    fixes = with_own_fixes(missing, load_config(fleet.root), "a", fleet.root, "").fixes
    assert fixes[0].endswith('write command = ["sh", "-c", "cd bot; ./run"]')
    assert "install cd" not in fixes


def test_a_key_that_only_wording_gives_away_is_placed_too(tmp_path):
    (tmp_path / ".env").write_text("PORT=80\nBOT_TOKEN=stale-0123\n")
    (tmp_path / "agent-console.toml").write_text("[agents.a]\ncommand = 'bot'\nenv_file = '.env'")
    log = "aiogram.exceptions.TelegramUnauthorizedError: Telegram server says - Unauthorized"
    found = with_own_fixes(diagnose(log), load_config(tmp_path), "a", tmp_path, log)
    assert f"{tmp_path}/.env (BOT_TOKEN, line 2)" in found.fixes[0]


def test_an_agents_own_key_is_named_before_the_providers_that_it_inherits(tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "of-the-operator")
    (tmp_path / ".env").write_text("OPENAI_API_KEY=other-0123\nAPI_KEY=stale-0123\n")
    (tmp_path / "agent-console.toml").write_text("[agents.a]\ncommand = 'bot'\nenv_file = '.env'")
    found = with_own_fixes(diagnose(REJECTED), load_config(tmp_path), "a", tmp_path, REJECTED)
    assert f"{tmp_path}/.env (API_KEY, line 2) or the monitor's own environment" in found.fixes[0]


def test_an_unknown_cause_points_to_an_unused_env_file(tmp_path):
    (tmp_path / ".env").write_text("PORT=80\n")
    (tmp_path / "agent-console.toml").write_text("[agents.a]\ncommand = 'bot'")
    found = with_own_fixes(Diagnosis(Category.UNKNOWN, "?"), load_config(tmp_path), "a", tmp_path, "")
    assert 'env_file = ".env"' in found.fixes[-1]
