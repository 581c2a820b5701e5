import json
import re

import pytest

from console.diagnosis.builtin import builtin_rules, required_text
from console.diagnosis.diagnose import diagnose
from console.diagnosis.rules import PLACEHOLDER, compiled
from console.diagnosis.things import PLACEHOLDERS
from tests.support.real_data import DATA, needs_real_data

FAILURES = {
    "config": [
        ("Missing environment variable: `MODEL_KEY`.", "MODEL_KEY is not set"),
        ("KeyError: 'QUEUE_URL'", "QUEUE_URL is not set"),
        ("run.sh: line 4: REGION: unbound variable", "REGION is not set"),
        ("error: DEMO_TOKEN is not set", "DEMO_TOKEN is not set"),
        ("Not logged in · Please run /login", "no API key or login"),
        ("Invalid API key · Fix external API key", "rejected the API key"),
        ("API Error: 401 OAuth token has expired", "expired"),
        ("unexpected status 401 Unauthorized", "was rejected"),
        ("NotFoundError: The model `tiny-9` does not exist", "model tiny-9 is unknown"),
        ("Error code: 400 - Unsupported parameter: 'top_k'", "model setting"),
        ("tomllib.TOMLDecodeError: Expected '=' (at line 2, column 5)", "settings file"),
        (
            "Error: 'max_tokens' is too large: 9000. This model's maximum context length is 8192",
            "model setting",
        ),
        ("worker: error: unrecognized arguments: --fast", "wrong argument"),
        ("sh: 1: /opt/env/bin/python: not found", "/opt/env/bin/python does not exist"),
        ("Error: spawn /opt/tools/rg ENOENT", "/opt/tools/rg does not exist"),
        ("start: fork/exec /opt/tools/rg: no such file or directory", "/opt/tools/rg does not exist"),
        ("fatal: not a git repository (or any parent)", "git repository"),
        ("git@example.org: Permission denied (publickey).", "remote"),
    ],
    "environment": [
        ("ModuleNotFoundError: No module named 'yarl'", "Python module yarl is missing"),
        ("Error: Cannot find module 'left-pad'", "Node module left-pad is missing"),
        ("bash: line 1: rg: command not found", "command rg is not installed"),
        ("Error: spawn rg ENOENT", "command rg is not installed"),
        ("Could not run `rg -n x`: No such file or directory (os error 2)", "command rg is not installed"),
        ("zsh: command not found: rg", "command rg is not installed"),
        ('exec: "rg": executable file not found in $PATH', "command rg is not installed"),
        ("java.lang.OutOfMemoryError: Java heap space", "out of memory"),
        ("write /var/x: no space left on device", "disk is full"),
        ("Error: ENOSPC: System limit for number of file watchers reached", "limit on open files"),
        ("PermissionError: [Errno 13] Permission denied: '/srv/a'", "no permission for /srv/a"),
        ("listen tcp :80: bind: address already in use", "port"),
        ("tls: x509: certificate signed by unknown authority", "certificate"),
        ("Error: getaddrinfo EAI_AGAIN api.example.org", "host name"),
        ("httpx.ProxyError: 407", "proxy"),
        ("Cannot connect to the Docker daemon at unix:///run/d.sock", "Docker"),
        ("TypeError: terminated", "network"),
        ("TypeError: fetch failed", "network"),
        ("exec /app/run: exec format error", "another machine"),
    ],
    "task": [
        ("Prompt is too long", "context window"),
        ("ERROR: Codex ran out of room in the model's context window.", "context window"),
        ("Error during compaction: conversation too long", "context window"),
        ("Error code: 413", "context window"),
        ("stopped: too many consecutive mistakes", "could not be parsed"),
        ("runner.MaxStepsError: 40", "steps"),
        ("halting: detected a tool loop", "loop"),
        ("3 failing", "tests fail"),
        ("Error: Reached max turns (30)", "steps"),
        ("===== 2 failed, 40 passed in 3.10s =====", "tests fail"),
        ("FAILED tests/test_a.py::test_b - KeyError: 'x'", "tests fail"),
        ("CONFLICT (content): Merge conflict in a.py", "conflict"),
    ],
    "code": [
        ("AttributeError: module 'llm' has no attribute 'RateLimitError'", "AttributeError"),
        ("KeyError: 'choices'", "KeyError: 'choices'"),
        ("TypeError: plan.steps is not iterable", "TypeError: plan.steps is not iterable"),
        ("panic: runtime error: index out of range [3] with length 2", "index out of range"),
        ("thread 'main' panicked at src/plan.rs:10:5:", "panicked"),
        ('Exception in thread "main" java.lang.NullPointerException', "NullPointerException"),
        ("API Error: 400 due to tool use concurrency issues.", "malformed request"),
    ],
}


@pytest.mark.parametrize(
    ("category", "line", "cause"), [(name, *case) for name, cases in FAILURES.items() for case in cases]
)
def test_kinds_of_failure(category, line, cause):
    found = diagnose(f"starting\n{line}\n")
    assert found.category == category
    assert found.evidence == line
    assert found.provider_limit is False
    assert cause in found.cause


@pytest.mark.parametrize(
    ("log", "waiting_cures_it"),
    [
        ("API Error: Request rejected (429)", True),
        ("Server is temporarily limiting requests (not your usage limit)", True),
        ("You've hit your session limit · resets 3:45pm", True),
        ("ERROR: You’ve hit your usage limit. Try again at 4:10 PM.", True),
        ("API Error: Repeated 529 Overloaded errors", True),
        ("API Error: 500 Internal server error", True),
        ("Selected model is at capacity", True),
        ("We're currently experiencing high demand", True),
        ("429 You exceeded your current quota.\nPlease retry in 12s.", True),
        ("Error during compaction: You've hit your limit · resets 4pm", True),
        ("● Reading the plan\n  ⎿  5-hour limit reached", True),
        ("WARNING rate limit reached", True),
        ("Credit balance is too low", False),
        ("Quota exceeded. Check your plan and billing details.", False),
        ("Your workspace is out of credits", False),
        ("You hit your spend cap", False),
        ("spend limit reached", False),
        ("RateLimitError: 429 insufficient_quota\nThe provider has rate limited you.", False),
        ("Error code: 429 - {\n  'code': 'insufficient_quota'\n}", False),
        ("Unable to connect to API", False),
    ],
)
def test_only_limits_that_end_by_themselves_are_provider_limits(log, waiting_cures_it):
    found = diagnose(log)
    assert (found.category, found.provider_limit) == ("environment", waiting_cures_it)


def test_no_pattern_repeats_without_a_bound():
    """This is what keeps the search linear in the length of a line."""
    for rule in builtin_rules():
        for pattern in (rule.pattern, rule.near or ""):
            bare = re.sub(r"\\.|\[(?:\\.|[^\]\\])+\]", "x", pattern)
            assert not re.search(r"[*+]|,\}", bare), pattern


def test_every_rule_can_fill_its_texts_and_has_a_short_first_fix():
    for rule in builtin_rules():
        needed = set(PLACEHOLDER.findall(" ".join((rule.cause, *rule.fixes))))
        assert needed <= {*compiled(rule.pattern).groupindex, *PLACEHOLDERS, "line"}, rule.pattern
        assert len(rule.fixes[0]) <= 70, rule.fixes[0]


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        (r"No (?:such|other thing) hosts?", " host"),
        (r"\.lock\d{1,3}", ".lock"),
        ("ab|cd", ""),
        (r"[(]ab", "ab"),
    ],
)
def test_the_prefilter_asks_only_for_what_every_match_has(pattern, text):
    assert required_text(pattern) == text


@needs_real_data
def test_real_logs():
    rows = [json.loads(line) for line in (DATA / "crash-logs.jsonl").read_text("utf-8").splitlines()]
    pairs = [(row["category"], diagnose(row["log"]).category) for row in rows]
    assert sum(label == found for label, found in pairs) >= 0.9 * len(pairs)
    assert {found for label, found in pairs if label == "unknown"} == {"unknown"}


@pytest.mark.parametrize(
    ("log", "category"),
    [
        ("-bash: /opt/agent/run: Permission denied", "environment"),
        ("note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace", "code"),
        ("Error: the worker exited. This is often caused by: a missing API key, or a full disk", "unknown"),
    ],
)
def test_a_login_shell_is_no_diff_and_a_guess_is_no_cause(log, category):
    assert diagnose(log).category == category
