import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from store.mailbox.lines import conditions_json, parse_argument, parse_conditions, parse_line
from store.mailbox.tool_calls import is_polling
from store.records.reports import Argument, Checkin, Conditions, Move, Progress
from store.records.vocabulary import Activity, Phase, Verdict

NOW = datetime(2026, 3, 1, 12, tzinfo=UTC)
WRITTEN = NOW - timedelta(seconds=5)


def parse(**fields):
    return parse_line(json.dumps(fields).encode(), WRITTEN, NOW)


def test_a_checkin_keeps_only_what_it_says():
    assert parse(type="checkin", risk=0.1, state="idle", tags=["py", "py"], agent_id="other") == Checkin(
        WRITTEN, risk=0.1, state=Activity.IDLE, tags=("py",)
    )


def test_a_bom_and_crlf_read_like_a_clean_line():
    assert parse_line(b'\xef\xbb\xbf{"type": "checkin"}\r\n', WRITTEN, NOW) == Checkin(WRITTEN)


@pytest.mark.parametrize(
    ("at", "expected"),
    [
        ("2026-03-01T19:00:00+08:00", NOW - timedelta(hours=1)),
        ("2026-03-01T11:00:00", NOW - timedelta(hours=1)),
        (NOW.timestamp() - 60, NOW - timedelta(minutes=1)),
        ("2026-03-01T12:00:30Z", NOW),
    ],
)
def test_a_stated_time_wins_and_is_never_ahead(at, expected):
    assert parse(type="checkin", at=at).at == expected


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"type": "checkin", "risk": NaN}', "risk is NaN"),
        ('{"type": "checkin", "risk": "nan"}', "number from 0 to 1"),
        ('{"type": "checkin", "risk": 1e999}', "risk is Infinity"),
        ('{"type": "checkin", "risk": 1' + "0" * 400 + "}", "number from 0 to 1"),
        ('{"type": "checkin", "coherence": 1.01}', "coherence is 1.01"),
        ('{"type": "checkin", "coherence": -0.1}', "coherence is -0.1"),
        ('{"type": "checkin", "risk": true}', "risk is true"),
        ('{"type": "checkin", "void_active": "no"}', "true or false"),
        ('{"type": "checkin", "state": "busy"}', "working, idle, waiting"),
        ('{"type": "checkin", "tags": [1]}', "list of texts"),
        ('{"type": "checkin", "at": "2026-03-01T12:02:00Z"}', "in the future"),
        ('{"type": "checkin", "at": "0001-01-01T00:00:00+09:00"}', "ISO 8601"),
        ('{"type": "checkin", "at": 1e300}', "ISO 8601"),
        ('{"type": "check', "torn"),
        ('{"type": "resume"}', 'unknown type "resume"'),
        ('{"type": ["checkin"]}', "unknown type"),
        ("{}", "no type"),
        ("[1]", "one JSON object"),
        ('{"type": "tool_call"}', "names no tool"),
        ('{"type": "move", "phase": "thesis"}', "session_id"),
        ('{"type": "move", "session_id": "REV-1", "phase": "resolved"}', "thesis, antithesis, synthesis"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        pytest.param('{"type": "checkin"}' + " " * 300_000, "longer than 256 KiB", id="long"),
    ],
)
def test_a_bad_line_is_refused_with_its_cause(line, cause):
    with pytest.raises(ValueError, match=cause):
        parse_line(line.encode(), WRITTEN, NOW)


def test_a_move_is_cleaned_masked_and_bounded():
    move = parse(
        type="move",
        session_id="REV-1",
        phase="synthesis",
        root_cause="\x1b[2Jbad\ud800 key\nAPI_KEY=hunter2hunter2",
        reasoning="x" * 9000,
        concerns="just one",
        conditions={"max_risk": "0.5", "cooldown": 90, "probation": "10m"},
        verdict="Resume",
    )
    conditions = Conditions(0.5, None, timedelta(seconds=90), timedelta(minutes=10))
    argument = Argument("bad key\nAPI_KEY=***", "x" * 3999 + "…", ("just one",), conditions, Verdict.RESUME)
    assert move == Move(WRITTEN, "REV-1", Phase.SYNTHESIS, argument)


def test_progress_carries_every_signal():
    fields = {"doing": "", "tokens": 7, "message_id": "m", "cost": 0.5, "session": "s", "finished": True}
    assert parse(type="progress", resets_at="2026-03-01T15:00Z", **fields) == Progress(
        WRITTEN, resets_at=NOW + timedelta(hours=3), **fields
    )


def test_tool_calls_compare_by_content_not_by_wording():
    first = parse(type="tool_call", tool="Bash", input={"command": "ls", "description": "a"}, result="x\n")
    again = parse(type="tool_call", tool="Bash", input={"description": "b", "command": "ls"}, result="x")
    other = parse(type="tool_call", tool="Bash", input={"command": "ls"}, result="y")
    assert first == again
    assert first.summary == "Bash ls"
    assert other.input_digest == first.input_digest
    assert other.result_digest != first.result_digest


@pytest.mark.parametrize(
    ("command", "polling"),
    [
        ("sleep 30 && cat build.log", True),
        ("/bin/bash -lc 'sleep 5; curl localhost'", True),
        ("gh run view 12", True),
        ("tail -n 5 build.log", True),
        ("pytest | tail -20", False),
        ("pytest tests/test_sleep.py", False),
        ("grep 'wait' worker.py", False),
        ('grep -r "sleep 5" .', False),
        ("psql -c 'select 1'", False),
    ],
)
def test_commands_that_wait_on_purpose(command, polling):
    assert is_polling("Bash", {"command": command}) is polling


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"max_rsk": 0.5}, "unknown condition"),
        ({"cooldown": -1}, "cooldown is -1"),
        ({"cooldown": "soon"}, "like 10m"),
        ({"probation": "9999d"}, "up to 365d"),
        ({"instruction": 3}, "give a text"),
    ],
)
def test_bad_conditions_are_refused(fields, cause):
    with pytest.raises(ValueError, match=cause):
        parse_argument({"conditions": fields})


def test_conditions_survive_json():
    conditions = Conditions(0.0, 0.55, timedelta(0), timedelta(minutes=90), "先读日志")
    assert parse_conditions(json.loads(json.dumps(conditions_json(conditions)))) == conditions
    assert conditions_json(Conditions()) == {}


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("cooldown"), inner),
    max_leaves=3,
)
KEYS = st.sampled_from(["at", "risk", "tags", "input", "tokens", "resets_at", "conditions", "concerns"])


@given(st.sampled_from(["checkin", "tool_call", "progress", "move"]), st.dictionaries(KEYS, VALUES))
def test_any_line_is_a_report_or_a_value_error(kind, fields):
    try:
        assert parse(type=kind, tool="t", session_id="REV-1", phase="thesis", **fields).at <= NOW
    except ValueError as error:
        assert str(error).isprintable()
