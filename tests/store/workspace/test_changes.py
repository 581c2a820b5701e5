import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from itertools import count
from pathlib import Path

import pytest

from store.errors import NotFoundError, UserError
from store.files.layout import UPSTREAM
from store.records.vocabulary import Language
from store.workspace import changes, task_changes, upstream
from store.workspace.compose import analysis_opening
from store.workspace.read import read
from tests.store.workspace.samples import AT, TASK, crashes, files, incident, put

WAITING, ANSWERED = "tasks/needs_input/TASK-007.md", "tasks/available/TASK-007.md"
REPORT = "decisions/incidents/INCIDENT-20260301T080509Z.md"
ARCHIVED = "decisions/incidents/archive/INCIDENT-20260301T080509Z.md"


def test_reply_moves_the_task_and_drops_its_claim(tmp_path):
    put(tmp_path, WAITING, TASK.replace("\n", "\r\n").encode("utf-16"))
    title = read(tmp_path, WAITING).entry.title
    assert task_changes.reply_to_task(tmp_path, "TASK-007", "Use B", title) == ANSWERED
    kept = [line for line in TASK.splitlines(True) if not line.startswith(("agent_id", "claimed_at"))]
    assert (tmp_path / ANSWERED).read_text() == "".join(kept) + "\n## 用户决策\n\nUse B\n"
    assert files(tmp_path) == [ANSWERED]


def test_replies_that_are_refused_change_nothing(tmp_path):
    put(tmp_path, WAITING, TASK)
    put(tmp_path, ANSWERED, "another")
    put(tmp_path, "tasks/done/TASK-001.md", TASK)
    for arguments, message in [
        (("TASK-007", "yes", "Old title"), "reused"),
        (("TASK-007", "yes"), "A different"),
        (("TASK-007", " "), "empty"),
        (("TASK-001", "yes"), "now in tasks/done/"),
        (("../done/TASK-001", "yes"), "There is no"),
    ]:
        with pytest.raises(UserError, match=message):
            task_changes.reply_to_task(tmp_path, *arguments)
    assert [(tmp_path / path).read_text() for path in files(tmp_path)] == ["another", TASK, TASK]


def test_an_incident_is_known_by_its_id_and_time_together(tmp_path):
    put(tmp_path, "tasks/failures/TASK-041_attempt_1.md", "x")
    later = incident(opened_at=AT + timedelta(microseconds=5))
    each = (incident(), later, incident(incident_id="INC-10"), incident(), later)
    tasks = [changes.write_crash_task(tmp_path, facts) for facts in each]
    reports = [changes.write_report(tmp_path, facts) for facts in each]
    assert tasks == [f"tasks/blocked/TASK-0{number}.md" for number in (42, 43, 44, 42, 43)]
    assert reports == [REPORT.replace("Z", f"Z{suffix}") for suffix in ("", "-2", "-3", "", "-2")]


def test_finishing_spares_a_done_task_with_the_same_id(tmp_path):
    assert changes.finish_crash_task(tmp_path, incident()) is None
    changes.write_crash_task(tmp_path, incident())
    other = put(tmp_path, "tasks/done/TASK-001.md", "another")
    task = read(tmp_path, changes.finish_crash_task(tmp_path, incident())).entry
    assert (task.id, task.status, task.incident_id, other.read_text()) == (
        "TASK-002",
        "done",
        "INC-1",
        "another",
    )


def test_an_analysis_is_added_once_even_if_a_log_imitates_one(tmp_path):
    changes.write_report(tmp_path, incident(crashes=crashes(analysis_opening(Language.EN) + "x")))
    for text in ("first idea", "second idea"):
        changes.add_analysis(tmp_path, REPORT, text, Language.EN)
    report = (tmp_path / REPORT).read_text()
    assert report.endswith("Nobody has checked it.\n\n```\nfirst idea\n```\n")
    assert "second idea" not in report


def test_archiving_never_overwrites_nor_leaves_the_incidents_folder(tmp_path):
    with pytest.raises(NotFoundError):
        changes.archive_report(tmp_path, REPORT)
    with pytest.raises(UserError, match="not an incident report"):
        changes.archive_report(tmp_path, "decisions/incidents/../INCIDENT-1.md")
    put(tmp_path, REPORT, "new")
    put(tmp_path, ARCHIVED, "old")
    archived = changes.archive_report(tmp_path, REPORT)
    assert changes.archive_report(tmp_path, REPORT) == archived
    assert [(tmp_path / path).read_text() for path in (archived, ARCHIVED)] == ["new", "old"]


def test_a_file_in_place_of_a_folder_is_explained(tmp_path):
    put(tmp_path, "tasks/blocked", "x")
    with pytest.raises(UserError, match=r"not a folder \(blocked\)"):
        changes.write_crash_task(tmp_path, incident())


STEPS = (
    lambda root: task_changes.reply_to_task(root, "TASK-007", "Use B"),
    lambda root: changes.write_crash_task(root, incident()),
    lambda root: changes.write_report(root, incident()),
    lambda root: changes.add_analysis(root, REPORT, "an idea", Language.ZH),
    lambda root: changes.finish_crash_task(root, incident()),
    lambda root: changes.archive_report(root, REPORT),
    lambda root: changes.write_resolution(root, "REV-1", AT, "# Resolved\n"),
)
OUTCOME = [
    "decisions/incidents/README.md",
    ARCHIVED,
    "decisions/reviews/REV-1-20260301T080509Z.md",
    ANSWERED,
    "tasks/done/TASK-008.md",
]


class Killed(BaseException):
    pass


def test_every_change_can_be_repeated_after_dying_at_any_write(tmp_path, monkeypatch):
    def mortal(real):
        def call(*arguments, **options):
            if next(calls) >= fatal:  # once dead, nothing is tidied up either
                raise Killed
            return real(*arguments, **options)

        return call

    for fatal in range(9):
        root = tmp_path / str(fatal)
        put(root, WAITING, TASK)
        (root / ".agent-console").mkdir()
        finished = 0
        for step in STEPS:
            calls = count()
            with monkeypatch.context() as patch, suppress(Killed):
                for name in ("link", "unlink", "replace", "fsync"):
                    patch.setattr(os, name, mortal(getattr(os, name)))
                step(root)
                finished += 1
            step(root)
        assert [path for path in files(root) if not path.startswith(".agent-console")] == OUTCOME
        assert (
            (root / ANSWERED).read_text().count("Use B")
            == (root / ARCHIVED).read_text().count("an idea")
            == 1
        )
    assert finished == len(STEPS), "some write lies beyond the last point tried"


def git(folder, *arguments):
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-c", "user.name=t", "-c", "user.email=t@localhost", *arguments]
    return subprocess.run(
        command, cwd=folder, env=environment, check=True, capture_output=True, text=True
    ).stdout


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    """A project root whose upstream has one waiting task, on a branch that its HEAD does not name."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    root, agent = tmp_path / "root", tmp_path / "agent"
    put(agent, WAITING, TASK)
    put(agent, "src/app.py", "pass")
    git(tmp_path, "init", "--bare", "--initial-branch=master", root / UPSTREAM)
    git(agent, "init", "--initial-branch=main")
    push(root)
    return root


def push(root):
    agent = root.parent / "agent"
    git(agent, "add", ".")
    git(agent, "commit", "-m", "work")
    git(agent, "push", root / UPSTREAM, "main")


def pushed(root):
    return git(root / UPSTREAM, "ls-tree", "-r", "--name-only", "main").split()


def hook(root, script):
    put(root, f"{UPSTREAM}/hooks/pre-receive", f"#!/bin/sh\n{script}\n").chmod(0o755)


def test_changes_are_pushed_once_and_leave_the_root_alone(fleet, monkeypatch):
    monkeypatch.setenv("GIT_DIR", str(fleet / "nowhere"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(fleet / "index"))
    put(fleet.parent, ".gitconfig", "[commit]\ngpgsign = true\n[core]\nautocrlf = true\n")
    for step in STEPS:
        assert step(fleet) == step(fleet)
    assert pushed(fleet) == sorted([*OUTCOME, "src/app.py"])
    assert git(fleet / UPSTREAM, "log", "--format=%an", "main").split() == ["agent-console"] * len(STEPS) + [
        "t"
    ]
    assert os.listdir(fleet) == [UPSTREAM]


def test_the_change_is_made_again_when_another_push_wins(fleet, monkeypatch):
    put(fleet, "tasks/done/TASK-020.md", "only in the root")
    create_file = changes.create_file

    def after_a_rival(path, text):
        monkeypatch.setattr(changes, "create_file", create_file)
        put(fleet.parent / "agent", "tasks/available/TASK-021.md", "rival")
        push(fleet)
        create_file(path, text)

    monkeypatch.setattr(changes, "create_file", after_a_rival)
    assert changes.write_crash_task(fleet, incident()) == "tasks/blocked/TASK-022.md"
    assert {"tasks/available/TASK-021.md", "tasks/blocked/TASK-022.md"} < set(pushed(fleet))


def test_writers_at_once_get_an_id_each(fleet):
    with ThreadPoolExecutor() as pool:
        written = list(
            pool.map(lambda n: changes.write_crash_task(fleet, incident(incident_id=f"INC-{n}")), range(4))
        )
    assert sorted(written) == [path for path in pushed(fleet) if "blocked" in path]


def test_an_empty_upstream_gets_its_first_commit(tmp_path):
    git(tmp_path, "init", "--bare", "--initial-branch=main", UPSTREAM)
    assert [changes.write_crash_task(tmp_path, incident())] == pushed(tmp_path)


def test_a_committed_link_cannot_lead_a_write_outside(fleet, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    Path(tmp_path / "agent/tasks/blocked").symlink_to(outside)
    push(fleet)
    with pytest.raises(UserError, match="not a folder"):
        changes.write_crash_task(fleet, incident())
    assert files(outside) == []


@pytest.mark.parametrize(
    ("script", "limit", "message"),
    [("echo tests failed; exit 1", 60, "tests failed"), ("sleep 600", 1, "took over 1 s")],
)
def test_a_refusing_or_hanging_hook_is_explained(fleet, monkeypatch, script, limit, message):
    hook(fleet, script)
    monkeypatch.setattr(upstream, "TIME_LIMIT", limit)
    with pytest.raises(UserError, match=message):
        task_changes.reply_to_task(fleet, "TASK-007", "yes")
    assert WAITING in pushed(fleet)


def test_a_release_and_a_threads_reply_can_be_repeated_after_dying_at_any_write(tmp_path, monkeypatch):
    claimed, thread = "tasks/claimed/TASK-007.md", "decisions/threads/THR-1.md"

    def change(root):
        task_changes.release_task(root, "TASK-007", f"builder-1 {AT}")
        task_changes.reply_to_thread(root, thread, "Use B", "ana", AT)

    def mortal(real):
        def call(*arguments, **options):
            if next(calls) >= fatal:
                raise Killed
            return real(*arguments, **options)

        return call

    for fatal in range(12):
        root, calls, finished = tmp_path / str(fatal), count(), False
        put(root, claimed, TASK)
        put(root, thread, "---\nid: THR-1\n---\n")
        put(root, "current_tasks/manual/TASK-007.md", "---\nagent_id: builder-1\n---\n")
        (root / ".agent-console").mkdir()
        with monkeypatch.context() as patch, suppress(Killed):
            for name in ("link", "unlink", "replace", "fsync"):
                patch.setattr(os, name, mortal(getattr(os, name)))
            change(root)
            finished = True
        change(root)
        assert [path for path in files(root) if not path.startswith(".agent-console")] == [thread, ANSWERED]
        assert (root / thread).read_text().count("Use B") == 1
    assert finished, "some write lies beyond the last point tried"


def test_a_release_spares_a_later_claim(tmp_path):
    put(tmp_path, "tasks/claimed/TASK-007.md", TASK)
    with pytest.raises(UserError, match="since been claimed by builder-1"):
        task_changes.release_task(tmp_path, "TASK-007", f"builder-2 {AT}")
    assert files(tmp_path) == ["tasks/claimed/TASK-007.md"]
