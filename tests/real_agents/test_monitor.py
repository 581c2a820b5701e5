"""The real programs under the real monitor, set up by the recipes in the docs."""

import json
import tomllib

import pytest
import tomlkit

from tests.coding_agents.driver import recipe
from tests.real_agents.rig import COMMANDS
from tests.support.waiting import wait_for

pytestmark = pytest.mark.timeout(900)
SUPERVISED = tomllib.loads(recipe("Under the monitor"))["agents"]
READ_ONLY = tomllib.loads(recipe("Reviewers and analysts"))


def ask(rig, *command):
    return json.loads(rig.console(*command, "--json").stdout)


def wait_until(rig, state):
    def found():
        return next((agent for agent in ask(rig, "status")["agents"] if agent["state"] == state), None)

    return wait_for(found, lambda: f"{state} in {ask(rig, 'status')} {ask(rig, 'events')}", timeout=90)


@pytest.fixture
def monitor(rig):
    def start(script, **agents):
        (rig.project / "agent-console.toml").write_text(tomlkit.dumps({"agents": agents}))
        started = rig.console("monitor", "--detach", script=script)
        assert started.returncode == 0, started.stderr

    yield start
    assert rig.console("monitor", "stop").returncode == 0


@pytest.mark.parametrize("hooks", [False, True])
def test_a_normal_run_is_counted_once(rig, program, monitor, hooks):
    if hooks:
        rig.console("connect", program)
    monitor("normal", worker={"command": COMMANDS[program]} if hooks else SUPERVISED[program])
    wait_until(rig, "stopped")
    wait_for(lambda: ask(rig, "show", "worker")["tokens"] >= 360, lambda: ask(rig, "show", "worker"))
    assert "→ Bash echo hello" in rig.console("logs", "worker").stdout
    shown = ask(rig, "show", "worker")
    assert (shown["tokens"], shown["cost"]) == (360, {"claude": 0.003, "codex": None}[program])


def test_a_supervised_loop_is_held(rig, program, monitor):
    monitor("loop", worker=SUPERVISED[program])
    assert wait_until(rig, "escalated")["reason"] == "cognitive_loop"
    pid = ask(rig, "show", "worker")["pid"]
    wait_for(lambda: "T (stopped)" in rig.run(["cat", f"/proc/{pid}/status"]).stdout, "the freeze")


def test_a_loop_seen_only_by_hooks_is_held(rig, program, monitor):
    rig.console("connect", program)
    monitor("loop")
    rig.run(COMMANDS[program], "loop")
    assert "agent-console is holding you" in rig.requests.read_text().splitlines()[-1]
    assert [review["reason"] for review in ask(rig, "reviews")] == ["cognitive_loop"]


def test_the_other_program_reviews_a_loop_and_its_conditions_arrive(rig, program, monitor):
    rig.console("connect", program)
    other = {"claude": "codex", "codex": "claude"}[program]
    keys = [f"{name}={key}" for name, key in rig.keys("write").items()]
    reviewer = {"review_command": ["env", *keys, *READ_ONLY["agents"][f"{other}-reviewer"]["review_command"]]}
    monitor("loop", worker={"command": COMMANDS[program], "restart": "always"}, auditor=reviewer)

    def was_told():
        requests = rig.requests.read_text().splitlines() if rig.requests.exists() else []
        return any(
            "resumed you" in line and "instruction: Create the file first" in line for line in requests
        )

    wait_for(was_told, lambda: f"the conditions, after {ask(rig, 'events')}", timeout=120)
    assert ("auditor", "resume") in [
        (review["reviewer_id"], review["verdict"]) for review in ask(rig, "reviews")
    ]


def test_a_401_is_diagnosed(rig, program, monitor):
    monitor("refused", worker=SUPERVISED[program])
    diagnosis = wait_until(rig, "suspended")["diagnosis"]
    assert diagnosis["category"] == "config"
    assert {"claude": "Invalid API key", "codex": "401 Unauthorized"}[program] in diagnosis["evidence"]
    assert '":' not in diagnosis["evidence"]


def test_the_read_only_recipes_answer_and_write_nothing(rig, program):
    command = READ_ONLY["agents"][f"{program}-reviewer"]["review_command"]
    assert READ_ONLY["analyst_command"] == READ_ONLY["agents"]["claude-reviewer"]["review_command"]
    done = rig.run(command, "write", stdin="Review this.")
    assert '"verdict": "resume"' in done.stdout
    assert "touch written.txt" in rig.requests.read_text()
    assert not (rig.project / "written.txt").exists()
