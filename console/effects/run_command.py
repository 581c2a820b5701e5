"""Run a command from the config once: a resume, analyst or review command. No shell is involved."""

import os
import pwd
import selectors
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
from typing import Any

from store.durations import spell_duration
from store.files.accounts import find_account
from store.text import clean, one_line

OUTPUT_LIMIT = 2**20
_STDERR_KEPT = 16 * 1024
_CHUNK = 64 * 1024
_TICK = 0.05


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
    """Never raises. Without `cwd` it runs in a fresh empty folder; without `env` it inherits ours."""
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
                folder = tempfile.TemporaryDirectory(prefix="agent-console-", ignore_cleanup_errors=True)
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
        env = {**(os.environ if env is None else env), "HOME": account.pw_dir, "USER": name, "LOGNAME": name}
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
    deadline = time.monotonic() + timeout.total_seconds()
    problem = None
    with ExitStack() as stack:
        stack.callback(_end, process)
        pipes = _Pipes(process, stack.enter_context(selectors.PollSelector()), stdin)
        # The exit ends the wait, not the pipes' closing: what it left in the background may hold them.
        while process.poll() is None and not pipes.overflowed and not problem:
            if cancel.is_set():
                problem = "was cancelled"
            elif time.monotonic() >= deadline:
                problem = f"did not finish within {spell_duration(timeout)}, and was killed"
            elif pipes.any_open:
                pipes.pump(_TICK)
            else:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_TICK)
        pipes.drain()
    if pipes.overflowed:
        problem = f"printed more than {OUTPUT_LIMIT // 2**20} MiB; make it print only its answer"
    elif not problem and process.returncode:
        problem = _describe_exit(process.returncode, pipes.stderr)
    stdout = pipes.stdout[:OUTPUT_LIMIT].decode(errors="replace")
    return _failed(f"{program} {problem}", stdout) if problem else Finished(True, stdout)


def _end(process: subprocess.Popen[bytes]) -> None:
    if process.returncode is None:  # not yet reaped, so the group's id is still its own
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
        with suppress(subprocess.TimeoutExpired):
            process.wait(5)
    for pipe in (process.stdin, process.stdout, process.stderr):
        if pipe:
            pipe.close()


class _Pipes:
    """Feeds the input and collects both outputs at once, so that neither side waits for the other."""

    def __init__(
        self, process: subprocess.Popen[bytes], selector: selectors.BaseSelector, stdin: str
    ) -> None:
        assert process.stdin and process.stdout and process.stderr
        self.stdout = bytearray()
        self.stderr = bytearray()
        self._input = process.stdin
        self._unsent = memoryview(stdin.encode(errors="replace"))
        self._selector = selector
        os.set_blocking(self._input.fileno(), False)
        selector.register(self._input, selectors.EVENT_WRITE)
        selector.register(process.stdout, selectors.EVENT_READ, self.stdout)
        selector.register(process.stderr, selectors.EVENT_READ, self.stderr)

    @property
    def any_open(self) -> bool:
        return bool(self._selector.get_map())

    @property
    def overflowed(self) -> bool:
        return len(self.stdout) > OUTPUT_LIMIT

    def pump(self, wait: float) -> bool:
        ready = self._selector.select(wait)
        for key, _ in ready:
            if key.data is None:
                self._feed()
            elif chunk := os.read(key.fd, _CHUNK):
                key.data.extend(chunk)
            else:
                self._selector.unregister(key.fileobj)
        del self.stderr[:-_STDERR_KEPT]
        return bool(ready)

    def drain(self) -> None:
        """Take what is already in the pipes, but do not follow a writer that goes on."""
        for _ in range(OUTPUT_LIMIT // _CHUNK + 1):
            if not self.pump(0):
                return

    def _feed(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._input.fileno(), self._unsent[:_CHUNK]) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._unsent = self._unsent[:0]
        if not self._unsent:
            self._selector.unregister(self._input)
            self._input.close()


def _describe_exit(code: int, stderr: bytearray) -> str:
    how = f"exited with code {code}" if code > 0 else f"was killed by signal {-code}"
    last_line = clean(stderr.decode(errors="replace")).strip().rpartition("\n")[2]
    return f"{how}: {last_line}" if last_line else how


def _failed(problem: str, stdout: str = "") -> Finished:
    return Finished(False, stdout, one_line(problem, 400))
