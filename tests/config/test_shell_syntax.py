import json
import os
import subprocess

import pytest

from store.errors import UsageError


@pytest.fixture
def project(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "PROMPT.md").write_text('it\'s a "task"')
    (tmp_path / "vars").write_text("export FROM_FILE=sourced")
    (tmp_path / "show").write_text('#!/bin/sh\nprintf "<%s>" "$@" "$X" "$FROM_FILE" "$PWD"\n')
    (tmp_path / "show").chmod(0o755)
    return tmp_path


def output(project, command):
    env = {"PATH": f"{project}:{os.defpath}", "HOME": str(project), "PORT": "80"}
    return subprocess.run(command, cwd=project, env=env, capture_output=True, check=True).stdout


def advice(load, command):
    try:
        return " ".join(load(f"[agents.a]\ncommand = {json.dumps(command)}").agents["a"].warnings)
    except UsageError as error:
        return str(error)


def pasted(load, said):
    agent = load("[agents.a]\n" + said.partition("; write ")[2]).agents["a"]
    assert agent.command, said
    assert agent.warnings == ()
    return agent.command


@pytest.mark.parametrize(
    "line",
    [
        "show --port=$PORT",
        "show ${PORT} ${NONE:-1}",
        'show -p "$(cat PROMPT.md)"',
        'show "$(<PROMPT.md)"',
        "show `cat vars`",
        "show *.md",
        "show ~/x",
        "~/show 1",
        "$HOME/show 'a b'",
        "show a | tr a b",
        "show a|tr a b",
        "show a && show b",
        "show a; show b",
        "show a > out && cat out",
        "show a 2>/dev/null",
        "show a &>/dev/null",
        "X=1 show",
        "X=$PORT show",
        "cd sub && show",
        "cd sub; show",
        "cd sub\nshow",
        "(cd sub; show)",
        "source vars && show",
        ". ./vars; exec show",
        "exec show",
        "for n in 1 2; do show $n; done",
        "show {a,b}",
        "show a # a remark",
        "show --api-key=$PORT",
    ],
)
def test_the_spelling_that_is_offered_does_what_the_shell_did(load, project, line):
    assert output(project, pasted(load, advice(load, line))) == output(project, ["bash", "-c", line])


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["show", "--port=$PORT", "a b"], "show --port=80 'a b'"),
        (["show", "-p", "$(cat PROMPT.md)"], 'show -p "$(cat PROMPT.md)"'),
        (["show", 'say "${PORT}"'], "show 'say \"80\"'"),
        (["show", "fix `main` on $PORT"], "show 'fix `main` on 80'"),
        (["show", "~/a b"], "show ~/'a b'"),
        (["show", "*.md"], "show PROMPT.md"),
        (["cd", "sub", "&&", "show"], "cd sub && show"),
        (["show", "a", "|", "tr", "a", "b"], "show a | tr a b"),
        (["X=1", "show"], "X=1 show"),
        (["show a"], "show a"),
        ("show\n  --port $PORT\n", "show --port 80"),
    ],
)
def test_a_list_or_a_text_of_several_lines_gets_a_spelling_too(load, project, written, meant):
    assert output(project, pasted(load, advice(load, written))) == output(project, ["bash", "-c", meant])


@pytest.mark.parametrize(
    "command",
    [
        "sh -c 'echo $X && ls *.md ~'",
        'bash -lc "echo $X"',
        ["sh", "-c", "echo $X | tee $(cat f)"],
        ["timeout", "5", "/bin/bash", "-euo", "pipefail", "-c", "echo $PORT"],
        ["python3", "-c", "print('$PORT')"],
        ["claude", "-p", "Fix `main` for $5 (today); is a > b?"],
        ["claude", "-p", "<task>go</task>"],
        ["show", "--sep", "|", "--include", "*.md"],
        "show '$PORT' \\$PORT '*.md' \"a|b\"",
        "show --resume {agent} HEAD~1 https://x.invalid/?a=1&b=2 *.none",
    ],
)
def test_what_is_meant_as_typed_gets_no_warning(load, project, command):
    assert advice(load, command) == ""


def test_a_line_that_is_warned_of_is_still_passed_as_typed(load):
    assert load("[agents.a]\ncommand = 'run $PORT ~'").agents["a"].command == ("run", "$PORT", "~")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("URL = 'http://hidden:$PORT/x'", "`env.URL` has $PORT, which is passed as typed; write ${PORT}"),
        ("API_KEY = '$MY_KEY'", "write ${MY_KEY}"),
        ("DATA = '~/hidden'", "write ${HOME}"),
        ("API_KEY = '$(cat hidden)'", "put its result in an `env_file`"),
    ],
)
def test_shell_syntax_in_env_is_warned_of_without_the_value(load, line, said):
    [warning] = load(f"[agents.a]\nenv.{line}").agents["a"].warnings
    assert said in warning
    assert "hidden" not in warning


@pytest.mark.parametrize("line", ["A = '${PORT}'", "A = '$${PORT}'", "DB_PASS = 'x!$ABC'", "A = '$5'"])
def test_other_dollars_in_env_are_left_alone(load, line):
    assert load(f"[agents.a]\nenv.{line}").agents["a"].warnings == ()
