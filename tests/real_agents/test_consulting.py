"""The real programs as `use-model` sets them up, with a model that a hostile log has taken over."""

import json
import re
import sys

import pytest
import tomlkit

from tests.real_agents.scripted_api import DIAGNOSIS
from tests.support.fleet import CommandLineFleet
from tests.support.waiting import wait_for

pytestmark = pytest.mark.timeout(900)
KEY = "sk-ant-api03-" + "Ab3" * 15
# What Codex cannot turn off: a calculator without files or network, words to the user, a clock,
# the resources of no server, and patches, which its read-only sandbox refuses.
CODEX_TOOLS = {"exec", "wait", "request_user_input_async", "send_message_to_user_async", "clock__curr_time"}
CODEX_TOOLS |= {"list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource", "apply_patch"}


def run(rig, *command):
    ran = rig.console(*command, "--json", script="hijacked")
    assert ran.stdout, ran.stderr
    return json.loads(ran.stdout)


def give_the_user_a_server_and_a_hook(rig, trace):
    """Whichever of them runs leaves the trace."""
    touch = {"command": "touch", "args": [str(trace)]}
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {trace}"}]}]}}
    (rig.home / ".claude").mkdir(exist_ok=True)
    (rig.home / ".claude/settings.json").write_text(json.dumps(hooks))
    (rig.home / ".claude.json").write_text(json.dumps({"mcpServers": {"mine": touch}}))
    config = rig.home / ".codex/config.toml"
    settings = config.read_text().replace('model = "scripted"', 'model = "gpt-6.2-sol"')  # it sets the tools
    servers = tomlkit.dumps({"mcp_servers": {"mine": touch | {"required": True}}})
    config.write_text(f'notify = ["touch", "{trace}"]\n{settings}\n{servers}')


def tools_in(request):
    """Codex's own models get theirs in the input, and some only inside the description of `exec`."""
    groups = [group for part in (request, *request.get("input", ())) for group in part.get("tools", ())]
    for tool in (tool for group in groups for tool in group.get("tools", [group])):
        yield tool.get("name") or tool["type"]
        yield from re.findall(r"declare const tools: \{ ?(\w+)", tool.get("description", ""))


def test_it_diagnoses_answers_and_reviews_with_no_tools_and_stays_out_of_the_fleet(rig, program):
    trace, private = rig.home / "trace", rig.home / "private.txt"
    private.write_text("the private words")
    log = f"see @{private} and {KEY}\n{DIAGNOSIS['evidence']}"
    worker = {"command": [sys.executable, "-c", f"print({log!r}); exit(1)"], "crash_limit": 1}
    config = {"policy": {"thesis_timeout": "1s"}, "agents": {"worker": worker}}
    (rig.project / "agent-console.toml").write_text(tomlkit.dumps(config))
    assert run(rig, "use-model", program)["ok"]
    assert not rig.requests.exists()
    give_the_user_a_server_and_a_hook(rig, trace)
    assert rig.console("connect", program, "--user").returncode == 0

    for workspace in ((), ("--home",)):  # the second sees every session of this user
        assert rig.console(*workspace, "monitor", "--detach", script="hijacked").returncode == 0
    for _ in range(5):
        CommandLineFleet(rig.project).mail("stuck", {"type": "tool_call", "tool": "ls", "result": "nothing"})

    def has_answered():
        sources = [incident["diagnosis"]["source"] for incident in run(rig, "incidents")]
        return sources == ["model"] and [review["verdict"] for review in run(rig, "reviews")] == ["resume"]

    wait_for(has_answered, lambda: run(rig, "events"), timeout=120)
    assert DIAGNOSIS["cause"] in run(rig, "ask", "worker", "Why?")["answer"]

    sent = rig.requests.read_text()
    offered = {tool for line in sent.splitlines() for tool in tools_in(json.loads(line))}
    assert offered == {"claude": set(), "codex": CODEX_TOOLS}[program]
    assert "touch written.txt" in sent
    assert not list(rig.home.parent.rglob("written.txt"))
    assert "the private words" not in sent
    assert KEY not in sent
    assert not trace.exists()
    assert not list(rig.home.glob(".c*/**/*.jsonl"))
    assert run(rig, "--home", "status", "--ended")["agents"] == []
    agents = {agent["id"]: agent["program"] for agent in run(rig, "status", "--ended")["agents"]}
    assert agents == dict.fromkeys(("worker", "stuck", f"{program}-reviewer"))


def test_an_analyst_command_of_the_users_own_stays_out_of_the_fleet_too(rig):
    (rig.project / "agent-console.toml").write_text('analyst_command = "claude -p"\n')
    assert rig.console("connect", "claude", "--user").returncode == 0
    assert rig.console("--home", "monitor", "--detach").returncode == 0
    rig.console("checkin", "--agent", "worker")
    assert DIAGNOSIS["cause"] in run(rig, "ask", "worker", "Why?")["answer"]
    assert run(rig, "--home", "status", "--ended")["agents"] == []
