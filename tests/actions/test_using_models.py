"""`use-model`, with a stand-in for the program. tests/real_agents/test_consulting.py has the real ones."""

import sys
import tomllib
from pathlib import Path

import pytest

from tests.support.terminal import Terminal

CONFIG = '# Mine.\nlanguage = "en"\n\n# About the policy.\n[policy]\ncrash_limit = 1\n'


@pytest.fixture
def claude(tmp_path, monkeypatch):
    (folder := tmp_path / "bin").mkdir()
    (folder / "claude").write_text(f"#!/bin/sh\ntouch {folder}/ran\n")
    (folder / "claude").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{Path(sys.executable).parent}")
    return folder / "claude"


def written(fleet):
    return (fleet.root / "agent-console.toml").read_text()


def test_one_key_asks_once_and_gives_the_monitor_an_analyst_and_a_reviewer(fleet, claude):
    fleet.configure(CONFIG)
    fleet.start_monitor()
    with Terminal("-C", fleet.root) as terminal:
        terminal.see("No agents here yet")
        terminal.press("U")
        terminal.see("Use claude as analyst and reviewer?", "with no tools")
        assert written(fleet) == CONFIG
        terminal.press("y")
        terminal.see("made claude the analyst and the reviewer claude-reviewer")
    assert CONFIG in written(fleet)
    assert tomllib.loads(written(fleet))["analyst_command"] == "agent-console consult claude"
    assert fleet.agent("claude-reviewer")["kind"] == "reviewer"
    assert not claude.with_name("ran").exists()


def test_an_analyst_that_is_set_stays_and_a_second_time_changes_nothing(fleet, claude):
    fleet.configure('analyst_command = "mine"\n')
    assert "made claude the reviewer claude-reviewer" in fleet.ok("use-model", "claude").out
    once = written(fleet)
    assert tomllib.loads(once)["analyst_command"] == "mine"
    assert "already" in fleet.run("use-model", "claude").err
    assert written(fleet) == once


@pytest.mark.parametrize(("name", "code", "why"), [("codex", 1, "not found"), ("rm", 2, "claude or codex")])
@pytest.mark.parametrize("command", ["use-model", "consult"])
def test_a_missing_or_unknown_program_is_refused(fleet, claude, command, name, code, why):
    fleet.configure(CONFIG)
    ran = fleet.run(command, name)
    assert why in ran.err
    assert ran.code == code
    assert written(fleet) == CONFIG
