import re
import subprocess

import pytest

from console.config.load import load_config
from console.config.model import Config
from console.config.template import write_template
from store.errors import UserError
from store.records.policy import Policy


def git(folder, *words):
    identity = ["-c", "user.name=t", "-c", "user.email=t@t.invalid", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", "-C", folder, *identity, *words], text=True)


def test_it_loads_as_the_defaults(tmp_path):
    assert write_template(tmp_path) == tmp_path / "agent-console.toml"
    assert load_config(tmp_path) == Config()


def test_its_examples_load(tmp_path, load):
    config = load(re.sub(r"(?m)^# (?=\[|\w+ = )", "", write_template(tmp_path).read_text()))
    assert config.policy == Policy(token_budget=5_000_000, cost_budget=25, daily_budget=10)
    assert list(config.agents) == [
        "implementer-1",
        "implementer-2",
        "coder",
        "quality-1",
        "planner",
        "auditor",
    ]
    assert config.channels and config.diagnosis_rules and config.metrics and config.analyst_command


def test_it_never_overwrites(tmp_path):
    (tmp_path / "agent-console.toml").write_text("# mine")
    with pytest.raises(UserError, match="already exists"):
        write_template(tmp_path)
    assert (tmp_path / "agent-console.toml").read_text() == "# mine"


@pytest.mark.parametrize("linked", [False, True])
def test_a_synced_fleets_git_does_not_see_it(tmp_path, linked):
    git(tmp_path, "init", "-q", "main")
    root = tmp_path / "main"
    exclude = root / ".git/info/exclude"
    exclude.write_text("*.tmp")
    if linked:
        git(root, "commit", "-q", "--allow-empty", "-m", "first")
        git(root, "worktree", "add", "-q", "../linked")
        root = tmp_path / "linked"
    (root / ".agent-upstream.git").mkdir()
    write_template(root).unlink()
    write_template(root)
    assert git(root, "status", "--porcelain") == ""
    assert exclude.read_text() == "*.tmp\n/agent-console.toml\n"


def test_in_an_ordinary_repository_it_can_be_committed(tmp_path):
    git(tmp_path, "init", "-q")
    write_template(tmp_path)
    assert git(tmp_path, "status", "--porcelain") == "?? agent-console.toml\n"
