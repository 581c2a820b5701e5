"""The release runs a fleet, the installation is upgraded in place, and the new code takes over."""

import contextlib
import json
import os
import signal
import tomllib
from types import SimpleNamespace

import psutil
import pytest
from mcp import Client, StdioServerParameters

from tests.support.installed_workspace import NEEDS_ATTENTION, InstalledWorkspace
from tests.support.postgres import PostgresServer, require_postgres
from tests.support.waiting import wait_for
from tests.upgrade.installation import Installation
from tests.upgrade.records import assert_nothing_lost, read_records
from tests.upgrade.released_fleet import HOOK_FILES, LIVE, fire_hook, give_verdict, is_frozen, populate


@pytest.fixture(scope="module", params=["monitor-stopped", "monitor-running", "postgres-monitor-running"])
def upgrade(request, tmp_path_factory):
    """What was seen at each step of the upgrade, and the workspace with its new monitor running."""
    folder = tmp_path_factory.mktemp("upgrade")
    with contextlib.ExitStack() as stack:
        database = None
        if request.param.startswith("postgres"):
            require_postgres()
            database = stack.enter_context(PostgresServer()).new_database()
        installation = Installation(folder / "venv")
        workspace = stack.enter_context(InstalledWorkspace(folder, installation.program, database))
        populate(workspace)
        seen = SimpleNamespace(workspace=workspace, before=read_records(workspace))
        seen.left = seen.before
        if request.param == "monitor-stopped":
            workspace.run("monitor", "stop")
            seen.left = read_records(workspace)
        seen.pids = {agent["id"]: agent["pid"] for agent in seen.before["status"]["agents"]}
        seen.mcp_entries = mcp_entries(workspace)
        seen.documents = documents(workspace)

        installation.upgrade()
        seen.read_only = workspace.attempt([workspace.program, "--read-only", "status", "--json"])
        seen.backups_after_reading = migration_backups(workspace)
        seen.opened = read_records(workspace)
        if request.param != "monitor-stopped":
            workspace.run("monitor", "stop")

        workspace.write("die", "")
        wait_for(lambda: not psutil.pid_exists(seen.pids["dies-unwatched"]), "the crash")
        workspace.run("monitor", "--detach")
        workspace.wait_agent("dies-unwatched", "working", lambda agent: agent["crashes"] == 1)
        workspace.run("monitor", "reload")
        wait_for(lambda: has_recovered(workspace, "dies-unwatched"), "the restarted agent to stay up")
        seen.adopted = read_records(workspace)
        seen.adopted_documents = documents(workspace)
        seen.frozen = [name for name in LIVE if is_running(seen.pids[name]) and is_frozen(seen.pids[name])]
        seen.gone = [name for name in LIVE if not is_running(seen.pids[name])]
        yield seen


def migration_backups(workspace):
    return sorted(path.name for path in (workspace.root / ".agent-console").glob("*.backup"))


def mcp_entries(workspace):
    claude = json.loads((workspace.root / ".mcp.json").read_text())["mcpServers"]
    codex = tomllib.loads((workspace.root / ".codex/config.toml").read_text())["mcp_servers"]
    return {"claude": claude["agent-console"], "codex": codex["agent-console"]}


def has_recovered(workspace, name):
    return any(event["kind"] == "recovered" for event in workspace.json("events", "--agent", name))


def documents(workspace):
    paths = [path for name in ("tasks", "decisions") for path in (workspace.root / name).rglob("*.md")]
    return {str(path.relative_to(workspace.root)): path.read_text() for path in paths}


def is_running(pid):
    return psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE


def lasting_part(status):
    """Leave out the times that a running monitor moves on, and the warning that it is an old one."""
    moving = ("last_pass_at", "last_acted_at")
    monitors = [each | dict.fromkeys(moving) for each in status["monitors"]]
    warnings = [each for each in status["warnings"] if each["path"] != "monitor"]
    return status | {"monitors": monitors, "warnings": warnings}


def test_a_read_only_status_can_be_the_first_command(upgrade):
    assert upgrade.read_only.returncode == NEEDS_ATTENTION, upgrade.read_only.stderr
    status = json.loads(upgrade.read_only.stdout)
    assert_nothing_lost(lasting_part(upgrade.left["status"]), lasting_part(status))


def test_a_read_only_status_migrates_nothing(upgrade):
    assert upgrade.backups_after_reading == []


def test_every_record_opens_whole(upgrade):
    before, opened = (
        records | {"status": lasting_part(records["status"])} for records in (upgrade.left, upgrade.opened)
    )
    assert_nothing_lost(before, opened)


def test_no_agent_restarts(upgrade):
    assert upgrade.gone == []
    for name in LIVE:
        assert upgrade.adopted[f"show {name}"]["pid"] == upgrade.pids[name], name


def test_the_new_monitor_does_nothing_to_the_agents_that_it_adopts(upgrade):
    news = [event for event in upgrade.adopted["events"] if event["at"] > latest_event(upgrade.before)]
    assert {event["agent_id"] for event in news} - {None} == {"dies-unwatched"}, news


def latest_event(records):
    return max(event["at"] for event in records["events"])


def test_the_new_monitor_changes_no_record(upgrade):
    changing = ("status", "events", "show dies-unwatched")
    lasting = {query: answer for query, answer in upgrade.before.items() if query not in changing}
    notes = [note for note in upgrade.adopted["notes"] if note["agent_id"] != "dies-unwatched"]
    assert_nothing_lost(lasting, upgrade.adopted | {"notes": notes})


def test_tasks_and_reports_are_neither_rewritten_nor_repeated(upgrade):
    assert upgrade.adopted_documents == upgrade.documents


def test_the_config_counts_as_unchanged(upgrade):
    assert upgrade.adopted["status"]["warnings"] == []


def test_a_crash_that_no_monitor_saw_is_recorded_once(upgrade):
    agent = upgrade.adopted["show dies-unwatched"]
    (crash,) = agent["crash_history"]
    assert crash["status"] == "exit 7"
    assert "out of cheese" in crash["log_tail"]
    assert agent["pid"] != upgrade.pids["dies-unwatched"]


def test_the_death_of_an_adopted_agent_is_seen(upgrade):
    pid = upgrade.pids["killed-later"]
    assert "killed-later" not in upgrade.gone
    os.kill(pid, signal.SIGKILL)
    agent = upgrade.workspace.wait_agent("killed-later", where=lambda agent: agent["pid"] not in (pid, None))
    assert agent["crashes"] == 1


def test_an_adopted_agent_can_be_stopped(upgrade):
    upgrade.workspace.run("stop", "with-cwd")
    assert not is_running(upgrade.pids["with-cwd"])


def test_the_held_agent_stays_frozen_until_its_review_ends(upgrade):
    assert upgrade.frozen == ["held"]
    terms = ("--root-cause", "A flaky test", "--condition", "max_risk=0.5")
    give_verdict(upgrade.workspace, upgrade.before["show held"]["session_id"], *terms)
    agent = upgrade.workspace.wait_agent("held", "working", lambda agent: agent["pid"])
    wait_for(lambda: not is_frozen(agent["pid"]), "the thaw")
    assert agent["conditions"]["max_risk"] == 0.5


@pytest.mark.parametrize("name", ["suspended", "resume-failed"])
def test_a_suspended_agent_resumes_and_its_incident_closes(upgrade, name):
    workspace, before = upgrade.workspace, upgrade.before[f"show {name}"]
    assert before["state"] == "suspended"
    workspace.write(f"{name}.fixed", "")
    workspace.run("resume", name, "--reason", "set the key")
    incidents = {incident["id"]: incident for incident in workspace.json("incidents")}
    assert incidents[before["incident_id"]]["status"] == "closed"

    def statuses():
        return {task["status"] for task in workspace.json("tasks") if f" {name} " in task["title"]}

    wait_for(lambda: statuses() == {"done"}, lambda: f"its task to be done: {statuses()}")


def test_a_reporting_agent_is_still_heard(upgrade):
    upgrade.workspace.run("checkin", "--agent", "reporter", "--risk", "0.2")
    agent = upgrade.workspace.wait_agent("reporter", where=lambda agent: agent["risk"] == 0.2)
    assert agent["coherence"] == 0.9
    assert agent["tokens"] == 1200


@pytest.mark.parametrize("program", HOOK_FILES)
def test_the_released_hook_entries_still_report(upgrade, program):
    assert fire_hook(upgrade.workspace, program, "PreToolUse", "bbbbbb") is None
    agent = upgrade.workspace.wait_agent(f"{program}-fleet-bbbbbb", "working")
    assert "make check" in agent["tool_call"]


@pytest.mark.parametrize("program", HOOK_FILES)
def test_the_released_hook_entries_still_deny_a_held_agent(upgrade, program):
    answer = fire_hook(upgrade.workspace, program, "PreToolUse", "aaaaaa")
    assert answer["permissionDecision"] == "deny"
    assert upgrade.before[f"show {program}-fleet-aaaaaa"]["session_id"] in answer["permissionDecisionReason"]


@pytest.mark.parametrize("program", HOOK_FILES)
def test_connecting_again_leaves_one_hook_entry_that_works(upgrade, program):
    upgrade.workspace.run("connect", program)
    assert fire_hook(upgrade.workspace, program, "PreToolUse", "aaaaaa")["permissionDecision"] == "deny"


@pytest.mark.parametrize("program", HOOK_FILES)
async def test_the_released_mcp_entries_still_serve(upgrade, program):
    workspace, name = upgrade.workspace, f"{program}-fleet-aaaaaa"
    entry, env = upgrade.mcp_entries[program], workspace.env | {"AGENT_CONSOLE_AGENT": name}
    async with Client(StdioServerParameters(command=entry["command"], args=entry["args"], env=env)) as client:
        directive = (await client.call_tool("read_directive")).structured_content
    assert directive["action"] == "hold"
