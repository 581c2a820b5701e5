"""What the real programs spend. A scripted call is 100 tokens in, 1,000 from the cache and 20 out."""

import json

import pytest
import tomlkit

from tests.real_agents.panes import Panes
from tests.real_agents.test_sessions import Commands
from tests.support.waiting import wait_for

pytestmark = pytest.mark.timeout(900)
CALL = 0.001
"""What Claude Code says that one call of its default model costs. No list has that model."""
STREAM = ["--output-format", "stream-json", "--verbose"]
PRICES = {"scripted": {"input": 4, "output": 20, "cache_read": 0.2}}


def claude(prompt, *flags):
    return ["claude", "-p", prompt, "--allowedTools", "Bash,Agent", *flags]


def ask(rig, *command):
    ran = rig.console(*command, "--json")
    assert ran.stdout, ran.stderr
    return json.loads(ran.stdout)


def calls_made(rig):
    return len(rig.requests.read_text().splitlines())


def calls_counted(rig):
    return sum(row["output_tokens"] for row in ask(rig, "usage")) / 20


def start_monitor(rig, **config):
    (rig.project / "agent-console.toml").write_text(tomlkit.dumps(config))
    started = rig.console("monitor", "--detach", script="chat")
    assert started.returncode == 0, started.stderr


def wait_for_the_hold(rig):
    """Asking the console would slow the monitor, on a small machine."""
    log = rig.project / ".agent-console/monitor.log"
    wait_for(lambda: "budget" in log.read_text(), log.read_text, timeout=120)
    return Commands(rig).wait_for(reason="budget")


@pytest.mark.parametrize(
    "command",
    [claude("work: 150"), claude("work: 150", *STREAM), ["codex", "exec", "--json", "work: 150"]],
    ids=["claude", "claude-stream", "codex"],
)
def test_a_long_headless_run_is_held_within_two_calls_of_its_budget(rig, command):
    start_monitor(rig, prices=PRICES, agents={"worker": {"command": command, "cost_budget": 50 * CALL}})
    held = wait_for_the_hold(rig)
    assert "of a budget of $0.05" in held["summary"]
    wait_for(lambda: "T (stopped)" in rig.run(["cat", f"/proc/{held['pid']}/status"]).stdout, "the freeze")
    assert 50 <= calls_made(rig) <= 52


def test_an_interactive_session_is_held_and_its_usage_outlives_it(rig):
    rig.console("connect", "claude")
    start_monitor(rig, policy={"cost_budget": 20 * CALL})
    pane = Panes(rig).start("claude", "--allowedTools", "Bash")
    pane.type("work: 30")
    name = wait_for_the_hold(rig)["id"]
    pane.wait_for("All done.")
    last_request = rig.requests.read_text().splitlines()[-1]
    assert "agent-console is holding you" in last_request
    tools_run = 30 - last_request.count("agent-console is holding you")
    assert 19 <= tools_run <= 22

    pane.type("/exit")
    wait_for(lambda: ask(rig, "show", name)["cost"], lambda: ask(rig, "show", name))
    assert ask(rig, "show", name)["cost"] == pytest.approx(calls_made(rig) * CALL)


def test_show_gives_the_usage_of_a_session_that_has_exited(rig, program):
    (rig.project / "agent-console.toml").write_text(tomlkit.dumps({"prices": PRICES}))
    commands, pane = Commands(rig), Panes(rig).start(program)
    pane.type("say: Hello there.")
    live = commands.wait_for(state="idle", last_message="Hello there.")
    pane.type("/exit" if program == "claude" else "/quit")
    wait_for(lambda: not commands.agents(), commands.agents)

    shown = ask(rig, "show", live["id"])
    calls = shown["tokens"] // 120
    assert 1 <= calls <= calls_made(rig)
    assert shown["usage"]["cache_read_tokens"] == calls * 1000
    assert shown["cost"] == pytest.approx(calls * CALL)
    assert shown["context_tokens"] == 1120
    assert f"{shown['tokens']} tokens, $0.00" in commands.run("show", live["id"]).stdout


def test_subagents_resumes_and_forks_that_nobody_watched_count_once(rig):
    (rig.project / "agent-console.toml").write_text("")
    first = json.loads(rig.run(claude("delegate: run: echo hi", *STREAM), "chat").stdout.splitlines()[0])
    rig.run(claude("say: two", "--resume", first["session_id"]), "chat")
    rig.run(claude("say: three", "--resume", first["session_id"], "--fork-session"), "chat")
    parent, fork = ask(rig, "usage")
    assert calls_counted(rig) == calls_made(rig)
    assert fork["cost"] == CALL
    assert parent["cost"] == pytest.approx((calls_made(rig) - 1) * CALL)
    assert not parent["estimated"]
    assert ask(rig, "show", fork["key"])["tokens"] == 120

    started = rig.run(["codex", "exec", "--json", "run: echo hi"], "chat").stdout.splitlines()[0]
    for verb in ("resume", "fork"):
        rig.run(["codex", "exec", verb, json.loads(started)["thread_id"], "say: more"], "chat")
    assert calls_counted(rig) == calls_made(rig)
