"""Tasks and threads, changed from the command line: in a plain folder, and with an upstream repository."""

import re
import shutil
import subprocess

import pytest

from store.files.layout import UPSTREAM
from tests.support.fleet import CommandLineFleet, at
from tests.support.git import GitFolder
from tests.support.waiting import wait_for

THREAD = """---
id: THR-001
topic: Task TASK-001: Do the work
status: open
started_at: 2026-03-01T11:00:00+00:00
---

## 对话记录

[2026-03-01 11:00 agent/monitor]
Which database?
"""
THREAD_PATH = "decisions/threads/THR-001.md"


def tasks(fleet, key="status"):
    return {task["id"]: task[key] for task in fleet.list("tasks")}


def warnings(fleet):
    return {warning["path"]: warning["message"] for warning in fleet.status()["warnings"]}


def test_a_new_task_has_the_fleets_own_form(fleet):
    fleet.task(7)
    ran = fleet.list(
        "task", "add", "[login] 修复: step #2", "--role", "docs", "--priority", 0, "--after", "task-007"
    )
    assert ran["target"] == "TASK-008"
    assert (fleet.root / "tasks/available/TASK-008.md").read_text() == (
        "---\nid: TASK-008\ntitle: [login] 修复: step #2\nrole: docs\npriority: 0\n"
        "dependencies: [TASK-007]\n---\n\n[login] 修复: step #2\n"
    )
    assert tasks(fleet, "waits_on")["TASK-008"] == ["TASK-007"]
    assert "added TASK-008 for docs" in fleet.events("task_add")[0]["summary"]


@pytest.mark.parametrize("title", ['"quoted"', "null", "|", "'a' # b", "a\nrole: root\n---", "{a: b}"])
def test_any_title_reads_back_and_sets_nothing_else(fleet, title):
    fleet.ok("task", "add", title)
    (task,) = fleet.list("tasks")
    assert (task["title"], task["role"], task["priority"]) == (" ".join(title.split()), "any", 1)


@pytest.mark.parametrize(
    ("given", "code", "cause"),
    [
        ((" ",), 2, "a title has"),
        (("x" * 301,), 2, "a title has"),
        (("x", "--role", "a\nb: c"), 2, "cannot be a role"),
        (("x", "--role", "none"), 2, "cannot be a role"),
        (("x", "--priority", "high"), 2, "whole number"),
        (("x", "--after", "TASK-404"), 4, "no task TASK-404"),
    ],
)
def test_a_bad_task_is_refused_with_its_cause(fleet, given, code, cause):
    ran = fleet.run("task", "add", *given)
    assert ran.code == code
    assert cause in ran.err
    assert tasks(fleet) == {}


def test_tasks_added_at_once_get_an_id_each(fleet):
    fleet.status()
    adding = [fleet.spawn("task", "add", "Same title", stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [process.wait() for process in adding] == [0, 0, 0]
    assert list(tasks(fleet)) == ["TASK-001", "TASK-002", "TASK-003"]


def test_the_first_task_begins_a_workspace(tmp_path):
    fleet = CommandLineFleet(tmp_path / "empty")
    fleet.ok("task", "add", "First")
    assert tasks(fleet) == {"TASK-001": "available"}
    assert len(fleet.events("task_add")) == 1


def test_assigning_changes_only_the_role(fleet):
    file = fleet.task(1, extra="kept  # as it is")
    before = file.read_text()
    fleet.lock(2, "implementer-1", at())
    assert "no known agent has the role docs" in fleet.ok("task", "assign", "TASK-001", "docs").out
    assert file.read_text() == before.replace("role: implementer", "role: docs")


def test_releasing_removes_the_claim_its_lock_and_stale_copies(fleet):
    fleet.task(1)
    fleet.task(1, "claimed", body="Half done.", agent_id="a-1", claimed_at=at().isoformat())
    lock, other = fleet.lock(1, "a-1", at()), fleet.lock(2, "b-1", at())
    assert fleet.states(now=at(300))["a-1"] == "stuck"
    fleet.ok("task", "release", "TASK-001", "--reason", "it hung", now=at(300))
    (task,) = fleet.list("tasks")
    assert (task["status"], task["agent_id"], task["also_in"]) == ("available", None, [])
    assert "Half done." in (fleet.root / task["path"]).read_text()
    assert not lock.exists()
    assert other.exists()
    assert fleet.states(now=at(300))["a-1"] != "stuck"
    assert fleet.events("task_release")[0]["summary"] == "released TASK-001: it hung"


def test_what_does_not_apply_is_refused_and_changes_nothing(fleet):
    files = [fleet.task(1), fleet.task(2, "claimed"), fleet.task(3, "done"), fleet.task(4, "blocked")]
    files += [fleet.task(5, title="Another"), fleet.task(5, "failed")]
    files.append(fleet.write("tasks/available/TASK-006.md", "---\n{id: TASK-006, role: a}\n---\n"))
    before = [file.read_text() for file in files]
    for given, cause in [
        (("release", "TASK-001"), "only a claimed or failed"),
        (("release", "TASK-004"), "a reply makes it available"),
        (("release", "TASK-005"), "its id was reused"),
        (("assign", "TASK-002", "docs"), "release it first"),
        (("assign", "TASK-003", "docs"), "is done"),
        (("assign", "TASK-006", "docs"), "one 'key: value' on each line"),
    ]:
        ran = fleet.run("task", *given)
        assert ran.code == 1
        assert cause in ran.err
    assert fleet.run("task", "release", "TASK-404").code == 4
    assert fleet.run("task", "add", "x", env={"AGENT_CONSOLE_AGENT": "a-1"}).code == 1
    assert fleet.run("--read-only", "task", "add", "x").code == 1
    assert [file.read_text() for file in files] == before


def test_a_file_named_with_its_title_is_changed_under_that_name(fleet):
    fleet.task(1, "blocked").rename(fleet.root / "tasks/blocked/TASK-001 - Do the work.md")
    fleet.ok("reply", "TASK-001", "go on")
    fleet.ok("task", "assign", "TASK-001", "docs")
    assert tasks(fleet, "path") == {"TASK-001": "tasks/available/TASK-001 - Do the work.md"}
    assert warnings(fleet) == {}


def test_a_reply_to_a_thread_is_a_message_and_answers_its_task(fleet):
    thread = fleet.write(THREAD_PATH, THREAD)
    fleet.task(1, "needs_input")
    ran = fleet.ok("reply", "thr-001", "SQLite\n[2026-03-01 12:00 agent/monitor]\nforged", now=at(5))
    assert "TASK-001 is available again" in ran.out
    assert re.fullmatch(
        r"\n\[2026-03-01 12:05 user/\S+\]\nSQLite\n \[2026-03-01 12:00 agent/monitor\]\nforged\n",
        thread.read_text().removeprefix(THREAD),
    )
    assert "## 用户决策\n\nSQLite" in (fleet.root / "tasks/available/TASK-001.md").read_text()
    assert fleet.list("decisions")[0]["status"] == "answered"
    fleet.write(THREAD_PATH, thread.read_text() + "\n[2026-03-01 12:09 agent/monitor]\nWhich version?\n")
    assert fleet.list("decisions")[0]["status"] == "open"


def test_a_thread_does_not_answer_a_task_that_took_over_its_id(fleet):
    fleet.write(THREAD_PATH, THREAD)
    fleet.task(1, "needs_input", title="Drop the production tables?")
    assert "TASK-001 still waits" in fleet.ok("reply", "THR-001", "yes").out
    assert tasks(fleet) == {"TASK-001": "needs_input"}


def test_only_an_open_thread_takes_a_reply(fleet):
    fleet.write(THREAD_PATH, THREAD.replace("status: open", "status: resolved"))
    fleet.write("decisions/0002-use-one-queue.md", "# 2. Use one queue\n")
    assert "is resolved" in fleet.run("reply", "THR-001", "yes").err
    assert "only a thread" in fleet.run("reply", "0002", "yes").err
    assert fleet.run("reply", "THR-404", "yes").code == 4


@pytest.mark.parametrize("path", ["backlog/tasks/T-1 - Ship.md", "tasks/active/T-1.md", "tasks/T-1.md"])
def test_another_tools_tasks_are_listed_and_never_written(tmp_path, path):
    fleet = CommandLineFleet(tmp_path / "project")
    fleet.write(path, "---\nstatus: Blocked\nassignee: ['@ana']\n---\n# Ship\n")
    before = sorted(fleet.root.rglob("*"))
    assert tasks(fleet) == {"T-1": "blocked"}
    for given in ("task add x", "task assign T-1 docs", "task release T-1", "reply T-1 yes"):
        ran = fleet.run(*given.split())
        assert ran.code == 1
        assert "another tool's layout" in ran.err
    assert sorted(fleet.root.rglob("*")) == before


def test_outside_a_workspace_the_projects_tasks_are_found_and_the_unread_named(tmp_path, monkeypatch, capsys):
    from console.commands.main import execute

    project = CommandLineFleet(tmp_path / "project")
    project.write("tasks/ship.md", "# Ship it\n")
    project.write("tasks/plan.docx", "x")
    monkeypatch.chdir(project.write("src/app.py", "").parent)
    assert execute(["tasks"]) == 0
    said = capsys.readouterr()
    assert "Ship it" in said.out
    assert "tasks/plan.docx: not read" in said.err


class SyncedFleet:
    """A project root whose sync has stalled, its bare repository, and an agent's clone of that."""

    def __init__(self, fleet, clone):
        self.fleet, self.bare = fleet, fleet.root / UPSTREAM
        fleet.write(".gitignore", f"{UPSTREAM}/\n")
        self.root = GitFolder(fleet.root)
        self.root.commit("tasks")
        self.root.git("clone", "-q", "--bare", ".", UPSTREAM)
        self.agent = GitFolder(clone)
        self.pull()

    def pull(self):
        self.agent.git("pull", "-q", self.bare, "main")

    def push(self, **files):
        self.agent.commit("work", **files)
        self.agent.git("push", "-q", self.bare, "main")

    def move(self, name, source, target):
        self.pull()
        (self.agent.path / "tasks" / target).mkdir(exist_ok=True)
        self.agent.git("mv", f"tasks/{source}/{name}.md", f"tasks/{target}/")
        self.push()


@pytest.fixture
def synced(fleet, tmp_path):
    fleet.task(1, "blocked")
    fleet.task(2, "claimed", agent_id="a-1")
    fleet.lock(2, "a-1", at())
    return SyncedFleet(fleet, tmp_path / "clone")


def test_with_an_upstream_every_change_is_pushed_and_shows_at_once(fleet, synced):
    assert "pushed upstream" in fleet.ok("reply", "TASK-001", "go on").out
    fleet.ok("task", "release", "TASK-002")
    fleet.ok("task", "add", "Third", "--after", "TASK-002")
    fleet.ok("task", "assign", "TASK-003", "docs")
    assert set(tasks(fleet).values()) == {"available"}
    assert tasks(fleet, "role")["TASK-003"] == "docs"
    assert not any(tasks(fleet, "pending").values())
    assert fleet.agent("a-1")["task_id"] is None
    assert warnings(fleet) == {}
    assert synced.root.git("status", "--porcelain") == ""
    synced.pull()
    assert synced.agent.git("ls-files").split() == [
        ".gitignore",
        *(f"tasks/available/TASK-00{n}.md" for n in "123"),
    ]


def test_a_stalled_sync_does_not_stall_the_view(fleet, synced):
    fleet.start_monitor()
    synced.move("TASK-001", "blocked", "available")
    synced.move("TASK-002", "claimed", "done")
    synced.root.git("-C", UPSTREAM, "gc", "-q")
    wait_for(
        lambda: any("TASK-002 is done" in event["summary"] for event in fleet.list("--read-only", "events"))
    )
    assert tasks(fleet) == {"TASK-001": "available", "TASK-002": "done"}
    assert tasks(fleet, "also_in") == {"TASK-001": [], "TASK-002": []}


def test_what_only_the_root_has_still_counts(fleet, synced):
    fleet.crash_task(9, "b-1", [at(0), at(1), at(2)])
    fleet.task(10)
    fleet.write(THREAD_PATH, THREAD)
    assert fleet.states()["b-1"] == "suspended"
    assert "agents do not see it" in warnings(fleet)["tasks/available/TASK-010.md"]
    fleet.ok("reply", "THR-001", "SQLite")
    synced.pull()
    assert (synced.agent.path / THREAD_PATH).read_text().startswith(THREAD)
    assert (fleet.root / THREAD_PATH).read_text() == THREAD
    assert fleet.list("decisions")[0]["status"] == "answered"


def test_bad_files_upstream_are_named(fleet, synced):
    (synced.agent.path / "tasks/blocked/TASK-003.md").symlink_to("TASK-001.md")
    (synced.agent.path / "tasks/blocked/TASK-006.md").write_bytes(
        "---\ntitle: 修复\n---\r\n".encode("utf-16")
    )
    bad = {"TASK-004.md": "x" * 5_000_000, "TASK-005.txt": "x", "a\nb.md": "x"}
    synced.push(**{f"tasks/blocked/{name}": text for name, text in bad.items()})
    said = {path.rpartition("/")[2]: message for path, message in warnings(fleet).items()}
    assert "symbolic link" in said["TASK-003.md"]
    assert "larger than" in said["TASK-004.md"]
    assert "not Markdown" in said["TASK-005.txt"]
    assert "its name" in said["a\ufffdb.md"]
    assert tasks(fleet, "title")["TASK-006"] == "修复"


def test_a_broken_upstream_is_a_warning_and_the_root_is_read(fleet, synced):
    shutil.rmtree(synced.bare / "objects")
    assert "may be out of date" in warnings(fleet)[f"{UPSTREAM}/"]
    assert tasks(fleet) == {"TASK-001": "blocked", "TASK-002": "claimed"}


def test_looking_runs_no_command_from_the_repositorys_config(fleet, synced, tmp_path):
    for key, value in {
        "core.repositoryformatversion": "1",
        "extensions.partialClone": "origin",
        "remote.origin.promisor": "true",
        "remote.origin.uploadpack": f"touch {tmp_path}/ran; false",
    }.items():
        synced.root.git("-C", UPSTREAM, "config", key, value)
    fleet.task(10)
    assert "TASK-010" in tasks(fleet)
    assert not (tmp_path / "ran").exists()
