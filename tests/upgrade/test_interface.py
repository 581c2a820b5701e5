"""The new program offers all that the release did. The lists come from the release and its manual."""

import json
import re
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest
import tomlkit
from mcp import Client, StdioServerParameters

from tests.support.installed_workspace import NEEDS_ATTENTION, InstalledWorkspace
from tests.upgrade.installation import CHECKOUT, RELEASED_SOURCE, Installation
from tests.upgrade.records import assert_nothing_lost
from tests.upgrade.released_fleet import LOOP, write_another_orchestrators_files

USAGE_ERROR = 2


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    old, new = (Installation(tmp_path_factory.mktemp(name) / "venv") for name in ("old", "new"))
    new.upgrade()
    return {"old": old.program, "new": new.program}


@pytest.fixture
def old(programs, tmp_path_factory):
    with InstalledWorkspace(tmp_path_factory.mktemp("old"), programs["old"]) as workspace:
        yield workspace


@pytest.fixture
def new(programs, tmp_path_factory):
    with InstalledWorkspace(tmp_path_factory.mktemp("new"), programs["new"]) as workspace:
        yield workspace


def manual_rows(page, heading):
    """The cells of each row of the first table under a heading of the released manual."""
    section = (RELEASED_SOURCE / "docs" / page).read_text().split(f"## {heading}\n")[1]
    table = re.search(r"(?m)^\|---.*\n((?:\|.*\n)+)", section)[1]
    return [row.strip("| ").split(" | ") for row in table.splitlines()]


# Commands and flags


def help_pages(workspace, command=()):
    """Map the command and each one below it to its help."""
    page = workspace.run(*command, "--help")
    pages = {command: page}
    for name, alias in re.findall(r"(?m)^    ([a-z][\w-]*)(?: \(([\w-]+)\))?(?:  |$)", page):
        for each in filter(None, (name, alias)):
            pages |= help_pages(workspace, (*command, each))
    return pages


def flags_and_choices(page):
    choices = {word for group in re.findall(r"\{([\w,-]+)\}", page) for word in group.split(",")}
    return choices | set(re.findall(r"(?m)(?:^  |, |\[)(--?[A-Za-z][\w-]*)", page))


def test_every_command_flag_and_choice_is_still_there(old, new):
    released = help_pages(old)
    assert ("review", "synthesis") in released
    assert ("resume-agent",) in released
    assert {"--detach", "reload"} <= flags_and_choices(released["monitor",])
    for command, page in released.items():
        gone = flags_and_choices(page) - flags_and_choices(new.run(*command, "--help"))
        assert not gone, f"{command} has lost {gone}"


# Config

# A value for each key whose default the manual does not spell out. A key that lacks one fails the test.
EXAMPLES = {
    "resume_command": "true {agent}",
    "analyst_command": ["cat"],
    "theme": "light",
    "token_budget": 1000,
    "cost_budget": 2.5,
    "command": "sleep 1",
    "container": "worker",
    "role": "implementer",
    "tags": ["python"],
    "cwd": ".",
    "env": {"A": "${HOME}"},
    "user": "nobody",
    "host": "elsewhere",
    "review_command": ["cat"],
    "policy": {"crash_limit": 4},
    "kind": "feishu",
    "url": "${UNSET_URL}",
    "secret": "${UNSET_SECRET}",
    "mention": ["all"],
    "name": "team",
    "pattern": "no (?P<thing>cheese)",
    "category": "task",
    "cause": "out of {thing}",
    "fixes": ["buy {thing}"],
    "port": 9464,
}


def documented_table(heading):
    table = {}
    for key_cell, default, _ in manual_rows("config.md", heading):
        key = key_cell.strip("`")
        table |= {key: EXAMPLES[key]} if key in EXAMPLES else tomllib.loads(f"{key} = {default.strip('`')}")
    return table


def binding_ids(source):
    return set(re.findall(r"(?m)^\|.*\| `([\w-]+)` \|$", (source / "docs/keys.md").read_text()))


def config_with_every_key():
    policy, process = documented_table("`[policy]`"), documented_table("`[agents.ID]`")
    container = {"container": process.pop("container")}
    return documented_table("Top level") | {
        "policy": policy,
        "agents": {"process": process, "container": container | policy},
        "notify": [documented_table("`[[notify]]`")],
        "diagnosis": [documented_table("`[[diagnosis]]`")],
        "metrics": documented_table("`[metrics]`"),
        "keys": {"resume": "R,ctrl+r", "restart": ["ctrl+t"]},
    }


def test_every_config_key_is_still_accepted(old, new):
    config = config_with_every_key()
    for workspace in (old, new):
        workspace.write("agent-console.toml", tomlkit.dumps(config))
        assert set(workspace.agents()) == {"process", "container"}
        assert workspace.json("diagnose", "-", stdin="no cheese")["cause"] == "out of cheese"
    new.write("agent-console.toml", tomlkit.dumps({"no_such_key": 1} | config))
    new.run("status", codes=(USAGE_ERROR,))


def test_the_config_that_the_release_wrote_still_loads(old, new):
    old.run("init")
    new.write("agent-console.toml", (old.root / "agent-console.toml").read_text())
    assert_nothing_lost(old.status()["warnings"], new.status()["warnings"])


def test_every_id_that_keys_can_remap_is_still_there():
    """The page is generated from the bindings, and a test of the console holds it to them."""
    assert "resume" in binding_ids(RELEASED_SOURCE)
    assert binding_ids(RELEASED_SOURCE) - binding_ids(CHECKOUT) == set()


# Exit codes and JSON

TERMS = "--root-cause Rereading --condition max_risk=0.5"
SESSION = (
    "init",
    "checkin --agent planner --coherence 0.35 --risk 0.65",
    "checkin --agent quality --risk 0.1 --reviewer --state idle --tag python",
    "monitor --once",
    "checkin --agent looping",
    "assign-reviewer REV-1 operator",
    f"review thesis REV-1 {TERMS}",
    "review antithesis REV-1 --reasoning Agreed --concern Again",
    f"review synthesis REV-1 --verdict resume {TERMS}",
    "review show REV-1",
    "reviews",
    "status",
    "show observed-2",
    "show planner",
    "show nobody",
    "logs observed-2",
    "tasks",
    "incidents",
    "incidents INC-1",
    "ack INC-1",
    "resume observed-2 --no-wait --reason Fixed",
    "resume-agent nobody",
    "close INC-1",
    "start planner",
    "stop planner",
    "restart planner",
    "forget quality",
    "reply TASK-009 Yes",
    "notes",
    "events",
    "diagnose crash.log --exit-code 1",
    "doctor",
    "connect claude --dry-run",
    "backup backup.db",
    "copy-to copy.db",
    "monitor reload",
    "monitor stop",
)


def play_session(workspace):
    """Map each command to its exit code and the paths of its JSON's keys."""
    write_another_orchestrators_files(workspace)
    workspace.write("tasks/needs_input/TASK-009.md", "---\nid: TASK-009\ntitle: Ship it?\n---\n")
    workspace.write("crash.log", "MemoryError\n")
    workspace.mail("looping", *LOOP, {"type": "nonsense"})
    answers = {}
    for command in SESSION:
        ran = workspace.attempt([workspace.program, *command.split(), "--json"])
        answers[command] = (ran.returncode, key_paths(json.loads(ran.stdout or "null")))
    return answers


def key_paths(value, path=()):
    if isinstance(value, dict):
        return {path}.union(*(key_paths(item, (*path, key)) for key, item in value.items()))
    if isinstance(value, list):
        return {path, (*path, "[]")}.union(*(key_paths(item, (*path, "[]")) for item in value))
    return {path}


def test_every_exit_code_and_json_key_is_still_there(old, new):
    with ThreadPoolExecutor(2) as pool:
        released, current = pool.map(play_session, (old, new))
    for command, (code, paths) in released.items():
        assert current[command][0] == code, command
        assert paths - current[command][1] == set(), command

    # The session must reach all that the release promised.
    for command, page in help_pages(old).items():
        if "--json" in flags_and_choices(page):
            assert any(tuple(line.split()[: len(command)]) == command for line in SESSION), command
    printed = {key for _, paths in released.values() for path in paths for key in path}
    for name, cell in manual_rows("commands.md", "JSON"):
        keys = set(re.findall(r"`(\w+)`", re.sub(r"\(.*?\)", "", cell)))
        assert keys - printed == set(), name
    assert {code for code, _ in released.values()} >= {0, 1, NEEDS_ATTENTION, 4}


def test_a_backup_of_the_release_can_be_restored(old, new):
    old.run("checkin", "--agent", "builder", "--coherence", "0.8", "--risk", "0.1")
    before = old.json("show", "builder")
    old.run("backup", new.root / "fleet.db")
    new.run("--db", "fleet.db", "copy-to", ".agent-console/console.db")
    assert_nothing_lost(before, new.json("show", "builder"))


# MCP


async def mcp_tools(workspace):
    server = StdioServerParameters(
        command=str(workspace.program), args=["mcp", "--agent", "a"], env=workspace.env, cwd=workspace.root
    )
    async with Client(server) as client:
        return {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}


async def test_every_mcp_tool_takes_what_it_took(old, new):
    released, current = await mcp_tools(old), await mcp_tools(new)
    assert set(released) == {row[0].strip("`") for row in manual_rows("agents.md", "MCP tools")}
    for name, schema in released.items():
        assert set(schema["properties"]) <= set(current[name]["properties"]), name
        assert set(current[name].get("required", ())) <= set(schema.get("required", ())), name
