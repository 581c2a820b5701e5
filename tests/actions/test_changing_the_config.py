"""`add`, `scale`, `remove` and `monitor reload`, with real monitors."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.fleet import PROGRAM, CommandLineFleet
from tests.support.installed_workspace import InstalledWorkspace

QUICK = '[policy]\nstable_after = "0.3s"\n'
SLEEPER = '[agents.old]\ncommand = "sleep 600"\n'


@pytest.fixture(autouse=True)
def own_home(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.fixture
def running(fleet):
    fleet.configure(QUICK + SLEEPER)
    fleet.start_monitor()
    fleet.wait_pid("old")
    return fleet


def config_of(fleet):
    return (fleet.root / "agent-console.toml").read_text()


def test_the_readmes_steps_lead_from_nothing_to_a_running_agent(tmp_path):
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    steps = re.search(r"(?s)```sh\n(mkdir fleet.*?)agent-console +#", readme)[1]
    with InstalledWorkspace(tmp_path, Path(PROGRAM)) as workspace:
        workspace.env |= {"TMUX_PANE": "%1", "COLUMNS": "77", "REGION": "eu"}
        said = workspace.execute(["sh", "-ec", steps])
        workspace.root /= "fleet"
        agent = workspace.agents()["worker"]
        assert f"worker is running as pid {agent['pid']}" in said
        assert "working" in workspace.run("logs", "worker")
        monitor = psutil.Process(int(re.search(r"as pid (\d+)", workspace.log)[1])).environ()
        assert monitor["REGION"] == "eu"
        assert not {"TMUX_PANE", "COLUMNS"} & monitor.keys()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["a b", "--", "sleep", "1"], "Choose another name"),
        (["a", "--", "no-such-program"], "Install it"),
        (["a", "--", "sleep 1"], "Leave out the quotes"),
        (["a", "--", "K=v", "sleep"], "--env"),
        (["a", "sleep", "1"], "after --"),
        (["a", "--cwd", "/no/such", "--", "sleep"], "not a folder"),
        (["a", "--env", "hunter2", "--", "sleep"], "variable 1 is not"),
        (["a", "--env", "AGENT_CONSOLE_AGENT=b", "--", "sleep"], "set by the monitor"),
    ],
)
def test_a_refused_addition_leaves_an_empty_folder_empty(tmp_path, arguments, said):
    fleet = CommandLineFleet(tmp_path / "new")
    ran = fleet.run("add", *arguments)
    assert ran.code == 2
    assert said in ran.err
    assert list(fleet.root.iterdir()) == []


@pytest.mark.parametrize(
    "command", [("add", "a", "--", "sleep", "1"), ("scale", "old", 2), ("remove", "old")]
)
def test_agents_read_only_mode_and_a_broken_config_change_nothing(fleet, command):
    fleet.configure(SLEEPER)
    assert "agents may not" in fleet.run(*command, env={"AGENT_CONSOLE_AGENT": "old"}).err
    assert "read-only" in fleet.run("--read-only", *command).err
    assert config_of(fleet) == SLEEPER
    fleet.configure(SLEEPER + "oops\n")
    assert "line 3" in fleet.run(*command).err
    assert config_of(fleet) == SLEEPER + "oops\n"


def test_a_name_in_use_is_refused_with_the_next_step(fleet):
    fleet.configure(SLEEPER + "replicas = 1\n")
    fleet.checkin("outsider")
    for name, step in (("old", "scale old"), ("old-1", "replica of old"), ("outsider", "forget outsider")):
        ran = fleet.run("add", name, "--", "sleep", "1")
        assert ran.code == 1
        assert step in ran.err


def test_the_command_means_what_it_would_in_this_shell(running, monkeypatch, tmp_path):
    (tools := tmp_path / "tools").mkdir()
    (tools / "sleep").write_text('#!/bin/sh\necho "ours $PWD $V $*" > seen\nexec /bin/sleep 600\n')
    (tools / "sleep").chmod(0o755)
    (below := running.root / "below").mkdir()
    monkeypatch.chdir(below)
    path = {"PATH": f"{tools}:{os.environ['PATH']}"}
    variables = ["--env", "V=a${B}", "--env", "API_KEY=s3cr3t-value-9x"]
    ran = running.ok("add", "new", *variables, "--reason", "why", "--", "sleep", "--", "--json", env=path)
    assert (below / "seen").read_text() == f"ours {below} a${{B}} -- --json\n"
    assert 'cwd = "below"' in config_of(running)
    assert "API_KEY looks like a secret" in ran.out
    assert "env_file" in ran.out
    assert "s3cr3t" not in ran.out
    assert running.events("add")[0]["summary"].endswith("why")


def test_an_agent_that_dies_at_once_shows_its_cause_and_can_be_removed(fleet):
    ran = fleet.run("add", "bad", "--", sys.executable, "-c", "import no_such_module")
    assert ran.code == 1
    assert "no_such_module" in ran.err
    assert "agent-console remove bad" in fleet.run("forget", "bad").err
    fleet.ok("remove", "bad")
    assert fleet.agents() == {}
    assert "bad" not in config_of(fleet)


def test_add_points_to_an_unused_env_file_and_takes_one(fleet):
    fleet.write(".env", "WANTED=yes\n")
    script = ["sh", "-c", '[ "$WANTED" = yes ] || { echo no luck today; exit 1; }']
    ran = fleet.run("add", "without", "--", *script)
    assert "no luck today" in ran.err
    assert ".env is not loaded" in ran.err
    assert "absent.env" in fleet.run("add", "with", "--env-file", "absent.env", "--", *script).err
    ran = fleet.ok("add", "with", "--env-file", ".env", "--", *script)
    assert "exit 0" in ran.out
    assert 'env_file = ".env"' in config_of(fleet)


def test_additions_at_once_lose_nothing_and_start_one_monitor(fleet):
    fleet.configure(QUICK)
    adding = [
        fleet.spawn("add", name, "--json", "--", "sleep", "600", stdout=subprocess.PIPE) for name in "abc"
    ]
    for process in adding:
        assert json.loads(process.communicate()[0])["ok"]
    assert fleet.states() == dict.fromkeys("abc", "working")
    assert fleet.monitor_log().count("monitoring") == 1


def test_other_edits_never_take_effect_in_silence(running):
    pid = running.agent("old")["pid"]
    running.configure(edited := QUICK + SLEEPER.replace("600", "601"))
    for command in (("add", "new", "--", "sleep", "600"), ("scale", "old", 2)):
        ran = running.run(*command)
        assert ran.code == 1
        assert "restarts old" in ran.err
    assert config_of(running) == edited
    assert running.agent("old")["pid"] == pid

    running.configure(QUICK + SLEEPER + SLEEPER.replace("old", "other"))
    assert "started other" in running.ok("add", "new", "--", "sleep", "600").out

    running.configure(edited + SLEEPER.replace("old", "third"))
    account = running.ok("monitor", "reload").out.splitlines()[1:]
    assert [line.partition(" ")[0] for line in account] == ["Stops", "Restarts", "Starts"]
    assert account[1:] == ["Restarts old", "Starts third"]


def test_scaling_waits_for_each_start_and_stop_and_names_them(running):
    said = running.ok("scale", "old", 3).out
    assert "old becomes old-1: stopped old; started old-1, old-2, old-3" in said
    assert running.states() == dict.fromkeys(("old-1", "old-2", "old-3"), "working")
    first = running.agent("old-1")["pid"]
    assert "stopped old-2, old-3" in running.ok("scale", "old-2", 1).out
    assert [agent["pid"] for agent in running.agents().values()] == [first]
    assert "scale old N" in running.run("remove", "old-1").err
    assert running.run("scale", "old", 1001).code == 2
    assert running.run("scale", "odl", 1).code == 4
    running.ok("scale", "old", 0)
    assert not psutil.pid_exists(first)
    running.ok("remove", "old")
    assert config_of(running) == QUICK


def test_with_no_monitor_scaling_is_unverified_and_removing_is_done(fleet):
    fleet.configure(SLEEPER)
    assert fleet.run("scale", "old", 2).code == 5
    fleet.ok("remove", "old")
    assert fleet.agents() == {}


def test_a_bad_env_file_refuses_every_change_but_removing_its_agent(fleet):
    fleet.configure(written := SLEEPER + 'env_file = ".env"\n')
    fleet.write(".env", "A=1\nB='open\n")
    for command in (("add", "new", "--", "sleep", "600"), ("scale", "old", 2)):
        assert ".env, line 2" in fleet.run(*command).err
    assert config_of(fleet) == written
    fleet.ok("remove", "old")
