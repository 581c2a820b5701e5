"""The line is found by structure, whether or not a rule knows it."""

import json
import shutil
import subprocess
import sys

import pytest

from console.diagnosis.diagnose import diagnose
from console.diagnosis.fingerprint import line_digest
from store.records.diagnosis import Exit

FAILED = Exit(code=1)
TRACE = 'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n    run()\n'
CHAINED = "\n\nDuring handling of the above exception, another exception occurred:\n\n"

# The line that matters is the one that mentions the flange.
UNNAMED = [
    "round 2\n[planner] giving up: the flange is bent",
    "FATAL flange bent\nINFO shutting down\nERROR exiting with status 1",
    "ERROR telemetry: connection refused\nloading the plan\nERROR flange bent",
    "Error: 429 Too Many Requests\nError: flange bent",
    "Error: flange bent\nError: failed to start the planner\n1 of 3 steps failed",
    "frob: flange has no holes\nmake: *** [Makefile:2: all] Error 2",
    "Error: flange bent\nnpm ERR! a@1.0.0 start: `node a.js`\nnpm ERR! Exit status 1",
    "Error: flange bent\nCheck the manual for what to do.\nIt cannot be mended from here.",
    "2026/03/01 10:00:00 the flange is bent\nexit status 1",
    "Error: the planner broke down\n\nCaused by:\n    0: stage two\n    1: flange bent",
    "a.PlanFault: stage two\n\tat a.B.c(B.java:3)\nCaused by: a.Jam: flange bent\n\t... 1 more",
    f"{TRACE}plan.Jam: flange bent{CHAINED}{TRACE}plan.Broke: stage two",
    f"{TRACE}KeyError: 'x'{CHAINED}{TRACE}plan.Jam: flange bent",
    f"{TRACE}plan.Jam: flange bent\nsee tray two",
    'level=error msg="cannot connect"\nlevel=fatal msg="flange bent" part=main',
    json.dumps({"level": 60, "err": {"message": "flange bent"}, "msg": "giving up"}),
    "E0301 10:00:00.000001 7 main.go:9] flange bent",
    "Starte\nFehler beim Biegen: flange",
    "Démarrage\nÉchec du pliage de la flange",
    "Запуск\nОшибка: flange погнут",
    "起動中\nflange を曲げられません",
    "❌ flange bent",
    "Error: flange bent\nError: ShardCannotStart\nERROR Shard 0 failed to start",
    "./run.sh: line 9: flange[*]: odd subscript",
    "Error: flange bent\nMCP error -32000: Connection closed",
    "Error: 429 Too Many Requests\nbending\nError: failed to bend the flange",
    "The plan is invalid:\n  - flange: must be round",
    "fatal: flange bent\nhint: it is not safe to go on",
    f"{TRACE}Jam: flange bent\nException ignored in: <function A.__del__>\n{TRACE}AttributeError: no b",
    f"{TRACE}Jam: flange bent\n" + "INFO a worker is told\n" * 4,
    "╭─ Traceback ─╮\n│ ❱ 3 │ run() │\n╰─────╯\nJam: flange bent",
    "Error: flange bent\nMar 01 10:00:00 box systemd[1]: a.service: Start request repeated too quickly.",
    json.dumps({"type": "result", "is_error": True, "result": "flange bent"}),
]


@pytest.mark.parametrize("log", UNNAMED)
def test_with_no_rule_the_cause_is_the_line(log):
    found = diagnose(log, FAILED)
    assert found.evidence == next(line.strip() for line in log.split("\n") if "flange" in line)
    assert "flange" in found.cause
    assert found.category == "unknown"
    assert found.source == "last_error"
    assert found.provider_limit is False


PYTHON_CHAIN = (
    "try: raise LookupError('flange ' + 'bent')\nexcept Exception as e: raise OSError('run failed') from e"
)
RUBY_CHAIN = """eval("begin; raise 'flange bent'; rescue; raise 'step failed'; end", nil, 'a.rb')"""
NODE_CHAIN = "throw new Error('stage two', {cause: new Error('flange bent')})"
PYTHON_PARENT = (
    "import subprocess; subprocess.run('echo frob: flange bent, no go >&2; exit 3', shell=1, check=1)"
)


@pytest.mark.parametrize(
    ("command", "start"),
    [
        ([sys.executable, "-c", PYTHON_CHAIN], "LookupError: flange bent"),
        ([sys.executable, "-c", PYTHON_PARENT], "frob: flange bent"),
        (
            ["node", "-e", NODE_CHAIN],
            "[cause]: Error: fl",
        ),
        (["ruby", "-e", RUBY_CHAIN], "a.rb:1:in"),
        (["perl", "-e", "die 'flange bent'"], "flange bent at"),
    ],
)
def test_real_crashes(command, start):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    run = subprocess.run(command, capture_output=True, text=True)
    evidence = diagnose(run.stderr, Exit(code=run.returncode)).evidence
    assert evidence.startswith(start)
    assert "flange bent" in evidence


@pytest.mark.parametrize(
    ("log", "exit"),
    [
        (
            "thread 'main' panicked at a.rs:1:2:\nflange bent\nnote: run with `RUST_BACKTRACE=1`",
            Exit(code=101),
        ),
        ("terminate called after throwing an instance of 'Jam'\n  what():  flange bent", Exit(code=134)),
        (
            "Could not sum up: 'flange' object has no attribute 'x'\n1 of 3 checks failed\nSome tests failed",
            FAILED,
        ),
        ("[relay] Unhandled promise rejection: flange bent", FAILED),
    ],
)
def test_a_bug_is_shown_by_its_own_message(log, exit):
    found = diagnose(log, exit)
    assert "flange" in found.evidence
    assert found.category == "code"


NOISE = "ERROR metrics push {}: connection refused"
LIMIT = "Error: 429 Too Many Requests"


@pytest.mark.parametrize(
    ("log", "evidence"),
    [
        (f"ERROR flange bent\n{NOISE.format(7)}", "ERROR flange bent"),
        (f"laippa vääntynyt\n{NOISE.format(7)}\nall done", "laippa vääntynyt"),
        ("ERROR flange bent\n" + f"{NOISE.format(7)}\n" * 20, "ERROR flange bent"),
        (f"{NOISE.format(7)}", None),
        (f"reading notes.txt\n{NOISE.format(7)}", None),
        (f"laippa\n{LIMIT}", LIMIT),
    ],
)
def test_what_good_runs_printed_is_not_blamed_unless_it_is_a_limit(log, evidence):
    familiar = {line_digest(line) for line in (NOISE.format(1), "all done", LIMIT)}
    assert diagnose(log, FAILED, familiar=familiar).evidence == evidence


@pytest.mark.parametrize(
    ("line", "thing"),
    [
        ("Error: connect ECONNREFUSED 127.0.0.1:5432", "127.0.0.1:5432"),
        ("HTTPConnectionPool(host='db', port=81): Connection refused", "db:81"),
        ("Error: getaddrinfo ENOTFOUND api.example.org", "api.example.org"),
        ("Error: listen EADDRINUSE: address already in use :::3000", "port 3000"),
        ("Error: the model `tiny-9` does not exist", "tiny-9"),
        ("Error: QUEUE_URL is malformed", "QUEUE_URL"),
        ("Error: the provider rejected ACME_API_KEY", "ACME_API_KEY"),
        ("ERROR could not parse /etc/writer/limits.yaml", "/etc/writer/limits.yaml"),
        ("cp: cannot stat '/srv/in/a': No such file or directory", "/srv/in/a"),
        ("worker: error: unrecognized arguments: --fast", "--fast"),
        ("ImportError: libGL.so.1: cannot open shared object file", "libGL.so.1"),
        ("Error code: 400 - Unsupported parameter: 'top_k'", "top_k"),
        ("Error: flange bent in /srv/plans/a.json", "/srv/plans/a.json"),
    ],
)
def test_the_first_fix_names_the_thing(line, thing):
    assert thing in diagnose(line, FAILED).fixes[0]


@pytest.mark.parametrize(
    ("line", "is_waited_out"),
    [
        ("Error: sent too many tokens, past the tokens-per-minute limit", True),
        ("Error: 503 Service Unavailable from https://api.anthropic.com/v1/messages", True),
        ("Error: the daily quota is used up; it resets at midnight", True),
        ("Error: the model is busy", True),
        ("Rate limit reached on tokens per minute: Limit 6000, Used 5000, Requested 1400", True),
        ("Rate limit reached on tokens per minute: Limit 6000, Used 0, Requested 9000", False),
        ("Error: 503 Service Unavailable from https://shop.example.org/cart", False),
        ("Error: 502 Bad Gateway from http://localhost:8000/v1/chat/completions", False),
        ("litellm.InternalServerError: AcmeException - Connection error.", False),
        ("Error: API rate limit exceeded for user ID 7", False),
        ("Error: 429 your balance is used up, recharge it", False),
        ("Error: 429 Quota exceeded for metric: requests per day, limit: 0", False),
    ],
)
def test_only_a_providers_passing_limit_is_waited_out(line, is_waited_out):
    assert diagnose(line, FAILED).provider_limit is is_waited_out
