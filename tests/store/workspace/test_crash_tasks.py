from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from store.records.vocabulary import Language, Reason, TaskStatus
from store.workspace.compose import crash_task_text, report_text
from store.workspace.documents import read_document
from store.workspace.markdown import fenced, inline
from store.workspace.read import read_task
from tests.store.workspace.samples import AT, crashes, incident


def record(number, at, tail=""):
    fields = f"- **时间**: {at.isoformat()}\n- **原因**: container_dead\n- **任务**: N/A\n"
    return f"### 崩溃 #{number}\n{fields}- **日志尾部**:\n```\n{tail}"


def fleets_task(tails):
    records = "".join(
        record(n + 1, AT + timedelta(seconds=n), tail) + "\n```\n\n" for n, tail in enumerate(tails)
    )
    return (
        "---\nid: TASK-001\ntitle: [系统故障] Agent docs-1 反复崩溃 - 需要用户介入\n---\n\n"
        f"**Agent ID**: docs-1\n**Role**: docs\n\n## 崩溃记录\n\n{records}"
        "## Assistant 任务\n\n```\nresume\n```\n"
    )


def read_blocked(text):
    return read_task("TASK-001", TaskStatus.BLOCKED, text)


PIECES = [
    *("", "```", "````", "```python", "---", "boom", "## Assistant 任务", "## Assistant task", "### 崩溃 #2"),
    *("**Role**: other", "- **时间**: 2030-01-01T00:00:00", incident(incident_id="INC-9").mark.line()),
    *("```\n\n" + record(number, AT - timedelta(hours=1)) for number in (1, 2, 3, 4)),
]
TAILS = st.lists(st.lists(st.sampled_from(PIECES), max_size=8).map("\n".join), min_size=1, max_size=3)


@given(TAILS)
def test_a_fleets_unescaped_tails_come_back_whole(tails):
    result = read_blocked(fleets_task(tails))
    (account,) = result.accounts
    assert [crash.log_tail for crash in account.crashes] == tails
    assert account.agent_id == "docs-1"
    assert account.role == "docs"
    assert account.suspended is True
    assert result.entry.incident_id is None
    assert result.caveat is None


@given(TAILS, st.sampled_from(Language))
def test_our_crash_task_round_trips(tails, language):
    facts = incident(crashes=crashes(*tails), language=language)
    result = read_blocked(crash_task_text(facts, "TASK-001"))
    (account,) = result.accounts
    assert [(c.at, c.log_tail) for c in account.crashes] == [(c.at, c.log_tail) for c in facts.crashes]
    assert result.entry.crashed_agent == "builder_1"
    assert result.entry.incident_id == "INC-1"
    assert account.role == "builder"
    assert result.caveat is None


def test_a_cut_crash_task_still_tells_of_the_suspension():
    text = fleets_task(["first", "second"])
    result = read_blocked(text[: text.index("second") + 3])
    assert [crash.log_tail for crash in result.accounts[0].crashes] == ["first"]
    assert "crash #2 is cut short" in result.caveat


def test_a_crash_task_outside_blocked_is_no_suspension():
    assert not read_task("TASK-001", TaskStatus.DONE, fleets_task(["x"])).accounts[0].suspended


@pytest.mark.parametrize(
    ("language", "markers"),
    [
        (
            Language.ZH,
            "# 事故报告：Agent builder_1 反复崩溃|**时间**: |**Agent**: builder_1 (builder)|"
            "**崩溃次数**: 3|## 问题摘要|## 崩溃日志|## 根因分析|## 建议修复步骤",
        ),
        (
            Language.EN,
            "## Problem summary|## Crash logs|## Root cause analysis|KeyError|"
            "## Recommended fixes|1. set DB_URL",
        ),
    ],
)
def test_a_report_has_its_sections_and_folds_identical_logs(language, markers):
    text = report_text(incident(language=language))
    positions = [text.index(marker) for marker in markers.split("|")]
    assert positions == sorted(positions)
    assert text.count("\nsame log\n") == 1
    assert text.count("other log") == 1
    assert text.endswith("`agent-console resume builder_1`\n")
    document = read_document("report", "INCIDENT-x", text).entry
    assert (document.at, document.agent_id, document.incident_id) == (AT, "builder_1", "INC-1")


@pytest.mark.parametrize("language", Language)
def test_a_verdict_is_not_worded_or_read_as_a_crash_loop(language):
    facts = incident(reason=Reason.VERDICT, crashes=(), crash_count=0, language=language)
    text = crash_task_text(facts, "TASK-001")
    result = read_blocked(text)
    assert result.entry.incident_id == "INC-1"
    assert result.entry.crashed_agent is None
    assert result.accounts == ()
    assert not any(words in text + report_text(facts) for words in ("crashing", "反复崩溃"))


def test_a_secret_is_masked_before_the_tail_is_cut():
    facts = incident(crashes=crashes("sk-" + "A1b2" * 10 + " " + "x" * 1975))
    assert "A1b2" not in crash_task_text(facts, "TASK-001") + report_text(facts)


@given(st.text("a1_*`[]()<>&;#!-+=.\\~| \n", min_size=1, max_size=30).filter(str.strip))
def test_quoted_text_renders_as_itself(text):
    _, line, _ = MarkdownIt().parse(inline(text))
    assert [(token.type, token.content) for token in line.children] == [("text", " ".join(text.split()))]
    assert [token.content for token in MarkdownIt().parse(fenced(text))] == [f"{text}\n"]
