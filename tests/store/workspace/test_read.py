import json
import os
from collections import Counter

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from store.errors import UserError
from store.files.layout import CRASH_HISTORY
from store.records.entries import Document, Lock, Task
from store.records.vocabulary import TaskStatus
from store.workspace.crash_history import clear_agent
from store.workspace.fields import LARGEST_FILE, UnreadableFile, parse_time
from store.workspace.header import parse_header
from store.workspace.places import kind_of
from store.workspace.read import read, read_task
from store.workspace.scan import scan, signature
from tests.store.workspace.samples import AT, TASK, put
from tests.support.real_data import DATA, needs_real_data

PATH = "tasks/claimed/TASK-007.md"
TITLE = "[login] 修复登录: step #2"
EXPECTED = Task(
    "TASK-007", TITLE, TaskStatus.CLAIMED, "implementer", 1, ("TASK-004", "TASK-005"), "builder-1", AT
)


def reading(root, path, content):
    put(root, path, content)
    return read(root, path)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ""),
        ("\n", "\r\n"),
        ("---\nid", "\ufeff\n  \n# a comment\n---  \n# another\nid"),
        (TITLE, f'"{TITLE}"'),
        (TITLE, f"'{TITLE}' # why"),
        (TITLE, f"{TITLE}  # why"),
        (TITLE, ">-\n  [login] 修复登录:\n  step #2"),
        (TITLE, '"[login] \\u4fee复登录:\n  step #2"'),
        ("[TASK-004, TASK-005]", "\n  - TASK-004 # first\n  # and\n  - 'TASK-005'"),
        ("[TASK-004, TASK-005]", "\n- TASK-004\n- TASK-005"),
        ("[TASK-004, TASK-005]", '[\n  "TASK-004",\n  "TASK-005",\n]'),
        ("[TASK-004, TASK-005]", "TASK-004，TASK-005"),
        ("agent_id: ", "Agent-ID :\t"),
        ("claimed_at: ", "claimedAt："),
        ("priority: 1", 'PRIORITY: "1" # high\ncompleted_at: null\nextra:\n  role: nested'),
        ("role: implementer", "\x1b[1;31mrole: implementer\x1b[0m"),
        ("+00:00", "Z"),
        ("T08:05:09+00:00", " 08:05:09"),
        ("T08:05:09+00:00", " 16:05:09 +08:00"),
    ],
)
def test_a_header_as_people_save_it(tmp_path, old, new):
    result = reading(tmp_path, PATH, TASK.replace(old, new))
    assert (result.entry, result.text, result.caveat) == (EXPECTED, "请先修复登录页面。\n", None)


TITLES = (
    st.text("ab 中[]{}:#'\"\\-,&*!|>%@`", min_size=1, max_size=40)
    .map(lambda t: " ".join(t.split()))
    .filter(bool)
)
IDS = st.lists(st.integers(1, 999).map("TASK-{:03}".format), max_size=8, unique=True)


@given(
    TITLES,
    IDS,
    st.sampled_from([None, '"', "'", ">", "|"]),
    st.booleans(),
    st.booleans(),
    st.integers(20, 90),
)
def test_whatever_a_yaml_writer_writes_is_read(title, ids, style, flow, unicode, width):
    fields = {"title": title, "dependencies": ids}
    options = {"default_flow_style": flow, "allow_unicode": unicode, "width": width}
    dumped = yaml.safe_dump(fields, **options).replace("'title'", "title")
    if style and not flow:
        quoted = yaml.safe_dump({"title": title}, default_style=style, **options)
        dumped = quoted + yaml.safe_dump({"dependencies": ids})
    task = read_task("TASK-001", TaskStatus.DONE, f"---\n{dumped}---\n").entry
    assert (task.title, task.dependencies) == (title, tuple(ids))


@given(TITLES)
def test_a_fleets_unquoted_title_is_kept_whole(title):
    assert parse_header(f"---\ntitle: [x] {title}\n---\n").prose("title") == f"[x] {title}"


@given(
    st.lists(st.sampled_from([*TASK.split("\n"), "title: '", "title: !!", " - [", "{", "role: &a *a", "\0"]))
)
def test_any_jumble_is_read_or_explained(lines):
    try:
        assert read_task("TASK-007", TaskStatus.DONE, "\n".join(["---", *lines])).entry.id == "TASK-007"
    except UnreadableFile as error:
        assert str(error).startswith("the header")


@pytest.mark.parametrize(
    "text",
    [
        "20260301T080509Z",
        "2026/3/1 8:05:09",
        "2026-03-01_08-05-09",
        "2026-03-01 4:05:09 PM UTC+8",
        "1772352309",
    ],
)
def test_times(text):
    assert parse_time(text) == AT


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("# Title\n\n---\ntext", "no header"),
        (TASK[:60], "the header is not closed"),
        (
            "---\n<<<<<<< ours\nid: A\n=======\nid: B\n>>>>>>> theirs\n---\n",
            "the header holds a git conflict",
        ),
        ("---\n" + "a: b\n" * 20_000 + "---\n", "the header is over"),
        (lambda path: os.mkfifo(path), "a named pipe"),
        (lambda path: path.symlink_to(path), "a loop of symbolic links"),
        (lambda path: path.symlink_to("nowhere"), "a broken symbolic link"),
        (lambda path: path.mkdir(), "a folder"),
        (lambda path: path.write_bytes(b"x" * (LARGEST_FILE + 1)), "larger than the limit"),
    ],
    ids=range(10),
)
def test_a_bad_file_is_listed_and_explained(tmp_path, content, cause):
    (tmp_path / PATH).parent.mkdir(parents=True)
    content(tmp_path / PATH) if callable(content) else put(tmp_path, PATH, content)
    assert scan(tmp_path) == {PATH: signature(tmp_path, PATH)}
    with pytest.raises(UnreadableFile, match=f"^{cause}.*: "):
        read(tmp_path, PATH)


def test_bad_values_are_a_caveat(tmp_path):
    text = (
        TASK.replace("builder-1", "../x")
        .replace("priority: 1", "priority: soon")
        .replace("2026-03-01T", "03/01/26 ")
    )
    result = reading(tmp_path, PATH, text)
    assert (result.entry.agent_id, result.entry.priority, result.entry.claimed_at) == (None, None, None)
    assert all(word in result.caveat for word in ("../x", "soon", "03/01/26"))


def test_scan_lists_only_what_we_read(tmp_path):
    wanted = [
        PATH,
        CRASH_HISTORY,
        "current_tasks/a/b/c.md",
        ".agent-logs/a-1.log",
        "decisions/incidents/archive/INCIDENT-1.md",
    ]
    others = [
        f"{PATH}~",
        "tasks/done/.#T.md",
        "tasks/build.py",
        "decisions/index.json",
        "decisions/attachments/plan.pdf",
        "decisions/incidents/IMPLEMENTATION-SUMMARY.md",
        "decisions/facts/README.md",
        ".agent-logs/out.md",
        "current_tasks/.git/x.md",
    ]
    for path in wanted + others:
        put(tmp_path, path, "x")
    before = scan(tmp_path)
    assert set(before) == set(wanted) == set(filter(kind_of, wanted + others))
    (tmp_path / PATH).chmod(0o400)
    assert signature(tmp_path, PATH) != before[PATH]
    assert signature(tmp_path, "tasks/done/absent.md") is None


def test_a_folder_that_cannot_be_listed(tmp_path):
    put(tmp_path, "tasks/done", "x")
    assert list(scan(tmp_path)) == ["tasks/done/"]
    with pytest.raises(UnreadableFile, match="not a directory"):
        read(tmp_path, "tasks/done/")


@pytest.mark.parametrize(
    ("path", "text", "entry"),
    [
        (
            "current_tasks/manual/TASK-002.md",
            "---\nkey: manual/TASK-002\nagent_id: a-1\nintent: TASK-002: Fix: it\n"
            "started_at: 2026-03-01 08:05:09\n---\n",
            Lock("a-1", AT, "TASK-002", "Fix: it"),
        ),
        (
            "decisions/threads/x.md",
            "---\nid: THR-001\ntopic: Task TASK-003: [a] b\nstatus: Open\n"
            "started_at: 2026-03-01T08:05:09Z\n---\n",
            Document(
                "thread", "THR-001", "Task TASK-003: [a] b", AT, True, task_id="TASK-003", status="open"
            ),
        ),
        (
            "tasks/failures/TASK-003_attempt_2.md",
            "# Failure: TASK-003\n\n- agent: a-1\n- time: 2026-03-01T08:05:09+00:00\n\n"
            "## Error Detail\n---\nagent: b",
            Document(
                "failure", "TASK-003_attempt_2", "Failure: TASK-003", AT, agent_id="a-1", task_id="TASK-003"
            ),
        ),
        (
            "decisions/incidents/INCIDENT-20260301-080509.md",
            "# 事故报告\n\n**时间**：今天早上\n**Agent：** `a-1`（docs）\n",
            Document("report", "INCIDENT-20260301-080509", "事故报告", AT, agent_id="a-1"),
        ),
        ("decisions/facts/FACT-1.md", "We use \x1b[2Jtabs.", Document("fact", "FACT-1", "FACT-1")),
    ],
)
def test_locks_and_documents(tmp_path, path, text, entry):
    result = reading(tmp_path, path, text)
    assert (result.entry, result.caveat) == (entry, None)
    assert "\x1b" not in result.text


def history(agent_id, **more):
    crash = {"timestamp": AT.isoformat(), "reason": "container_dead", "task_id": None, "log_tail": "坏了"}
    return {"agent_id": agent_id, "crashes": [crash], "is_suspended": True, "assistant_task_id": "T", **more}


def test_one_bad_history_entry_spares_the_others(tmp_path):
    entries = [
        7,
        history("../x"),
        history("a", crashes=[{"timestamp": "soon"}]),
        history("b", is_suspended="false"),
    ]
    result = reading(tmp_path, CRASH_HISTORY, json.dumps({"histories": entries}))
    assert [(a.agent_id, len(a.crashes), a.suspended) for a in result.accounts] == [
        ("a", 0, True),
        ("b", 1, False),
    ]
    assert all(word in result.caveat for word in ("entry 1", "../x", "soon"))


@pytest.mark.parametrize("text", ['{"histories": [{"agent', "[]", "[" * 100_000], ids=range(3))
def test_a_broken_history_is_explained_and_never_rewritten(tmp_path, text):
    with pytest.raises(UnreadableFile):
        reading(tmp_path, CRASH_HISTORY, text)
    with pytest.raises(UserError, match="left as it is"):
        clear_agent(tmp_path, "a")
    assert (tmp_path / CRASH_HISTORY).read_text() == text


def test_clearing_an_agent_keeps_all_else(tmp_path):
    assert not clear_agent(tmp_path, "a")
    file = put(
        tmp_path, CRASH_HISTORY, json.dumps({"v": 2, "histories": [history("a", total=9), 7, history("b")]})
    )
    assert [clear_agent(tmp_path, name) for name in ("a", "a", "c")] == [True, False, False]
    cleared = history("a", total=9, crashes=[], is_suspended=False, assistant_task_id=None)
    assert json.loads(file.read_text()) == {"v": 2, "histories": [cleared, 7, history("b")]}


@needs_real_data
@pytest.mark.parametrize("name", ["suspended-agent", "crash-task-and-lock", "open-questions"])
def test_real_workspaces(name):
    root = DATA / "workspaces" / name
    expected = json.loads((DATA / "workspaces" / f"{name}.expected.json").read_text())
    readings = [read(root, path) for path in scan(root)]
    entries = [each.entry for each in readings if each.entry]
    accounts = [account for each in readings for account in each.accounts]
    kinds = Counter(entry.kind for entry in entries)
    assert {f"{e.status}/{e.id}.md": e.title for e in entries if e.kind == "task"} == expected["task_titles"]
    assert {account.agent_id: len(account.crashes) for account in accounts} == expected["crashes"]
    assert [account.agent_id for account in accounts if account.suspended] == expected["suspended"]
    assert (kinds["thread"], kinds["report"]) == (expected["threads"], expected["incidents"])
    assert not any(each.caveat for each in readings)


def test_dashes_in_a_comment_open_no_header():
    with pytest.raises(UnreadableFile, match="no header"):
        parse_header("#---")
    assert parse_header("# ---\n---\nid: TASK-1\n---\nbody").value("id") == "TASK-1"
