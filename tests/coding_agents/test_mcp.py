import asyncio
import json

from mcp import Client, StdioServerParameters

from console.coding_agents.mcp_server import build_server
from store.mailbox.directive import make_mailbox
from store.records.reports import Checkin, Move
from tests.coding_agents.driver import CONSOLE, REVIEW, console, direct, mailboxes, reports
from tests.support.waiting import wait_for

THESIS = {"session_id": "REV-1", "phase": "thesis", "root_cause": "No file", "conditions": {"max_risk": 0.5}}


async def test_an_agent_takes_part_in_its_review_over_stdio(tmp_path):
    folder = make_mailbox(tmp_path, "a")
    direct(folder, "hold", review=REVIEW)
    arguments = [*CONSOLE[1:], "-C", str(tmp_path), "mcp"]
    server = StdioServerParameters(command=CONSOLE[0], args=arguments, env={"AGENT_CONSOLE_AGENT": "a"})
    async with Client(server) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        assert tools == ["check_in", "read_directive", "list_reviews", "make_move"]
        directive = (await client.call_tool("check_in", {"risk": 0, "coherence": 0.5})).structured_content
        assert (directive["agent_id"], directive["action"]) == ("a", "hold")
        assert (await client.call_tool("read_directive")).structured_content == directive
        assert (await client.call_tool("list_reviews")).structured_content == {"reviews": [REVIEW]}
        moving = asyncio.create_task(client.call_tool("make_move", THESIS))
        (move,) = await asyncio.to_thread(wait_for, lambda: reports(folder, Move))
        fate = {"session_id": "REV-1", "phase": "thesis", "accepted": False, "cause": "out of turn"}
        direct(folder, "hold", last_move=fate)
        assert (await moving).structured_content == fate
    assert move.argument.conditions.max_risk == 0.5
    assert reports(folder, Checkin)[0].risk == 0


async def test_a_fault_is_told_to_the_caller_and_not_written(tmp_path):
    async with Client(build_server(tmp_path, "a", None)) as client:
        wrong = await client.call_tool("make_move", {**THESIS, "conditions": {"speed": 1}})
        assert wrong.is_error is True
        assert "unknown condition" in wrong.content[0].text
        for risk in (1.5, True):
            assert (await client.call_tool("check_in", {"risk": risk})).is_error
    assert reports(mailboxes(tmp_path)[0]) == []


async def test_without_an_id_it_serves_the_session_that_the_hook_saw(tmp_path, monkeypatch):
    monkeypatch.delenv("CLAUDE_CODE_SESSION_ID", raising=False)
    event = {"hook_event_name": "PreToolUse", "session_id": "after1", "tool_use_id": "toolu_1"}
    event["tool_name"] = "mcp__agent-console__read_directive"
    console(tmp_path, "hook", "--name", "shop", stdin=json.dumps(event))
    async with Client(build_server(tmp_path, None, "shop")) as client:

        async def caller(meta):
            return (await client.call_tool("read_directive", meta=meta)).structured_content["agent_id"]

        assert "no agent is named" in (await client.call_tool("read_directive")).content[0].text
        monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "before")
        assert await caller({"claudecode/toolUseId": "toolu_0"}) == "shop-before"
        assert await caller({"claudecode/toolUseId": "toolu_1"}) == "shop-after1"
        assert await caller({"sessionId": "thread"}) == "shop-thread"
