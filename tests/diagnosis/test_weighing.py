import json
import signal
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from console.diagnosis.builtin import builtin_rules
from console.diagnosis.diagnose import diagnose, warm_up
from store.records.diagnosis import Exit
from store.text import clean

ERROR = "ModuleNotFoundError: No module named 'yarl'"
CAUSE = "Python module yarl is missing"
TRACE = 'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n    run()\n'

MERELY_QUOTED = [
    f"user\nMake this go away:\n{TRACE}{ERROR}",
    f"exec\nbash -lc 'python a.py' in /w exited 1 in 20ms:\n{TRACE}{ERROR}",
    f"● Bash(python a.py)\n  ⎿  {ERROR}",
    f"• Ran python a.py\n  └ {ERROR}",
    f"diff --git a/n b/n\n@@ -1,2 +1,2 @@\n {ERROR}\n-old\n+new",
    f"    12\t{ERROR}",
    f"tokens used\n1,200\nThe run showed {ERROR} at first.",
    f"Changes:\n- handled {ERROR}",
    f"The old `{ERROR}` came from a typo.",
    f"The {ERROR} is fixed.",
    "The client now retries on 429 Too Many Requests.",
    "Reading docs about out of memory errors",
    f"It printed:\n```\n{ERROR}\n```",
    json.dumps(
        {
            "type": "user",
            "message": {"content": [{"type": "tool_result", "is_error": True, "content": ERROR}]},
        }
    ),
    json.dumps({"type": "result", "subtype": "success", "is_error": False, "result": ERROR}),
    json.dumps({"type": "item.completed", "item": {"aggregated_output": ERROR}}),
]
SURVIVED = [
    "Error: connection refused\nconnected to the queue",
    "429 Too Many Requests, retrying in 2s\nstep 4\nstep 5\nstep 6",
    f"WARNING optional plugin: {ERROR}",
    f"WARN worker stderr: {ERROR}\nstep 2",
    "WARN could not fetch the news: connection refused",
    f"{ERROR}\n" + "INFO polling\n" * 3,
    f"{ERROR}\n" + "reading a file\n" * 11,
    f"{ERROR}\n12 passed in 0.4s",
]
NO_CAUSE = [
    "starting\nworker exited with code 1",
    '  File "a.py", line 9, in f\n    x = "connection refused"',
    "no new tasks, sleeping",
    "evaluated at 35 tokens per second",
    "checked 12 files, 0 errors",
    "The server is listening on port 3000",
    "WARNING the old flag is not supported any more",
    "wrote 429 rows to 401.csv",
]


@pytest.mark.parametrize("log", MERELY_QUOTED + SURVIVED + NO_CAUSE)
def test_no_cause_is_made_up(log):
    found = diagnose(log, Exit(code=1))
    assert (found.category, found.evidence) == ("unknown", None)
    assert found.cause == "no known cause in the log (exit 1)"
    assert found.fixes


@pytest.mark.parametrize("before", MERELY_QUOTED + SURVIVED)
def test_the_agents_own_error_counts_after_any_of_that(before):
    line = "ERROR: Missing environment variable: `MODEL_KEY`."
    assert diagnose(f"{before}\n{line}").evidence == line


@pytest.mark.parametrize(
    "prefix",
    [
        "agent-writer: ",
        "writer: ",
        "writer-1  | ",
        "0|writer  | ",
        "[2026-03-01T10:00:00] ",
        "2026-03-01 10:00:00,123 - ",
        "2026-03-01T10:00:00.123456789Z stderr F ",
        "Mar 01 10:00:00 box writer[42]: ",
        "writer-1  | 2026-03-01T10:00:00Z ",
    ],
)
def test_prefixes_change_nothing(prefix):
    def prefixed(log):
        return "".join(f"{prefix}{line}\r\n" for line in log.split("\n"))

    assert diagnose(prefixed(TRACE + ERROR)).evidence == prefix + ERROR
    assert diagnose(prefixed(MERELY_QUOTED[1])).category == "unknown"


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        ("Error: 400 Your credit\n   balance is too low", "out of credit"),
        (json.dumps({"type": "result", "is_error": True, "result": "Prompt is too long"}), "context window"),
        (json.dumps({"type": "result", "subtype": "error_max_turns", "is_error": False}), "steps"),
        (json.dumps({"type": "turn.failed", "error": {"message": "You've hit your usage limit"}}), "window"),
        (f"Error: 429 Too Many Requests\n{TRACE}ValueError: empty plan", "uncaught ValueError: empty plan"),
        ("Error: 400 Your credit bal\nance is too low", "out of credit"),
        (f"{ERROR}\nCheck your config.toml for invalid settings", CAUSE),
        ("KeyError: 'hint'\nError: 429 Too Many Requests", "rate limit"),
        (f"WARN worker stderr: {ERROR}", CAUSE),
        ("WARNING cost limit exceeded", "budget"),
        (f"{ERROR}\nWARN upload: ConnectionError: connection refused", CAUSE),
        (f"Observation: nothing\n{TRACE}{ERROR}", CAUSE),
        (f"end of a block\n```\n{TRACE}{ERROR}", CAUSE),
        (f"{ERROR}\nINFO shutting down\nINFO closed successfully\nbye", CAUSE),
        (
            f"{TRACE}OSError: certificate verify failed\n\nThe above exception was the direct cause:\n\n"
            f"{TRACE}APIConnectionError: Connection error.",
            "certificate",
        ),
    ],
)
def test_the_telling_line_is_found(log, cause):
    assert cause in diagnose(log).cause


@pytest.mark.parametrize(
    ("log", "exit", "category", "cause"),
    [
        (ERROR, Exit(signal=signal.SIGKILL), "unknown", "killed by SIGKILL"),
        (ERROR, Exit(code=137), "unknown", "killed by SIGKILL"),
        ("Error: 429 Too Many Requests", Exit(code=143), "unknown", "killed by SIGTERM"),
        ("MemoryError\n" + "step\n" * 5, Exit(code=137), "unknown", "killed by SIGKILL"),
        ("Out of memory: Killed process 7", Exit(code=137), "environment", "out of memory"),
        (ERROR, Exit(code=137, out_of_memory=True), "environment", "out of memory"),
        (ERROR, Exit(signal=signal.SIGSEGV), "code", "crashed with SIGSEGV"),
        (ERROR, Exit(signal=signal.SIGABRT), "environment", CAUSE),
        ("", Exit(code=127), "environment", "a command was not found (exit 127)"),
        ("", Exit(code=126), "environment", "a command cannot be executed (exit 126)"),
        ("", Exit(code=3), "unknown", "no known cause in the log (exit 3; there is no log)"),
        ("(log file not found)", None, "unknown", "no known cause in the log (there is no log)"),
        ("working", None, "unknown", "no known cause in the log"),
    ],
)
def test_the_exit_status_is_weighed(log, exit, category, cause):
    found = diagnose(log, exit)
    assert found.category == category
    assert found.cause == cause
    assert found.provider_limit is False


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ([sys.executable, "-c", "import absent_module"], "Python module absent_module is missing"),
        ([sys.executable, "-c", "import os; os.environ['ABSENT_KEY']"], "ABSENT_KEY is not set"),
        (
            [sys.executable, "-c", "import subprocess; subprocess.run('absent')"],
            "command absent is not installed",
        ),
        ([sys.executable, "-c", "raise RuntimeError('no plan')"], "uncaught RuntimeError: no plan"),
        (["sh", "-c", "absent-tool"], "command absent-tool is not installed"),
        (["sh", "-uc", "echo $ABSENT_KEY"], "ABSENT_KEY is not set"),
    ],
)
def test_real_processes(command, cause):
    run = subprocess.run(command, capture_output=True, text=True)
    assert diagnose(run.stderr, Exit(code=run.returncode)).cause == cause


def test_evidence_is_cleaned_and_masked():
    found = diagnose(f"\x1b[31mIncorrect API key provided: sk-{'Ab1' * 9}\x1b[0m")
    assert found.evidence == "Incorrect API key provided: ***"


@pytest.mark.parametrize("padding", [300, 1_000, 50_000])
def test_a_long_line_is_cut_around_the_match(padding):
    evidence = diagnose("pad " * padding + ERROR + " pad" * 300).evidence
    assert ERROR in evidence
    assert len(evidence) <= 1_000


def test_long_hostile_lines_finish():
    warm_up()
    every_hint = " ".join(rule.hint for rule in builtin_rules())
    for unit in (
        "a",
        " ",
        "A_",
        "/",
        "error ",
        "1",
        "`",
        "at (",
        "error no key ",
        "a.",
        "a: ",
        "[",
        every_hint,
    ):
        line = unit * (1_000_000 // len(unit))
        assert diagnose(f"{line}\n{line[:9_000]}\n{ERROR}").cause == CAUSE
        assert len(diagnose(line).evidence or "") <= 1_000


logs = st.lists(st.text() | st.sampled_from([ERROR, TRACE, *MERELY_QUOTED, *SURVIVED]), max_size=6).map(
    "\n".join
)


@given(logs, st.builds(Exit, st.none() | st.integers(-1, 255), st.none() | st.integers(1, 70), st.booleans()))
def test_any_log_gets_an_answer_whose_evidence_is_one_of_its_lines(log, exit):
    found = diagnose(log, exit)
    assert found.cause
    assert found.fixes
    assert found.evidence in [None, *(line.strip() for line in clean(log).split("\n"))]


@given(logs)
def test_a_killed_agent_is_never_blamed_for_its_log(log):
    assert diagnose(log, Exit(signal=signal.SIGKILL)).cause == "killed by SIGKILL"


def test_the_log_of_a_killed_agent_is_not_read(monkeypatch):
    monkeypatch.delattr("console.diagnosis.diagnose.read_lines")
    assert diagnose(f"saving to memory\n{ERROR}", Exit(code=137)).cause == "killed by SIGKILL"


@pytest.mark.parametrize(
    ("answers", "category"),
    [
        (["Invalid API key · Fix external API key"] * 2, "config"),
        (["Claude AI usage limit reached|1767225600"] * 2, "environment"),
        (["Invalid API key · Fix external API key", "All done."], "task"),
        (["Invalid API key · Fix external API key"] * 2 + ["All done."], "task"),
        (["All done."] * 2, "task"),
    ],
)
def test_a_loop_that_runs_out_of_rounds_is_blamed_on_what_each_round_said(answers, category):
    rounds = "".join(
        f"====\n  Round {n}\n====\n{said}\nRound {n} is over\n" for n, said in enumerate(answers)
    )
    found = diagnose(f"{rounds}Reached max iterations\nSee notes.txt", Exit(code=1))
    assert found.category == category


def test_a_providers_own_error_code_outweighs_a_chat_service_named_nearby():
    assert diagnose('message from telegram\nError: 429 {"type":"rate_limit_error"}').provider_limit


@pytest.mark.parametrize(
    ("line", "category"),
    [
        ("configparser.NoOptionError: No option 'port' in section: 'db'", "config"),
        ("java.lang.UnsatisfiedLinkError: no sqlitejdbc in java.library.path", "environment"),
    ],
)
def test_an_uncaught_exception_over_settings_or_a_library_is_no_bug(line, category):
    assert diagnose(TRACE + line).category == category


@pytest.mark.parametrize(
    "closing", ["systemd[1]: Failed to start Mailer.", "heroku[web.1]: State changed from up to crashed"]
)
def test_a_supervisors_closing_line_gives_way_to_the_programs_own(closing):
    assert diagnose(f"Error: the quux is frobbed\n{closing}").evidence == "Error: the quux is frobbed"
