"""The real programs against their mailboxes, with no monitor."""

import json

import pytest

from console.coding_agents.streams import readable
from store.mailbox.directive import make_mailbox
from store.records.reports import Checkin, Progress, ToolCall
from tests.coding_agents.driver import REVIEW, direct, mailboxes, reports, tokens_of
from tests.real_agents.rig import COMMANDS

pytestmark = pytest.mark.timeout(900)


@pytest.fixture(autouse=True)
def connected(rig, program):
    done = rig.console("connect", program)
    assert done.returncode == 0, done.stderr


def check_in_over_mcp(rig, program, **environment):
    """On a busy machine, a server may start more slowly than either program allows by default."""
    flags = ["-c", "mcp_servers.agent-console.startup_timeout_sec=90"] if program == "codex" else []
    rig.run([*COMMANDS[program], *flags], "mcp", MCP_TIMEOUT="90000", **environment)


def test_a_normal_run_reports_its_calls_and_tokens(rig, program):
    done = rig.run(COMMANDS[program])
    assert done.returncode == 0, done.stderr
    (folder,) = mailboxes(rig.project)
    progress = reports(folder, Progress)
    assert folder.name.startswith(f"{program}-project-")
    assert [call.summary for call in reports(folder, ToolCall)] == ["Bash echo hello", "Bash cat missing.txt"]
    assert (tokens_of(progress), progress[-1].finished) == (360, True)
    assert "> All done." in [shown for line in done.stdout.splitlines() for shown in readable(line)]


def test_its_mcp_tools_and_its_hooks_share_a_mailbox(rig, program):
    check_in_over_mcp(rig, program)
    (folder,) = mailboxes(rig.project)
    assert [(checkin.coherence, checkin.risk) for checkin in reports(folder, Checkin)] == [(0.9, 0.1)]


def test_a_hold_stops_its_commands_but_not_our_tools(rig, program):
    folder = make_mailbox(rig.project, "a")
    direct(folder, "hold", review=REVIEW)
    rig.run(COMMANDS[program], "write", AGENT_CONSOLE_AGENT="a")
    check_in_over_mcp(rig, program, AGENT_CONSOLE_AGENT="a")
    assert not (rig.project / "written.txt").exists()
    assert "You looped." in rig.requests.read_text()
    assert len(reports(folder, Checkin)) == 1
    direct(folder)
    rig.run(COMMANDS[program], "write", AGENT_CONSOLE_AGENT="a")
    assert (rig.project / "written.txt").exists()


@pytest.mark.parametrize("event", ["SessionStart", "PreToolUse", "PostToolUse"])
def test_conditions_reach_the_model_once(rig, program, event):
    settings = rig.project / {"claude": ".claude/settings.local.json", "codex": ".codex/hooks.json"}[program]
    settings.write_text(json.dumps({"hooks": {event: json.loads(settings.read_text())["hooks"][event]}}))
    direct(make_mailbox(rig.project, "a"), conditions={"instruction": "Ask the librarian"})
    rig.run(COMMANDS[program], AGENT_CONSOLE_AGENT="a")
    assert rig.requests.read_text().splitlines()[-1].count("Ask the librarian") == 1
