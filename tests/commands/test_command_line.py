import json
import os
import re
import subprocess

import pytest

from console.actions.catalog import ACTIONS
from console.actions.names import HELP
from console.commands.main import execute
from tests.support.fleet import MISSING_KEY, PROGRAM, CommandLineFleet, at
from tests.support.waiting import wait_for

HOSTILE = (
    "[/b] \x1b[2J\x1b]0;title\x07\x1b]52;c;aGk=\x07 \x9b31m sk-ant-api03-abcdefghijklmnopqrstuvwxyz0123456789"
)


@pytest.fixture
def troubled(fleet):
    fleet.crash_task(9, "builder-1", [at(0), at(1), at(2)])
    return fleet


def contents(root):
    return {
        p: p.read_bytes() for p in root.rglob("*") if p.is_file() and not p.name.endswith(("-wal", "-shm"))
    }


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (["stauts"], 2, "did you mean status?"),
        (["it's"], 2, "there is no command it's"),
        (["status", "-C", "x"], 2, "go before the command"),
        (["--now", "yesterday", "status"], 2, "ISO 8601"),
        (["--db", "mysql://x", "status"], 2, "SQLite path or a postgresql"),
        (["resume", "builder-1", "--timeout", "soon"], 2, "like 90s"),
        (["show", "builder-2"], 4, "Did you mean builder-1?"),
        (["logs", "../x"], 4, "no agent"),
        (["resume", "nobody"], 4, "no agent"),
        (["ack", "INC-7"], 4, "no incident"),
        (["review", "show", "REV-7"], 4, "no session"),
        (["assign-reviewer", "REV-7"], 4, "no session"),
        (["assign-reviewer", "builder-1"], 1, "only an agent that is stuck"),
        (["stop", "builder-1"], 1, "not run by this monitor"),
        (["--read-only", "resume", "builder-1"], 1, "read-only"),
        (["--read-only", "init"], 1, "--read-only"),
        (["--read-only", "monitor", "--once"], 1, "read-only"),
        (["--read-only", "checkin", "--agent", "a"], 1, "--read-only"),
        (["diagnose", "no-such.log"], 2, "No such file"),
        (["diagnose", "/dev/zero"], 2, "is a device"),
    ],
)
def test_an_error_is_short_and_has_its_exit_code(troubled, arguments, code, said):
    ran = troubled.run(*arguments)
    assert (ran.code, ran.out) == (code, "")
    assert said in ran.err
    assert len(ran.err.splitlines()) <= 2


def test_every_action_has_its_help():
    assert ACTIONS.keys() == HELP.keys()


def test_a_bad_config_names_file_and_key(fleet):
    fleet.configure("[policy]\ncrash_limt = 3\n")
    ran = fleet.run("status")
    assert ran.code == 2
    assert all(word in ran.err for word in ("agent-console.toml", "crash_limt", "crash_limit"))


@pytest.mark.parametrize("flags", [["--read-only"], ["--now", "2026-03-01T13:00:00Z"]])
def test_looking_with_these_flags_changes_nothing(troubled, flags):
    for _ in ("no database", "a database that is behind"):
        before = contents(troubled.root)
        assert troubled.run(*flags, "status").code == 3
        assert "builder-1" in troubled.ok(*flags, "events").out
        assert contents(troubled.root) == before
        troubled.status()
        troubled.task(len(before))
        troubled.checkin("writer", -5, risk=0.1)


def test_an_agent_may_not_act_as_the_operator(troubled):
    for arguments in (
        ["resume", "builder-1"],
        ["close", "INC-1"],
        ["monitor", "stop"],
        ["monitor", "--once"],
    ):
        ran = troubled.run(*arguments, env={"AGENT_CONSOLE_AGENT": "builder-1"})
        assert (ran.code, "AGENT_CONSOLE_AGENT" in ran.err) == (1, True)
    assert troubled.states() == {"builder-1": "suspended"}


def test_a_false_clock_may_not_write_where_real_processes_run(fleet):
    fleet.configure("[agents.a]\ncommand = 'sleep 100'")
    assert fleet.run("monitor", "--once", now=at(0)).code == 1
    assert fleet.run("checkin", "--agent", "a", now=at(0)).code == 1
    assert fleet.run("status", now=at(0)).code == 3
    assert not (fleet.root / ".agent-console").exists()


def test_an_empty_folder_says_how_to_begin_and_stays_empty(tmp_path):
    ran = CommandLineFleet(tmp_path / "empty").ok("status")
    assert "agent-console init" in ran.out
    assert "agent-console add" in ran.out
    assert list((tmp_path / "empty").iterdir()) == []


def test_the_workspace_is_found_from_a_folder_inside_it(troubled):
    ran = subprocess.run(
        [PROGRAM], cwd=troubled.root / "tasks/blocked", capture_output=True, text=True, input=""
    )
    assert (ran.returncode, "builder-1" in ran.stdout, "ssh -t" in ran.stderr) == (3, True, True)


def test_a_reader_that_leaves_early_causes_no_noise(troubled):
    for number in range(10, 1000):
        troubled.task(number, title="x" * 100)
    ran = subprocess.run(
        f"'{PROGRAM}' tasks | head -1", shell=True, cwd=troubled.root, capture_output=True, text=True
    )
    assert (ran.stdout.split()[0], ran.stderr) == ("TASK", "")


def test_an_ascii_terminal_gets_no_error(troubled):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    table, listed = (
        troubled.spawn("tasks", *flags, env=ascii_only, stdout=subprocess.PIPE) for flags in ([], ["--json"])
    )
    assert b"builder-1" in table.communicate()[0]
    assert "系统故障" in json.loads(listed.communicate()[0])[0]["title"]


def test_escapes_and_secrets_reach_neither_the_output_nor_the_database(fleet):
    fleet.crash_task(9, "builder-1", [at(0)], log=f"{HOSTILE}\n{MISSING_KEY}")
    fleet.task(1, "claimed", title=HOSTILE, agent_id="builder-1")
    fleet.write(".agent-logs/builder-1.log", HOSTILE + "\n")
    fleet.mail("writer", {"type": HOSTILE})
    fleet.checkin("writer", tags=[HOSTILE])
    commands = (
        ["status"],
        ["show", "builder-1"],
        ["logs", "builder-1"],
        ["tasks"],
        ["incidents", "INC-1"],
        ["events"],
    )
    ran = [
        fleet.run(*command, *flags)
        for command in (*commands, ["show", HOSTILE])
        for flags in ([], ["--json"])
    ]
    said = "".join(each.out + each.err for each in ran)
    assert "[/b]" in said
    assert not any(bad in said for bad in ("\x1b", "\x07", "\x9b", "abcdefghijklmnop"))
    assert not any(
        b"abcdefghijklmnop" in p.read_bytes() for p in fleet.root.glob(".agent-console/console.db*")
    )


def test_logs_follow_across_a_rotation(troubled):
    log = troubled.write(".agent-logs/builder-1.log", "one\n")
    follow = troubled.spawn("logs", "builder-1", "-f", stdout=subprocess.PIPE, text=True)
    assert follow.stdout.readline() == "one\n"
    log.rename(log.with_suffix(".1"))
    log.write_text("two\n")
    assert follow.stdout.readline() == "two\n"
    follow.stdout.close()
    wait_for(lambda: follow.poll() == 0, "it to notice that its reader left")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gb18030"])
def test_diagnose_reads_the_end_of_any_log(fleet, encoding):
    log = fleet.root / "crash.log"
    log.write_bytes(("正常 output\r\n" * 200_000 + MISSING_KEY).encode(encoding))
    assert fleet.list("diagnose", log)["evidence"] == "ERROR: Missing environment variable: `OPENAI_API_KEY`."


def test_diagnose_reads_standard_input_and_never_waits_for_a_fifo(fleet):
    piped = fleet.spawn("diagnose", "-", "--json", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert json.loads(piped.communicate(MISSING_KEY.encode())[0])["category"] == "config"
    os.mkfifo(fleet.root / "pipe")
    assert fleet.list("diagnose", fleet.root / "pipe")["category"] == "unknown"


def test_bash_completes_commands_flags_and_agents(troubled):
    script = (
        troubled.ok("completion", "bash").out
        + """
        try() {
            COMP_WORDS=(agent-console "$@"); COMP_CWORD=$#; COMPREPLY=()
            _shtab_agent_console; echo "${COMPREPLY[*]}"
        }
        try assi; try resume --no; try resume bu
    """
    )
    env = os.environ | {"PATH": f"{os.path.dirname(PROGRAM)}:{os.environ['PATH']}"}
    ran = subprocess.run(["bash", "-c", script], cwd=troubled.root, env=env, capture_output=True, text=True)
    assert ran.stdout.splitlines() == ["assign-reviewer", "--no-wait", "builder-1"]


def test_forget_takes_an_agent_off_the_table_until_it_returns(fleet):
    fleet.checkin("temp")
    fleet.ok("forget", "temp")
    assert fleet.states() == {}
    fleet.checkin("temp")
    assert fleet.states() == {"temp": "working"}


def test_a_look_from_another_folder_does_not_empty_the_fleet(troubled, tmp_path):
    database = tmp_path / "fleet.db"
    troubled.ok("--db", database, "tasks")
    elsewhere = CommandLineFleet(tmp_path / "elsewhere")
    assert [task["id"] for task in elsewhere.list("--db", database, "tasks")] == ["TASK-009"]
    assert list(elsewhere.root.iterdir()) == []


@pytest.mark.parametrize("command", [["status"], ["status", "--json"], ["tasks", "--json"]])
def test_invisible_characters_in_a_files_name_are_not_printed(fleet, command):
    fleet.write("tasks/available/TASK-1\u202e\U000e0041.md", "---\ntitle: one\n---\n")
    fleet.write("tasks/available/TASK-2\u202e\U000e0041.md", "")
    assert re.search(r"TASK-\d\.md", fleet.run(*command).out)


def test_the_word_hook_among_a_commands_arguments_does_not_run_the_hook(capsys):
    assert execute(["--home", "search", "hook"]) == 0
    assert "No log, conversation or report holds 'hook'" in capsys.readouterr().err
