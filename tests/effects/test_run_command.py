import os
import pwd
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import psutil
import pytest

from console.effects.run_command import OUTPUT_LIMIT, Finished, run_command
from tests.support.waiting import wait_for

STUBBORN_CHILD = "trap '' TERM; sleep 100 & echo $! > child; wait"


def run(*argv, seconds=60, **options):
    return run_command(argv, timeout=timedelta(seconds=seconds), **options)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_input_larger_than_a_pipe_comes_back():
    text = "简报\n" * 100_000
    assert run("cat", stdin=text) == Finished(True, text, None)


def test_a_command_need_not_read_its_input():
    assert run("true", stdin="x" * 10**7).ok


def test_no_shell_and_no_inherited_variables():
    assert run("echo", "$HOME; *").stdout == "$HOME; *\n"
    assert run("/usr/bin/env", env={"ONLY": "this"}).stdout == "ONLY=this\n"


def test_the_default_folder_is_empty_and_removed():
    (folder,) = run("sh", "-c", "pwd; ls -A; touch left").stdout.splitlines()
    assert not Path(folder).exists()


@pytest.mark.parametrize(
    ("argv", "options", "said"),
    [
        ((), {}, "is empty"),
        (("no-such-program-here",), {}, "no-such-program-here was not found"),
        ((__file__,), {}, "Permission denied"),
        (("echo", "\0"), {}, "could not be run"),
        (("true",), {"cwd": Path("/no/such/folder")}, "no folder /no/such/folder"),
        (("true",), {"user": "no-such-user-here"}, "no user no-such-user-here"),
        (("sh", "-c", r"printf 'first\n\033[31mlast\377\n\n' >&2; exit 3"), {}, "code 3: last"),
        (("sh", "-c", "yes | head -c 3000000 >&2; echo end >&2; exit 1"), {}, "code 1: end"),
        (("sh", "-c", "kill -9 $$"), {}, "killed by signal 9"),
        (("sh", "-c", "exec <&- >&- 2>&-; sleep 100"), {"seconds": 0.1}, "within 100ms"),
        (("sleep", "100"), {"seconds": 0.1, "stdin": "x" * 10**6}, "within 100ms"),
    ],
)
def test_a_problem_is_one_clean_line(argv, options, said):
    finished = run(*argv, **options)
    assert not finished.ok and said in finished.problem and finished.problem.isprintable()


def test_secrets_in_stderr_are_masked():
    problem = run("sh", "-c", "echo OPENAI_API_KEY=sk-Qm3v9XbT7kLp2RzW8nYc4HdF >&2; exit 1").problem
    assert "OPENAI_API_KEY" in problem and "Qm3v9XbT" not in problem


def test_endless_output_is_cut_off():
    finished = run("yes")
    assert "more than 1 MiB" in finished.problem and len(finished.stdout) == OUTPUT_LIMIT


@pytest.mark.parametrize("cancelled", [True, False])
def test_the_whole_group_is_killed(tmp_path, cancelled):
    cancel, child = threading.Event(), tmp_path / "child"
    with ThreadPoolExecutor() as pool:
        seconds = 60 if cancelled else 1.5
        running = pool.submit(run, "sh", "-c", STUBBORN_CHILD, cwd=tmp_path, cancel=cancel, seconds=seconds)
        pid = int(wait_for(lambda: child.exists() and child.read_text()))
        if cancelled:
            cancel.set()
    assert ("was cancelled" if cancelled else "did not finish") in running.result().problem
    wait_for(lambda: is_gone(pid), "the grandchild to die")


def test_a_cancelled_command_never_starts(tmp_path):
    cancel = threading.Event()
    cancel.set()
    assert not run("touch", "ran", cwd=tmp_path, cancel=cancel).ok
    assert not (tmp_path / "ran").exists()


def test_what_a_resume_command_starts_is_neither_awaited_nor_killed():
    finished = run("sh", "-c", "sleep 100 & echo $!")
    started = psutil.Process(int(finished.stdout))
    try:
        assert finished.ok and not is_gone(started.pid)
    finally:
        started.kill()


@pytest.mark.needs_root
def test_another_user():
    finished = run("sh", "-c", "touch mine && id -u && id -G && echo $USER", user="nobody")
    nobody = pwd.getpwnam("nobody")
    assert finished.stdout.split() == [str(nobody.pw_uid), str(nobody.pw_gid), "nobody"]


@pytest.mark.skipif(os.geteuid() == 0, reason="root may act as any user")
def test_only_root_runs_a_command_as_another_user():
    assert "only root" in run("true", user="root").problem


def test_a_user_may_be_given_by_number():
    finished = run_command(["id", "-u"], timeout=timedelta(seconds=30), user=str(os.getuid()))
    assert finished.ok is True
    assert finished.stdout == f"{os.getuid()}\n"
