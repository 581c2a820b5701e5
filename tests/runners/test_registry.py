"""The declarative half of the runner seam."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from console.config.agents import read_agents
from console.ingest.roster import setup_of
from store.records.policy import Policy
from tests.support.waiting import wait_for

# The program, with one more line in its registry.
WITH_TOY = """
import sys
sys.path.append(sys.argv.pop(1))
from console.runners.registry import RUNNERS
RUNNERS["toy"] = "toy_runner:ToyType"
from console.commands.main import main
main()
"""
TOY = '[agents.a]\ncommand = "sleep 600"\ntoy = true\n'


@pytest.fixture
def with_toy(fleet):
    program = [sys.executable, "-c", WITH_TOY, Path(__file__).parent, "-C", fleet.root]

    def run(*arguments):
        ran = subprocess.run([*program, *arguments], capture_output=True, text=True)
        return ran.stdout + ran.stderr

    def start_monitor():
        fleet.monitors.append(subprocess.Popen([*program, "monitor"], stderr=subprocess.DEVNULL))
        wait_for(lambda: fleet.run("status", "--json").out, fleet.monitor_log)
        fleet.wait_pid("a")

    run.start_monitor = start_monitor
    return run


@pytest.mark.parametrize(
    ("table", "released"),
    [
        ('command = "python worker.py"', "cfdbdbc90737295d"),
        (
            'command = ["sh", "-c", "echo \'写\'"]\ncwd = "src"\nenv = { B = "${X}", A = "" }\nuser = "ops"',
            "bffde2f50220cd8f",
        ),
        ('command = "x"\nrole = "r"\nrestart = "always"\ncrash_limit = 9', "2436b267aab7e279"),
        ('container = "box"', "706d8007f8eebe9c"),
        (
            'container = " box "\nreview_command = "r"\ncwd = "/tmp"\nenv = { A = "1" }\nuser = "ops"',
            "012576adee9f7da8",
        ),
        ('review_command = "r"', None),
    ],
)
def test_the_launch_digest_is_the_released_one(table, released):
    agents = read_agents({"a": tomllib.loads(table)}, Path("/srv/fleet"), Policy())
    assert setup_of(agents["a"]).launch == released


def test_a_new_runner_is_configured_run_shown_and_never_asked_to_freeze(fleet, with_toy):
    fleet.configure(
        TOY + 'colour = "red"\ntoken_budget = 10\n[agents.b]\ncommand = "sleep 600"\ntoken_budget = 10'
    )
    assert "a: red toys are unsafe" in with_toy("doctor")
    with_toy.start_monitor()
    fleet.wait_pid("b")
    for name in "ab":
        fleet.mail(name, {"type": "progress", "tokens": 11, "message_id": "m1"})
    wait_for(lambda: all(agent["hold"] for agent in fleet.agents().values()), fleet.agents)
    assert "frozen" in with_toy("show", "b")
    shown = with_toy("show", "a")
    assert "a red toy" in shown
    assert "not enforced: told by directive only" in shown
    assert "frozen" not in shown
    with_toy("stop", "a")
    calls = fleet.root / ".agent-console/toy-calls"
    wait_for(lambda: "stop" in calls.read_text(), fleet.monitor_log)
    assert calls.read_text().splitlines() == ["ensure red", "stop red"]


def test_neither_a_switch_left_off_nor_a_default_restarts_an_agent(fleet, with_toy):
    fleet.configure(TOY + '[agents.b]\ncommand = "sleep 600"\n')
    with_toy.start_monitor()
    fleet.wait_pid("b")
    fleet.configure(
        TOY
        + 'colour = "blue"\n[agents.b]\ncommand = "sleep 600"\ntoy = false\n[agents.c]\ncommand = "sleep 600"'
    )
    with_toy("monitor", "reload")
    fleet.wait_pid("c")
    assert fleet.events("restart") == []
    fleet.configure(TOY + 'colour = "green"')
    with_toy("monitor", "reload")
    wait_for(lambda: fleet.events("restart"), fleet.monitor_log)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("toy = true", "agents.a.toy: needs a command"),
        ('command = "x"\ntoy = "yes"', "agents.a.toy: must be true or false"),
        ('command = "x"\ncolour = "red"', "agents.a.colour: is only for an agent that is run by `toy`"),
        ('container = "c"\ntoy = true', "agents.a.toy: is only for"),
        ('color = "red"', "the nearest valid one is colour"),
    ],
)
def test_a_new_runners_keys_are_checked(fleet, with_toy, keys, said):
    fleet.configure(f"[agents.a]\n{keys}")
    assert said in with_toy("status")


def test_a_stored_kind_that_this_version_lacks_is_explained_and_its_run_left_alone(fleet, with_toy):
    fleet.configure(TOY)
    with_toy.start_monitor()
    pid = fleet.wait_pid("a")
    assert "toy, which this version of agent-console does not know" in fleet.ok("show", "a").out
    fleet.monitors[0].kill()
    fleet.monitors[0].wait()
    fleet.configure('[agents.a]\ncommand = "sleep 600"')
    fleet.start_monitor()
    wait_for(lambda: "Upgrade agent-console" in fleet.ok("show", "a").out, fleet.monitor_log)
    assert pid in [process.pid for process in fleet.processes()]


def test_showing_an_agent_imports_no_runner_and_no_config_model(fleet):
    fleet.configure('[agents.a]\ncontainer = "box"')
    fleet.status()
    script = (
        "import sys; from console.commands.main import execute; execute(sys.argv[1:]); print(*sys.modules)"
    )
    shown = subprocess.check_output([sys.executable, "-c", script, "-C", fleet.root, "show", "a"], text=True)
    assert "container box" in shown
    assert not {"httpx", "console.config.values", "console.runners.docker.runner"} & set(shown.split())
