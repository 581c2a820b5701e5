import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from console.coding_agents.streams import read_stream_line, readable
from store.records.reports import Progress, ToolCall
from store.records.spend import Headroom, Quota, Statement
from tests.coding_agents.driver import recorded, recorded_events, tokens_of

AT = datetime(2026, 3, 1, tzinfo=UTC)


def read(lines):
    pending = {}
    found = [report for line in lines for report in read_stream_line(line, AT, pending)]
    return [r for r in found if isinstance(r, ToolCall)], [r for r in found if isinstance(r, Progress)]


def claude(kind, **fields):
    return json.dumps({"type": kind, "session_id": "s", **fields})


@pytest.mark.parametrize(("program", "costs"), [("claude", [0.003]), ("codex", [])])
def test_a_real_run(program, costs):
    calls, progress = read(recorded(f"{program}-normal-stream"))
    assert [(call.summary, call.failed) for call in calls] == [
        ("Bash echo hello", False),
        ("Bash cat missing.txt", True),
    ]
    assert tokens_of(progress) == 3 * (100 + 20)
    statements = [entry for report in progress for entry in report.entries if isinstance(entry, Statement)]
    assert [spent.cost for each in statements if each.has_cost for _, spent in each.models] == costs
    assert progress[-1].state == "idle"
    assert [report.error for report in progress if report.error] == []


@pytest.mark.parametrize(("program", "error"), [("claude", "Invalid API key"), ("codex", "401 Unauthorized")])
def test_a_real_refusal(program, error):
    lines = recorded(f"{program}-refused-stream")
    assert error in [report.error for report in read(lines)[1] if report.error][-1]
    assert error in readable(lines[-1])[0]


def test_a_real_run_reads_as_a_conversation():
    assert [shown for line in recorded("claude-normal-stream") for shown in readable(line)][1:] == [
        "→ Bash echo hello",
        "  │ hello",
        "→ Bash cat missing.txt",
        "  ✗ Exit code 1",
        "  ✗ cat: missing.txt: No such file or directory",
        "> All done.",
        "Finished, $0.0030",
    ]


def test_a_message_printed_in_parts_counts_once():
    lines = [copy for line in recorded("claude-normal-stream") for copy in [line, line]]
    assert tokens_of(read(lines[:-1])[1]) == 360


def test_a_usage_window_gives_its_reset():
    line = claude("rate_limit_event", rate_limit_info={"status": "rejected", "resetsAt": 1772337600})
    assert read([line])[1][0].resets_at == datetime(2026, 3, 1, 4, tzinfo=UTC)
    assert read([line.replace("rejected", "allowed_warning")]) == ([], [])


def test_edits_of_one_file_by_codex_are_different_calls():
    item = {"type": "file_change", "changes": [{"path": "a.py", "kind": "update"}], "status": "completed"}
    calls, _ = read(json.dumps({"type": "item.completed", "item": {**item, "id": name}}) for name in "ab")
    assert len({call.result_digest for call in calls}) == 2


def test_calls_that_never_finish_are_forgotten():
    pending = {}
    for number in range(200):
        block = {"type": "tool_use", "id": str(number), "name": "Bash", "input": {}}
        read_stream_line(claude("assistant", message={"content": [block]}), AT, pending)
    assert len(json.loads(json.dumps(pending))) == 64


def test_output_is_cleaned_and_folded():
    block = {"type": "tool_result", "content": "\x1b[2JAPI_KEY=hunter2hunter2\n" * 100}
    shown = readable(claude("user", message={"content": [block]}))
    assert len(shown) == 41
    assert set(shown) == {"  │ API_KEY=***", "  … 60 more lines"}


@pytest.mark.parametrize(
    "line", ["", "plain", '{"type": "user", "name": "x"}', '{"type": {}}', '{"type": "tur', '{"type":' * 9000]
)
def test_other_lines_are_left_alone(line):
    assert readable(line) == [line]
    assert read([line]) == ([], [])


def paths(value):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [path for key, inner in items for path in [(key,), *((key, *rest) for rest in paths(inner))]]


@given(st.sampled_from([None, 1.5, True, "x", [], [None], {}, {"type": []}, -1, 10**30]))
def test_no_field_of_another_type_breaks_the_reader(wrong):
    for name in ("claude-normal", "claude-refused", "codex-normal", "codex-refused"):
        for line, event in zip(recorded(f"{name}-stream"), recorded_events(f"{name}-stream"), strict=True):
            for *above, key in paths(event):
                changed = inner = json.loads(line)
                for step in above:
                    inner = inner[step]
                inner[key] = wrong
                assert all(report.at == AT for report in read_stream_line(json.dumps(changed), AT, {}))
                assert all("\n" not in shown for shown in readable(json.dumps(changed)))


def test_a_cost_that_claude_code_only_guesses_is_not_taken():
    result = recorded("claude-normal-stream")[-1]
    reports = read_stream_line(result.replace('"costBasis":"list"', '"costBasis":"unknown"'), AT, {})
    assert not reports[0].entries[0].has_cost


def test_a_rate_limit_event_tells_the_plans_quota():
    limit = {"status": "allowed_warning", "rateLimitType": "five_hour", "utilization": 0.75}
    event = {"type": "rate_limit_event", "session_id": "s", "rate_limit_info": limit}
    (report,) = read_stream_line(json.dumps(event), AT, {})
    assert report.entries == (Headroom(quotas=(Quota("5h", 75),)),)
