"""Run a command from the config once: a resume, analyst or review command. No shell is involved."""

import os
import pwd
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import IO, Any

from store.durations import spell_duration
from store.files.accounts import find_account
from store.files.layout import SCRATCH_PREFIX
from store.text import clean, one_line

OUTPUT_LIMIT = 2**20
_STDERR_KEPT = 16 * 1024
_TICK = 0.01


@dataclass(frozen=True, slots=True)
class Finished:
    ok: bool
    stdout: str
    """As printed, so that JSON still parses: clean it before it is shown or stored."""
    problem: str | None = None


def run_command(
    argv: Sequence[str],
    *,
    stdin: str = "",
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    timeout: timedelta,
    user: str | None = None,
    cancel: threading.Event | None = None,
) -> Finished:
    """Run it and never raise. Without `cwd` it gets a fresh empty folder; without `env`, our variables."""
    if not argv:
        return _failed("the command is empty; name a program in the config")
    cancel = cancel or threading.Event()
    if cancel.is_set():
        return _failed(f"{argv[0]} was cancelled")
    account = find_account(user) if user else None
    if user and account is None:
        return _failed(f"there is no user {user}; create it or fix `user` in the config")
    if account and os.geteuid() not in (0, account.pw_uid):
        return _failed(f"only root can run a command as {user}; run as root or remove `user` from the config")
    try:
        with ExitStack() as stack:
            if cwd is None:
                folder = tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, ignore_cleanup_errors=True)
                cwd = Path(stack.enter_context(folder))
                if account:
                    os.chown(cwd, account.pw_uid, -1)
            elif not cwd.is_dir():
                return _failed(f"there is no folder {cwd}; create it or fix `cwd` in the config")
            return _attend(_start(argv, cwd, env, account), argv[0], stdin, timeout, cancel)
    except FileNotFoundError as error:
        if error.filename != argv[0]:
            return _failed(f"{argv[0]} could not be run: {error}")
        return _failed(f"{argv[0]} was not found; install it, or give its full path in the config")
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        why = getattr(error, "strerror", None) or error
        return _failed(f"{argv[0]} could not be run: {why}; check the program and its permissions")


def _start(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str] | None, account: pwd.struct_passwd | None
) -> subprocess.Popen[bytes]:
    identity: dict[str, Any] = {}
    if account and account.pw_uid != os.geteuid():
        name = account.pw_name
        groups = os.getgrouplist(name, account.pw_gid)
        identity = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": groups}
        login = {"HOME": account.pw_dir, "USER": name, "LOGNAME": name}
        env = {**os.environ, **login} if env is None else {**login, **env}
    pipe = subprocess.PIPE
    return subprocess.Popen(
        argv,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        bufsize=0,
        cwd=cwd,
        env=env,
        start_new_session=True,
        **identity,
    )


def _attend(
    process: subprocess.Popen[bytes], program: str, stdin: str, timeout: timedelta, cancel: threading.Event
) -> Finished:
    """Feed the command and collect its output until it exits, overflows, times out or is cancelled."""
    assert process.stdin and process.stdout and process.stderr
    deadline = time.monotonic() + timeout.total_seconds()
    unsent = memoryview(stdin.encode(errors="replace"))
    stdout = stderr = b""
    problem = None
    with process.stdin, process.stdout, process.stderr:
        try:
            for pipe in (process.stdin, process.stdout, process.stderr):
                os.set_blocking(pipe.fileno(), False)
            while not problem:
                # The exit ends the wait, not the pipes' closing: a background child may hold them.
                code = process.poll()
                unsent = _feed(process.stdin, unsent)
                stdout += _available(process.stdout)
                stderr = (stderr + _available(process.stderr))[-_STDERR_KEPT:]
                if len(stdout) > OUTPUT_LIMIT:
                    problem = f"printed more than {OUTPUT_LIMIT // 2**20} MiB; make it print only its answer"
                elif code == 0:
                    break
                elif code is not None:
                    problem = _describe_exit(code, stderr)
                elif time.monotonic() >= deadline:
                    problem = f"did not finish within {spell_duration(timeout)}, and was killed"
                elif cancel.wait(_TICK):
                    problem = "was cancelled"
        finally:
            _kill_if_running(process)
    text = stdout[:OUTPUT_LIMIT].decode(errors="replace")
    return _failed(f"{program} {problem}", text) if problem else Finished(True, text)


def _feed(pipe: IO[bytes], unsent: memoryview) -> memoryview:
    """Write what fits and return the rest. The pipe is closed once all is sent or its reader has left."""
    with suppress(BrokenPipeError):
        if unsent and (rest := unsent[pipe.write(unsent) or 0 :]):
            return rest
    pipe.close()
    return memoryview(b"")


def _available(pipe: IO[bytes]) -> bytes:
    """What the pipe holds now. One read takes it all, since no pipe is larger than the limit."""
    return pipe.read(OUTPUT_LIMIT) or b""


def _kill_if_running(process: subprocess.Popen[bytes]) -> None:
    if process.returncode is None:  # not yet reaped, so the group's id is still its own
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
        with suppress(subprocess.TimeoutExpired):
            process.wait(5)


def _describe_exit(code: int, stderr: bytes) -> str:
    how = f"exited with code {code}" if code > 0 else f"was killed by signal {-code}"
    last_line = clean(stderr.decode(errors="replace")).strip().rpartition("\n")[2]
    return f"{how}: {last_line}" if last_line else how


def _failed(problem: str, stdout: str = "") -> Finished:
    return Finished(False, stdout, one_line(problem, 400))
