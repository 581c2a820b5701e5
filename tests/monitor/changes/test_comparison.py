"""Real folders, looked at before and after a change."""

import os
import shutil
import tempfile
import threading
from collections import namedtuple
from functools import partial
from pathlib import Path

import pytest

from console.config.load import load_config
from console.monitor.changes import repository
from console.monitor.changes.comparison import NOTHING_CHANGED, differences
from console.monitor.changes.survey import Surveyor
from tests.support.docker_engine import StandInEngine
from tests.support.git import GitFolder

SALT = "salt"


class Onlooker:
    def __init__(self, root):
        self.root = root
        self.surveyor = Surveyor(root, threading.Event())
        self.configure()

    def configure(self, table='command = "sleep 1"'):
        (self.root / "agent-console.toml").write_text(f"[agents.a]\n{table}\n")

    def look(self):
        os.environ["PYTEST_CURRENT_TEST"] = "one value, for set-up and call"
        config = load_config(self.root)
        self.entry = config.agents["a"]
        self.surveyor.start_over()
        return self.surveyor.snapshot(config, self.entry, SALT)

    def remember(self):
        self.good = self.look()

    def changes(self):
        now, between = self.look(), partial(self.surveyor.commits_between, self.entry)
        return differences(
            self.good, now, between, lambda name: self.surveyor.file_digest(self.entry.cwd / name, SALT)
        )


@pytest.fixture
def repo(tmp_path):
    repo = GitFolder(tmp_path / "repo")
    repo.commit("First", one="1", two="2")
    return repo


@pytest.fixture
def onlooker(repo):
    onlooker = Onlooker(repo.path)
    onlooker.remember()
    return onlooker


def test_what_the_fleet_and_a_new_login_change_is_no_change(repo, onlooker, monkeypatch):
    for name in (
        "tasks/blocked/TASK-001.md",
        "decisions/incidents/README.md",
        "lib/__pycache__/a.pyc",
        "mine",
    ):
        repo.write(name, "text")
    repo.write(".git/info/exclude", "mine\n")
    os.utime(repo.path / "one", (1, 1))
    monkeypatch.setenv("SSH_CONNECTION", "another")
    assert onlooker.changes() == [NOTHING_CHANGED]


def test_new_commits_are_named_newest_first(repo, onlooker):
    *_, second, third, fourth = (repo.commit(f"Step {number}") for number in range(1, 5))
    assert onlooker.changes() == [
        f"4 new commits: {fourth} Step 4; {third} Step 3; {second} Step 2 and 1 more"
    ]


def test_a_rewritten_history_shows_both_sides(repo, onlooker):
    dropped = repo.commit("Kept the key")
    onlooker.remember()
    repo.git("reset", "-q", "HEAD~")
    new = repo.commit("Lost the key")
    assert onlooker.changes() == [
        f"new commit: {new} Lost the key",
        f"dropped commit: {dropped} Kept the key",
    ]


def test_a_commit_that_is_gone_is_still_a_change(repo, onlooker):
    old = repo.git("rev-parse", "--short", "HEAD")
    shutil.rmtree(repo.path / ".git")
    new = GitFolder(repo.path).commit("Afresh")
    assert onlooker.changes() == [f"commit: {old} → {new}"]


def test_only_files_that_differ_from_the_good_run_are_named(repo, onlooker):
    for name in ("one", "always", "again"):
        repo.write(name, "dirty")
    onlooker.remember()
    repo.git("checkout", "-q", "one")
    repo.write("again", "dirtier")
    repo.write("tasks/job.py", "")
    (repo.path / "two").unlink()
    (line,) = onlooker.changes()
    assert set(line.removeprefix("uncommitted changes: ").split(", ")) == {
        "one",
        "two",
        "again",
        "tasks/job.py",
    }


def test_subjects_and_file_names_stay_plain_text(repo, onlooker):
    repo.commit("\x1b[31mred\x1b]0;title\x07 api_key=sk-abcdefghijklmnopqrstuvwx " + "long " * 500)
    (repo.path / os.fsdecode(b"two\nlines\xff\x1b[2J")).touch()
    commit, files = onlooker.changes()
    assert commit.isprintable()
    assert "abcdefghijkl" not in commit
    assert len(commit) < 100
    assert files == "uncommitted changes: two lines\ufffd"


@pytest.mark.parametrize("layout", ["worktree", "subfolder", "split index", "sha256", "unborn", "shallow"])
def test_every_layout_of_a_repository_is_read(repo, tmp_path, layout):
    folder = tmp_path / "other"
    if layout == "worktree":
        repo.git("worktree", "add", "-q", str(folder))
    elif layout == "shallow":
        repo.commit("Second")
        repo.git("clone", "-q", "--depth=1", f"file://{repo.path}", str(folder))
    elif layout == "sha256":
        GitFolder(folder, "--object-format=sha256").commit("First")
    elif layout == "unborn":
        GitFolder(folder)
    elif layout == "subfolder":
        folder = repo.write("sub/kept", "").parent
    else:
        repo.git("update-index", "--split-index")
        folder = repo.path
    onlooker = Onlooker(folder)
    onlooker.remember()
    repo.path = folder
    new = repo.commit("Broke it")
    repo.write("loose", "")
    repo.write("../outside", "")
    commit, files = onlooker.changes()
    assert new in commit
    assert files == "uncommitted changes: loose"


def test_git_runs_nothing_that_the_repository_names_and_writes_nothing(repo, onlooker, tmp_path):
    trap = repo.write(".git/hooks/post-index-change", f"#!/bin/sh\ntouch {tmp_path}/sprung\ncat\n")
    repo.commit("Attributes", **{".gitattributes": "* filter=trap diff=trap\n"})
    trap.chmod(0o755)
    for key in ("core.fsmonitor", "core.pager", "filter.trap.clean", "diff.trap.textconv", "gpg.program"):
        repo.git("config", key, str(trap))
    repo.git("config", "log.showSignature", "true")
    repo.write("one", "9")
    before = {path: path.stat().st_mtime_ns for path in (repo.path / ".git", repo.path / ".git/index")}
    assert "uncommitted changes: one" in onlooker.changes()
    assert not (tmp_path / "sprung").exists()
    assert {path: path.stat().st_mtime_ns for path in before} == before
    repo.git("status")
    assert (tmp_path / "sprung").exists(), "plain git springs it"


@pytest.mark.needs_root
def test_git_runs_as_the_agents_user_whoever_owns_the_repository():
    with tempfile.TemporaryDirectory() as folder:
        repo = GitFolder(Path(folder))
        repo.path.chmod(0o755)
        repo.commit("First")
        onlooker = Onlooker(repo.path)
        onlooker.configure('command = "sleep 1"\nuser = "nobody"')
        onlooker.remember()
        new = repo.commit("Second")
        repo.write("for-root/file", "").parent.chmod(0o700)
        assert onlooker.changes() == [f"new commit: {new} Second"]


def test_a_flood_of_files_is_not_read(repo, onlooker):
    for number in range(501):
        repo.write(f"out/{number}", "")
    assert onlooker.changes()[-1] == "not compared: uncommitted files (there are more than 500)"


def test_a_broken_repository_is_said_to_be_so(repo, onlooker):
    repo.write(".git/index", "rubbish")
    new = repo.git("commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "Later")
    repo.write(".git/refs/heads/main", new)
    commit, gap = onlooker.changes()
    assert commit == f"new commit: {new[:7]} Later"
    assert gap.startswith("not compared: uncommitted files (git exited with code 128")


def test_a_repository_that_hangs_is_given_up_and_then_left_alone(repo, onlooker, monkeypatch):
    monkeypatch.setattr(repository, "PATIENCE_SECONDS", 0.5)
    index = repo.path / ".git/index"
    index.unlink()
    os.mkfifo(index)
    assert "git took more than 0.5s" in onlooker.changes()[-1]
    index.unlink()
    assert "git took more than 0.5s" in onlooker.changes()[-1]


def test_variables_and_keys_are_named_without_their_values(repo, onlooker):
    repo.commit("Ignore it", **{".gitignore": ".env\n", ".env": "KEY=old-value\nGONE=1\nSAME=1\n"})
    onlooker.configure('command = "sleep 1"\nenv_file = ".env"')
    onlooker.remember()
    repo.write(".env", "KEY=new-value\nSAME=1\nNEW=1\n")
    onlooker.configure('command = "sleep 2"\nenv_file = ".env"\nmax_memory = "1G"')
    assert onlooker.changes() == [
        "config entry changed: command, max_memory",
        "variable changed: KEY",
        "variable removed: GONE",
        "variable added: NEW",
    ]
    assert "old-value" not in repr(onlooker.good)


def test_versions_are_read_and_no_program_is_run(tmp_path):
    def install(version):
        package = tmp_path / "node_modules/@maker/tool"
        (package / "bin").mkdir(parents=True, exist_ok=True)
        (package / "package.json").write_text(f'{{"version": "{version}"}}')
        (package / "bin/cli").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran # {version}\n")
        (package / "bin/cli").chmod(0o755)
        (tmp_path / "job.txt").write_text(version)
        return package / "bin/cli"

    (tmp_path / ".git").mkdir()
    (tmp_path / "tool").symlink_to(install("1.0"))
    onlooker = Onlooker(tmp_path)
    onlooker.configure('command = "./tool job.txt"')
    onlooker.remember()
    install("2.0")
    assert onlooker.changes() == [
        "./tool: 1.0 → 2.0",
        "program changed: job.txt",
        "not compared: other files (its folder is not in git)",
    ]
    assert not (tmp_path / "ran").exists()


def test_an_upgrade_in_its_virtual_environment_is_named(repo, onlooker):
    repo.write("venv/.gitignore", "*")
    repo.write("venv/pyvenv.cfg", "")
    repo.write("venv/bin/python", "").chmod(0o755)
    package = repo.write("venv/lib/python3.11/site-packages/openai-1.9.dist-info/METADATA", "").parent
    onlooker.configure('command = "venv/bin/python"')
    onlooker.remember()
    package.rename(package.with_name("openai-2.0.dist-info"))
    assert onlooker.changes() == ["package openai: 1.9 → 2.0"]


def test_a_container_has_its_image_and_variables_compared(onlooker, monkeypatch):
    with StandInEngine() as engine:
        monkeypatch.setenv("DOCKER_HOST", engine.host)
        container = engine.containers[engine.create("box", env=("MODEL=a",))]
        onlooker.configure('container = "box"')
        onlooker.remember()
        container.image, container.env = "agent:2", ("MODEL=b",)
        variable, image = onlooker.changes()
    assert variable == "variable changed: MODEL"
    assert image.startswith("image: agent:1 (")
    assert "→ agent:2 (" in image
    assert "not compared: variables and versions (Docker does not answer" in onlooker.changes()[-1]


@pytest.mark.parametrize(("free", "is_told"), [(10 * 2**20, True), (2 * 2**30, False)])
def test_a_nearly_full_disk_is_told(onlooker, monkeypatch, free, is_told):
    usage = namedtuple("usage", "total free")(100 * 2**30, free)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage)
    lines = list(onlooker.surveyor.full_disks(onlooker.entry))
    assert any(line.endswith(f"free at {onlooker.root}") for line in lines) == is_told
