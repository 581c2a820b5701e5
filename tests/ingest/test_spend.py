"""Each token counts once, whatever tells of it, and has the best price that is known."""

import json
import os
import uuid
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from console.ingest.ingest import Ingest
from console.ingest.list_prices import look_up
from console.workspace.options import Options
from console.workspace.workspace import Workspace
from tests.support.fleet import at
from tests.support.postgres import postgres, postgres_session, postgres_url  # noqa: F401

RECORDED = Path(__file__).parents[1] / "coding_agents/recorded"
LISTED = "claude-opus-4-6"
"""$5 a million tokens in, $25 out, $0.50 from the cache, and $6.25 or $10 into it."""
CALL = {"input_tokens": 1000, "output_tokens": 200, "cache_read_tokens": 10_000, "cache_write_tokens": 800}
AT_LIST_PRICE = 0.02


class ClaudeTranscript:
    def __init__(self, cwd, rows=(), path=None):
        self.id, self.cwd = str(uuid.uuid4()), str(cwd)
        self.path = path or Path.home() / f".claude/projects/any/{self.id}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.rows = []
        self.add(*rows)

    def add(self, *rows):
        self.rows += rows
        with self.path.open("a") as file:
            file.writelines(json.dumps(row) + "\n" for row in rows)

    def call(self, model=LISTED, **more):
        """Two rows, as for a message of two blocks. Only the second has all the output."""
        usage = {"input_tokens": 1000, "cache_read_input_tokens": 10_000, "cache_creation_input_tokens": 800}
        message = {"id": f"msg_{uuid.uuid4().hex}", "model": model, "content": []}
        row = {"type": "assistant", "cwd": self.cwd, "timestamp": datetime.now(UTC).isoformat()}
        for output in (1, 200):
            self.add(row | {"message": message | {"usage": usage | {"output_tokens": output} | more}})

    def state(self, calls, cost, model=LISTED, **more):
        tokens = {"inputTokens": 1000, "outputTokens": 200, "cacheReadInputTokens": 10_000}
        figures = {key: count * calls for key, count in (tokens | {"cacheCreationInputTokens": 800}).items()}
        models = {model: figures | {"costUSD": cost}}
        self.add({"type": "cost-state", "totalCostUSD": cost, "modelUsage": models, **more})

    def subagent(self):
        return ClaudeTranscript(self.cwd, path=self.path.with_suffix("") / "subagents/agent-1.jsonl")

    def fork(self):
        return ClaudeTranscript(self.cwd, [row for row in self.rows if row["type"] == "assistant"])


@pytest.fixture
def session(fleet):
    return ClaudeTranscript(fleet.root)


def spent(fleet, *flags):
    """The one model's row. A test may run across midnight."""
    (row,) = json.loads(fleet.ok(*flags, "usage", "--since", "1d", "--by", "model", "--json").out)
    return row


def assert_spent(fleet, calls, cost, estimated=False):
    row = spent(fleet)
    assert {kind: row[kind] for kind in CALL} == {kind: count * calls for kind, count in CALL.items()}
    assert row["cost"] == pytest.approx(cost)
    assert row["estimated"] is estimated


def test_the_programs_figure_replaces_the_estimate_and_prices_replace_both(fleet, session):
    session.call()
    session.subagent().call()
    assert spent(fleet, "--read-only")["cost"] == 2 * AT_LIST_PRICE
    assert_spent(fleet, 2, 2 * AT_LIST_PRICE, estimated=True)
    session.state(2, 0.5)
    assert_spent(fleet, 2, 0.5)
    fleet.configure(f'[prices."{LISTED}"]\ninput = 1000\noutput = 0\ncache_read = 0\ncache_write = 0')
    assert_spent(fleet, 2, 2)


@pytest.mark.parametrize("order", ["as it happens", "parent first", "fork first"])
def test_a_resume_and_a_fork_pay_only_for_their_own_calls(fleet, session, order):
    session.call()
    session.subagent().call()
    session.state(2, 0.2)
    if order == "as it happens":
        assert_spent(fleet, 2, 0.2)
    session.call()
    session.state(3, 0.5)
    fork = session.fork()
    fork.call()
    fork.state(4, 0.6)
    if order == "fork first":
        os.utime(fork.path, (fork.path.stat().st_mtime - 60,) * 2)
    assert_spent(fleet, 4, 0.6)


def test_a_killed_run_is_estimated_beside_the_total_that_forgot_it(fleet, session):
    for _ in range(3):
        session.call()
    session.state(1, 0.1)
    assert_spent(fleet, 3, 0.3, estimated=True)


@pytest.mark.parametrize("name", [LISTED, f"{LISTED}[1m]", "an-alias"])
def test_a_total_adds_the_calls_that_no_row_shows_whatever_it_calls_the_model(fleet, session, name):
    session.call()
    session.state(2, 0.5, model=name)
    assert_spent(fleet, 2, 0.5)


def test_an_unknown_model_is_unpriced_until_its_program_states_a_cost(fleet, session):
    session.call("house-model")
    session.state(1, 9, "house-model", hasUnknownModelCost=True)
    assert spent(fleet)["cost"] is None
    assert spent(fleet)["unpriced_tokens"] == 12_000
    assert "house-model has no price" in fleet.ok("usage", "--since", "1d").out
    session.state(1, 0.1, "house-model")
    assert_spent(fleet, 1, 0.1)
    ClaudeTranscript(fleet.root).call("house-model")
    assert_spent(fleet, 2, 0.2, estimated=True)


def test_a_write_to_the_cache_for_an_hour_costs_more(fleet, session):
    session.call(cache_creation={"ephemeral_1h_input_tokens": 800})
    assert_spent(fleet, 1, AT_LIST_PRICE + 0.003, estimated=True)


def test_a_listed_price_has_its_tiers_and_is_found_under_a_hosts_name():
    (_, short), (start, long) = look_up("us.anthropic.claude-sonnet-4-5-20250929-v1:0").tiers
    assert start == 200_000
    assert long.input == 2 * short.input == 6


def test_what_a_hook_and_a_transcript_both_tell_counts_once(fleet, session):
    session.call()
    session.state(1, 0.1)
    hooked = {"type": "progress", "program": "claude", "session": session.id}
    call = {"message_id": session.rows[0]["message"]["id"], "model": LISTED, "usage": CALL}
    fleet.mail("coder", hooked | call)
    fleet.mail("coder", hooked | {"cost": 0.1})
    assert_spent(fleet, 1, 0.1)
    assert fleet.agent("coder")["cost"] == 0.1
    assert fleet.agent("coder")["tokens"] == 2000


def test_other_folders_and_broken_rows_count_nothing(fleet, session, tmp_path):
    ClaudeTranscript(tmp_path).call()
    session.call()
    session.add({"type": "assistant", "message": {"usage": {"output_tokens": -5, "input_tokens": "9"}}})
    session.add({"type": "cost-state", "totalCostUSD": float("nan"), "modelUsage": [1]})
    with session.path.open("a") as file:
        file.write('{"output_tokens"\n' + json.dumps(session.rows[0]).replace("msg_", "torn_"))
    assert_spent(fleet, 1, AT_LIST_PRICE, estimated=True)


def test_a_long_transcript_is_taken_in_steps(fleet, session):
    for _ in range(500):
        session.call()
    fleet.mail("coder", {"type": "progress", "program": "claude", "session": session.id})
    with closing(Workspace(Options(fleet.root))) as workspace:
        ingest = Ingest(workspace, is_monitor=True)
        while not ingest.spend.has_more:
            ingest.changes(None)
        assert 0 < workspace.fleet.agents["coder"].usage.cost < 250 * AT_LIST_PRICE
    assert_spent(fleet, 500, 500 * AT_LIST_PRICE, estimated=True)


def test_an_older_codex_counts_by_its_totals_and_tells_its_context_and_quota(fleet):
    def count(calls):
        last = {"input_tokens": 1100, "cached_input_tokens": 1000, "output_tokens": 20}
        total = {key: tokens * calls for key, tokens in last.items()}
        info = {"total_token_usage": total, "last_token_usage": last, "model_context_window": 11_200}
        limits = {"primary": {"used_percent": 42.0, "window_minutes": 300}}
        return {"type": "event_msg", "payload": {"type": "token_count", "info": info, "rate_limits": limits}}

    parent = str(uuid.uuid4())
    for thread, origin, calls in ((parent, None, (1, 1, 2)), (str(uuid.uuid4()), parent, (1, 2, 3))):
        head = {"id": thread, "forked_from_id": origin, "cwd": str(fleet.root)}
        model = {"type": "turn_context", "payload": {"model": "gpt-5.3-codex"}}
        path = Path.home() / f".codex/sessions/2026/03/01/rollout-{thread}.jsonl"
        ClaudeTranscript(
            fleet.root, [{"type": "session_meta", "payload": head}, model, *map(count, calls)], path
        )
    assert spent(fleet)["input_tokens"] == 300
    assert spent(fleet)["cost"] == pytest.approx(3 * 0.00063)
    shown = fleet.ok("show", fleet.list("usage", "--since", "1d")[0]["key"]).out
    assert "10% of 11,200 tokens" in shown
    assert "42% of 5h" in shown


def test_a_stream_alone_gives_its_runs_whole_output_and_cost(fleet):
    stream = RECORDED / "claude-normal-stream.jsonl"
    fleet.configure(f'[agents.boxed]\ncommand = ["cat", "{stream}"]')
    fleet.start_monitor()
    assert fleet.wait_state("boxed", "stopped")["cost"] == 0.003
    assert spent(fleet)["output_tokens"] == 60
    assert fleet.agent("boxed")["context_window"] == 1_000_000


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_mailbox_lines_are_summed_by_agent_model_and_day(fleet, request, database):
    if database == "postgres":
        fleet.env = {"AGENT_CONSOLE_DB": request.getfixturevalue("postgres_url")}
    line = {"type": "progress", "model": LISTED, "message_id": "m1", "usage": CALL}
    fleet.mail("a", line | {"usage": {"input_tokens": 1000}}, -24 * 60)
    fleet.mail("a", line, -24 * 60)
    fleet.mail("a", line | {"message_id": "m2"}, 0)
    fleet.mail("b", line | {"model": "house-model"}, 0)
    fleet.once(1)

    def costs(*flags):
        return {row["key"]: row["cost"] for row in fleet.list("usage", *flags, now=at(2))}

    assert costs() == {"a": AT_LIST_PRICE, "b": None}
    assert costs("--since", "2d", "--by", "model") == {LISTED: 2 * AT_LIST_PRICE, "house-model": None}
    assert list(costs("--since", "2d", "--by", "day").values()) == [AT_LIST_PRICE, AT_LIST_PRICE]
    shown = fleet.agent("a", now=at(2))
    assert shown["tokens"] == 4000
    assert shown["cost_today"] == AT_LIST_PRICE
    assert shown["cost_per_hour"] == pytest.approx(6 * AT_LIST_PRICE)
    assert fleet.agent("a", now=at(11))["cost_per_hour"] == 0


def test_a_reported_cost_is_a_running_total_of_its_session(fleet):
    fleet.mail("a", {"type": "progress", "model": LISTED, "usage": CALL})
    for session, cost in (("s1", 0.5), ("s2", 1), ("s1", 0.75), ("s1", 0.75), ("s2", 0.25)):
        fleet.mail("a", {"type": "progress", "cost": cost, "session": session})
    for message_id, tokens in (("m1", 10), ("m1", 25), ("m2", 5)):
        fleet.mail("a", {"type": "progress", "tokens": tokens, "message_id": message_id})
    assert fleet.agent("a")["cost"] == 2
    assert fleet.agent("a")["tokens"] == 2030


@pytest.mark.parametrize(
    ("config", "flags", "cause"),
    [
        ("", ["--since", "lately"], "'lately' is not a time"),
        ("", ["--since", "2999-01-01"], "is in the future"),
        ("[prices.m]\ninput = -1\noutput = 1", [], "input: must be a number from 0"),
        ("[prices.m]\ninput = 1", [], "output = 15"),
        ("[prices.gpt-5.3]\ninput = 1\noutput = 1", [], '[prices."gpt-5.3"]'),
        ('[budget]\ndaily = "$5"', [], "daily: must be a number"),
        ("[policy]\ndaily_budget = 0", [], "daily_budget: must be a number"),
    ],
)
def test_a_bad_time_price_or_budget_is_refused_with_its_cause(fleet, config, flags, cause):
    fleet.configure(config)
    ran = fleet.run("usage", *flags)
    assert ran.code == 2
    assert cause in ran.err
