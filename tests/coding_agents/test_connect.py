import argparse
import json
import subprocess
import tomllib

import pytest

from console.coding_agents.registry import PROGRAMS, connector_of
from console.coding_agents.settings import EntryCommands
from console.commands import connect as command
from store.errors import UserError
from tests.coding_agents.driver import mailboxes, recorded

THEIR_HOOKS = {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "./check"}]}]}
THEIRS = {
    ".claude/settings.local.json": json.dumps(
        {"permissions": {"allow": ["Read"], "deny": []}, "hooks": THEIR_HOOKS, "名": "值"},
        indent=4,
        ensure_ascii=False,
    ),
    ".mcp.json": json.dumps({"mcpServers": {"db": {"env": {"API_KEY": "hunter2hunter2"}}}}, indent="\t"),
    ".codex/hooks.json": json.dumps({"hooks": THEIR_HOOKS}, indent=2),
    ".codex/config.toml": 'model = "x"  # why\n\n[mcp_servers.db]\ncommand = "db"\n\n[tui]\nvim = true',
}
every_program = pytest.mark.parametrize("program", PROGRAMS)


def connect(root, *arguments):
    parser = argparse.ArgumentParser()
    command.configure(parser)
    assert command.run(root, parser.parse_args(arguments)) == 0


def write(root, texts):
    for name, text in texts.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text + "\n")


def files(root):
    return {str(path.relative_to(root)): path.read_text() for path in root.rglob("*") if path.is_file()}


@every_program
def test_connecting_twice_and_removing_gives_back_the_same_files(tmp_path, capsys, program):
    write(tmp_path, THEIRS)
    before = files(tmp_path)
    connect(tmp_path, program, "--dry-run")
    assert files(tmp_path) == before
    connect(tmp_path, program)
    connected, shown = files(tmp_path), capsys.readouterr().out
    assert {name for name in before if connected[name] != before[name]} == set(
        connector_of(program).project_editors
    )
    assert "hook --name" in shown
    assert "hunter2" not in shown
    connect(tmp_path, program, "--json")
    assert files(tmp_path) == connected
    assert json.loads(capsys.readouterr().out)["changes"] == []
    connect(tmp_path, program, "--remove")
    assert files(tmp_path) == before


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_settings_in_any_encoding_keep_their_characters(tmp_path, encoding):
    path = tmp_path / ".claude/settings.local.json"
    path.parent.mkdir()
    path.write_text('{"env": {"ROLE": "小说写作的代理"}}', encoding=encoding)
    connect(tmp_path, "claude")
    assert json.loads(path.read_text(encoding="utf-8"))["env"] == {"ROLE": "小说写作的代理"}


@every_program
def test_removing_leaves_a_fresh_project_empty(tmp_path, program):
    connect(tmp_path, program)
    connect(tmp_path, program, "--remove")
    assert list(tmp_path.iterdir()) == []


@every_program
def test_the_written_hook_runs_from_a_project_that_shadows_our_package(tmp_path, program):
    root, project = tmp_path / "it's a $fleet", tmp_path / "My Shop"
    root.mkdir()
    project.mkdir()
    (project / "console.py").write_text("raise SystemExit(2)")
    connect(tmp_path, program, "--project", str(project))
    connect(root, program, "--project", str(project))
    (group,) = json.loads((project / next(iter(connector_of(program).project_editors))).read_text())["hooks"][
        "SessionStart"
    ]
    event = recorded(f"{program}-normal-hooks")[0]
    subprocess.run(group["hooks"][0]["command"], shell=True, cwd=project, input=event, text=True, check=True)
    assert [folder.name[:-7] for folder in mailboxes(root)] == [f"{program}-my-shop"]


@pytest.mark.parametrize(
    ("program", "name", "text"),
    [
        ("claude", ".mcp.json", '{"a": 1,}'),
        ("claude", ".mcp.json", "[]"),
        ("claude", ".mcp.json", '{"a": 1, "a": 2}'),
        ("claude", ".claude/settings.local.json", '{"hooks": {"Stop": {}}}'),
        ("codex", ".codex/config.toml", "model = "),
        ("codex", ".codex/config.toml", "mcp_servers = 3"),
    ],
)
def test_settings_that_cannot_be_understood_stop_every_change(tmp_path, program, name, text):
    write(tmp_path, {name: text})
    with pytest.raises(UserError, match=f"cannot read .*{name}"):
        connect(tmp_path, program)
    assert files(tmp_path) == {name: text + "\n"}


def test_a_file_with_a_bom_and_crlf_is_merged(tmp_path):
    (tmp_path / ".mcp.json").write_bytes(b'\xef\xbb\xbf{\r\n "mcpServers": {"db": {}}\r\n}\r\n')
    connect(tmp_path, "claude")
    assert list(json.loads((tmp_path / ".mcp.json").read_text())["mcpServers"]) == ["db", "agent-console"]


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers = { db = { command = "db" } }\n',
        'mcp_servers.db.command = "db"\nmodel = "x"\n',
        '[mcp_servers.db]\ncommand = "db"\n[tui]\n[mcp_servers.web]\nurl = "u"\n',
    ],
)
def test_every_way_to_spell_a_toml_table(text):
    edit = connector_of("codex").project_editors[".codex/config.toml"]
    edited = edit(
        edit(text, EntryCommands(("old",), ("old", "x"))), EntryCommands(("python",), ("python", "mcp"))
    )
    settings = tomllib.loads(edited)
    assert settings["mcp_servers"].pop("agent-console")["args"] == ["mcp"]
    assert settings == tomllib.loads(text) == tomllib.loads(edit(edited, None))


def test_an_agent_cannot_disconnect_itself(tmp_path, monkeypatch):
    monkeypatch.setenv("AGENT_CONSOLE_AGENT", "a")
    with pytest.raises(UserError, match="may not change its own hooks"):
        connect(tmp_path, "claude", "--remove")
