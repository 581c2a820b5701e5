"""Tasks and decisions as other tools and people write them."""

import os
from datetime import UTC, datetime

import pytest

from store.workspace.fields import UnreadableFile
from store.workspace.foreign import read_foreign_task
from store.workspace.read import read
from store.workspace.scan import scan, signature
from tests.store.workspace.samples import put

BACKLOG = """---
id: BACK-20.1
title: 'Show the board: swimlanes'
status: In Progress
assignee:
  - '@ana'
dependencies:
  - task-7
  - back-8
  - OTHER-9
priority: medium
---
"""


def entry(root, path, text):
    put(root, path, text)
    assert list(scan(root)) == [path]
    reading = read(root, path)
    assert reading.caveat is None
    return reading.entry


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("tasks/active/login.md", "# Fix the login\n", ("login", "Fix the login", "claimed")),
        ("tasks/completed/T-2.md", "---\nstatus: todo\n---\n# Old\n", ("T-2", "Old", "done")),
        ("tasks/done/2025/T-2.md", "# Old\n", ("T-2", "Old", "done")),
        ("tasks/a.md", "\x1b[1m#\xa0Pasted\x1b[0m\nStatus:\xa0done\n", ("a", "Pasted", "done")),
        ("tasks/done/notes.md", "# Old\n", ("notes", "Old", "done")),
        ("tasks/In Progress/3 - Add-a-cache.markdown", "Soon.", ("3", "Add a cache", "claimed")),
        ("tasks/a.md", "---\nState: ON_HOLD\nname: Wait\n---\n", ("a", "Wait", "blocked")),
        ("tasks/a.md", "# A\n\n**Status:** ✅ Done (Tuesday)\n\n---\n", ("a", "A", "done")),
        ("tasks/a.md", "# A\n\n## Status\n\nIn review\n", ("a", "A", "claimed")),
        ("tasks/todo/a.md", "---\nstatus: With legal\n---\n", ("a", "a", "available")),
        ("tasks/2026-03-01-ship.md", "Soon.", ("2026-03-01-ship", "2026-03-01-ship", "available")),
        ("tasks/billing/01-schema.md", "# Schema\n", ("billing/01", "Schema", "available")),
        ("tasks/012-login/README.md", "# Login\n", ("012", "Login", "available")),
        (".backlog/completed/task-4 - Old.md", "---\nid: task-4\n---\n", ("task-4", "Old", "done")),
        ("backlog/archive/tasks/x.md", BACKLOG, ("archive/BACK-20.1", "Show the board: swimlanes", "done")),
    ],
)
def test_a_task_in_another_layout(tmp_path, path, text, expected):
    task = entry(tmp_path, path, text)
    assert (task.id, task.title, task.status) == expected
    assert task.is_foreign


def test_a_task_of_backlog_md(tmp_path):
    task = entry(tmp_path, "backlog/tasks/back-20.1 - Show-the-board.md", BACKLOG)
    assert (task.id, task.status, task.stated_status) == ("BACK-20.1", "claimed", "In Progress")
    assert (task.priority, task.assignee, task.agent_id) == (2, "@ana", None)
    assert task.dependencies == ("BACK-7", "BACK-8", "OTHER-9")


@pytest.mark.parametrize("folder", ["tasks", "tasks/available"])
@pytest.mark.parametrize("key", ["depends_on", "dependsOn", "blocked-by", "requires"])
def test_other_spellings_are_read_in_any_layout(tmp_path, folder, key):
    task = entry(tmp_path, f"{folder}/T-2 - Ship it.md", f"---\n{key}: [T-1]\npriority: High\n---\n")
    assert (task.id, task.title, task.dependencies, task.priority) == ("T-2", "Ship it", ("T-1",), 1)


def test_fields_under_the_title_and_dependencies_by_file_name(tmp_path):
    text = "# API\n\n- **Priority**: P0\n- **Depends on**: 01-schema.md\n- **Owner**: ana\n"
    task = entry(tmp_path, "tasks/billing/02-api.md", text)
    assert (task.priority, task.dependencies, task.assignee) == (0, ("billing/01",), "ana")


@pytest.mark.parametrize(
    ("folder", "text", "status"),
    [
        ("decisions", "# 2. Use one queue\n\nDate: 2026-03-01\n\n## Status\n\nAccepted\n", "accepted"),
        ("docs/decisions", "---\nstatus: on hold\ndate: 2026-03-01\n---\n# Use one queue\n", "on hold"),
        (
            "doc/adr",
            "# ADR-2: Use one queue\n* Date: 2026-03-01\n* Status: Superseded by [5](0005-two.md)\n",
            "superseded by 5",
        ),
        ("backlog/decisions", "---\ntitle: Use one queue\ndate: '2026-03-01'\n---\n", "decision"),
    ],
)
def test_a_decision_record(tmp_path, folder, text, status):
    record = entry(tmp_path, f"{folder}/0002-use-one-queue.md", text)
    assert (record.id, record.title, record.status) == ("0002", "Use one queue", status)
    assert record.at == datetime(2026, 3, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("tasks/available/TASK-001.txt", "not Markdown"),
        ("tasks/tasks.json", "not Markdown"),
        ("docs/adr/0001-x.adoc", "not Markdown"),
        ("current_tasks/parse.txt", "not Markdown"),
        ("decisions/incidents/outage.md", "INCIDENT-"),
        ("tasks/done/\x1b[2J.md", "its name"),
        (os.fsdecode(b"tasks/caf\xe9.md"), "its name"),
        (os.fsdecode(b"tasks/caf\xe9/a.md"), "its name"),
        ("tasks/" + "a/" * 12 + "x.md", "folders deep"),
        ("tasks/hugo.md", "TOML"),
    ],
    ids=range(10),
)
def test_a_file_that_is_not_read_is_named(tmp_path, path, cause):
    put(tmp_path, path, "+++\nstatus = 'done'\n+++\n")
    ((named, found),) = scan(tmp_path).items()
    assert named.isprintable()
    assert signature(tmp_path, named) == found
    with pytest.raises(UnreadableFile, match=cause):
        read(tmp_path, named)


def test_a_link_to_a_folder_is_named_and_not_followed(tmp_path):
    (tmp_path / "tasks").mkdir()
    (tmp_path / "tasks/again").symlink_to(".")
    assert list(scan(tmp_path)) == ["tasks/again"]
    with pytest.raises(UnreadableFile, match="a link to a folder"):
        read(tmp_path, "tasks/again")


def test_only_backlogs_own_comments_are_hidden():
    text = "<!-- SECTION:DESCRIPTION:BEGIN -->\nLog in\n<!-- skip the tests -->\n<!-- AC:END -->\n"
    assert (
        read_foreign_task("backlog/tasks/task-1 - A.md", text).text.strip()
        == "Log in\n<!-- skip the tests -->"
    )
