"""The shell that stands between monitor and agent, so that an exit status outlives the monitor."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

from console.runners.logs import CappedLog
from console.runners.process.checks import check, user_ids
from console.runners.process.output import with_output_variables, writes_to_terminal
from console.runners.protocol import Launch

# $1 stop file, $2 mark or nothing, $3 cwd or nothing if become.py claims, then the command.
# Output leads to the log and errors go to the journal. The agent runs in the foreground, since a shell makes
# its background jobs ignore SIGINT and SIGQUIT. The trap saves the wrapper from an agent's `kill 0`.
# What a clean exit leaves behind is spared if the runner can find it by the mark, and name it.
_RUN = """\
trap : HUP INT QUIT USR1 USR2 ALRM
trap 'echo terminated >&2' TERM
(
[ -z "$2" ] || ulimit -S -m "$2"
if [ -z "$3" ]; then shift 3; exec "$@" 3>&2 2>&1; fi
cd -P "$3" || exit
[ -n "$2" ] && read -r _pid _rest </proc/self/stat || _pid=$(exec /bin/sh -c 'echo $PPID')
echo "claimed $$ $_pid" >&2 || exit
shift 3; exec "$@" 2>&1
)
_status=$?
"""
_RECORD = """\
echo "status $_status" >&2
[ -e "$1" ] || { [ -n "$2" ] && [ $_status = 0 ]; } || kill -s KILL 0
"""
_SHELLS_ADD = ("PWD", "OLDPWD", "SHLVL", "_")
_SHELLS_ALTER = frozenset(
    {*_SHELLS_ADD, "IFS", "OPTIND", "OPTERR", "PPID", "PS1", "PS2", "PS4", "LINENO", "RANDOM", "SECONDS"}
    | {"SHELLOPTS", "BASHOPTS", "BASH", "BASH_VERSION", "_pid", "_rest"}
)
_BECOME = str(Path(__file__).with_name("become.py"))


def catch_ignored_signals() -> None:
    """Swallow with a handler each signal that this process ignores, as it may under `nohup` or `&`.

    A child inherits "ignore", which a shell cannot undo, but not a handler. Only the main thread can do this.
    """
    if threading.current_thread() is threading.main_thread():
        for number in signal.valid_signals() - {signal.SIGPIPE, signal.SIGXFSZ}:  # Popen restores these two
            if signal.getsignal(number) is signal.SIG_IGN:
                signal.signal(number, lambda *_: None)


def spawn(
    launch: Launch, journal: int, stop_path: Path, mark: int, log: CappedLog
) -> subprocess.Popen[bytes]:
    """Start the wrapper in a session of its own. It inherits `journal`, and with it the lock."""
    cwd = os.path.abspath(launch.cwd or ".")
    check(launch, cwd)
    ids, on_terminal = user_ids(launch.user), writes_to_terminal(launch.command, launch.env or {}, cwd)
    arguments, env = _invocation(launch, cwd, ids, with_output_variables(launch.env or {}, on_terminal))
    output = log.open_output(on_terminal, owner=ids[0] if ids else None)
    try:
        words = [script(), "agent-console-run", str(stop_path), str(mark or ""), *arguments]
        return start_shell(words, env, output, journal)
    finally:
        os.close(output)


def script(after_exit: str = "") -> str:
    """The wrapper's text. `after_exit` runs before `_status` is recorded."""
    return _RUN + after_exit + _RECORD


def start_shell(
    words: list[str], env: dict[str, str], output: int, journal: int, keep: tuple[int, ...] = ()
) -> subprocess.Popen[bytes]:
    """Run `sh -c` with these words, in a session of its own and with no signal blocked."""
    blocked = signal.pthread_sigmask(signal.SIG_SETMASK, ())  # the child inherits this thread's mask
    try:
        # Not posix_spawn, which lacks `setsid` in builds for an old libc, such as conda-forge's.
        return subprocess.Popen(
            ["sh", "-c", *words],
            executable="/bin/sh",
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=journal,
            pass_fds=keep,
            start_new_session=True,
        )
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def through_python(
    launch: Launch, cwd: str, ids: tuple[int, ...], env: dict[str, str]
) -> tuple[list[str], dict[str, str]]:
    """Arguments and environment for a wrapper that no variable of the agent's may act on."""
    packed = {f"AGENT_{index}": f"{name}={value}" for index, (name, value) in enumerate(env.items())}
    become = [sys.executable, "-I", "-S", "-Xutf8", _BECOME, ",".join(map(str, ids)), cwd]
    loader = {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
    return ["", *become, *launch.command], packed | loader


def _invocation(
    launch: Launch, cwd: str, ids: tuple[int, ...], env: dict[str, str]
) -> tuple[list[str], dict[str, str]]:
    """Arguments and environment for the wrapper. Anyone can read arguments, so they hold no secrets."""
    plain_names = all(name.isascii() and name.isidentifier() for name in env)
    if ids or not plain_names or "=" in launch.command[0] or launch.command[0].startswith("-"):
        return through_python(launch, cwd, ids, env)
    undo = [f"-u{name}" for name in _SHELLS_ADD]
    undo += [f"{name}={value}" for name, value in env.items() if name in _SHELLS_ALTER]
    passed = {name: value for name, value in env.items() if name not in _SHELLS_ALTER}
    return [cwd, "/usr/bin/env", *undo, *launch.command], passed
