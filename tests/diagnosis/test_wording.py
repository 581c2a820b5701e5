import pytest

from console.diagnosis.claims import claims, phrases
from console.diagnosis.diagnose import diagnose

OWN_WORDS = {
    "config": [
        "Error: the webhook secret was rejected",
        "fatal: your organisation is not entitled to run workers",
        "PlannerError: provider 'acme' has been retired",
        "error: no profile called night",
        "ERROR could not parse /etc/writer/limits.yaml",
        "Error: QUEUE_URL is malformed",
        "error: --depth must be a number",
        "错误：密钥已过期",
        "Error: workspace not found.",
        "Error: could not decrypt the stored credentials",
        "Fatal: no Workflow is defined in flows.py",
        "[provider error 400] `acme-2` is not included in your plan",
        "凭证已失效",
        "thread 'main' panicked at src/a.rs:1:2:\nthe config is missing",
    ],
    "environment": [
        "Error: ffmpeg could not be located",
        "Error: this kernel is too old",
        "Error: renderer absent, please install it",
        "The trial credit is gone.",
        "ERROR sandbox did not start",
        "Error: websocket dropped by the other side",
        "Error: the ranking service is offline",
        "Error: monthly allowance depleted",
        "Error: the cache is corrupted",
        "Error: rename failed with EXDEV",
        "worker.errors.StepTimeoutError: 30 s",
    ],
    "task": [
        "Error: the transcript does not fit",
        "Stopping: iterations exhausted",
        "[10:00:00,003: WARNING/Pool-1] TURN_CAP_REACHED",
        "Error: the model output was malformed",
        "Error: reply flagged by moderation",
    ],
    "code": [
        "Error: 400 the last message has an odd role",
        "run.sh: line 9: syntax error near 'fi'",
        "Error: invariant broken in the planner",
        "  ERROR  list is frozen\n /app/cli.js:10:44",
        "thread 'main' panicked at src/a.rs:1:2:\nno entry for key",
    ],
}


@pytest.mark.parametrize(
    ("category", "log"), [(name, case) for name, cases in OWN_WORDS.items() for case in cases]
)
def test_an_error_in_a_programs_own_words_is_placed(category, log):
    found = diagnose(log)
    assert found.category == category
    assert found.provider_limit is False
    assert found.evidence in [line.strip() for line in log.split("\n")]


@pytest.mark.parametrize(
    "log",
    [
        "Error: something went wrong",
        "Error: unknown error, url: https://example.org/v1",
        "RuntimeError: failed to start the planner",
        "Error: the run failed\n    at run (/app/a.js:1:2)",
        "API Error: 400 status code (no body)",
        "Error: the model answered. Nothing else is missing",
        "app.server - ERROR - the step gave nothing back",
        "Error: missing python, missing model",
        "RunError: nothing was produced. See the worker's log for details.",
        "I think the workspace is missing",
        "Setup\n\nThe viewer requires a recent version of Python.",
        "Requires-Python: >=3.11",
        "For local work, make a self-signed certificate first.",
        "Usage: planner [options] <goal>\nPrints a plan for the goal.",
        "Error handling\nThe token is required for private projects.\nOne\nTwo\nThree",
        "litellm.APIConnectionError: odd chunk",
        "Error: MCP error -32000: Connection closed",
        "planner.GenerationError: nothing came back",
        "Error during compaction: Request was aborted",
        "The workspace is missing\nwrote a.py\nwrote b.py\nwrote c.py",
        "| key | error: the config is missing | 3 |",
        "Exited with code 1. Possible causes:\nInvalid configuration\nNetwork error",
        "/app/cli.js:7\n" + 'var a=1;if(a){throw new TypeError("no such model")};return a;' * 5,
    ],
)
def test_words_alone_make_no_cause(log):
    assert diagnose(log).category == "unknown"


def test_words_of_two_categories_decide_nothing():
    assert diagnose("SetupError: python is missing").category == "environment"
    assert diagnose("SetupError: the password was rejected").category == "config"
    assert diagnose("SetupError: python is missing and the password was rejected").category == "unknown"


@pytest.mark.parametrize("shape", ["{code}", "API Error: {code}", "API Error: {status} {code} (retrying)"])
@pytest.mark.parametrize(
    ("code", "status", "category", "cause", "waiting_cures_it"),
    [
        ("rate_limit", 429, "environment", "rate limit", True),
        ("overloaded", 529, "environment", "overloaded", True),
        ("server_error", 500, "environment", "overloaded or down", True),
        ("billing_error", 400, "environment", "credit", False),
        ("authentication_failed", 401, "config", "rejected", False),
        ("oauth_org_not_allowed", 403, "config", "organisation", False),
        ("model_not_found", 404, "config", "model is unknown", False),
        ("max_output_tokens", 400, "task", "output limit", False),
        ("invalid_request", 400, "unknown", "rejected the request as invalid", False),
    ],
)
def test_the_codes_that_hooks_report(shape, code, status, category, cause, waiting_cures_it):
    found = diagnose(shape.format(code=code, status=status))
    assert (found.category, found.provider_limit) == (category, waiting_cures_it)
    assert cause in found.cause


def test_claims_and_phrases_name_the_same_groups():
    claimed = {group for claim in claims() for group in claim.subjects + claim.complaints}
    assert claimed | {"idle"} == set().union(*phrases().values())
    assert all(len(claim.rule.fixes[0]) <= 70 for claim in claims())
