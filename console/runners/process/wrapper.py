"""The shell that stands between monitor and agent, so that an exit status outlives the monitor."""

import fcntl
import os
import signal
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from console.runners.opening import open_shared
from console.runners.process.checks import check, user_ids
from console.runners.protocol import Launch

# $1 stop file, $2 mark or nothing, $3 cwd or nothing if become.py claims, then the command.
# Output is the log and errors go to the journal. The agent runs in the foreground, since a shell makes
# its background jobs ignore SIGINT and SIGQUIT. The trap saves the wrapper from an agent's `kill 0`.
_SCRIPT = """\
trap : HUP INT QUIT TERM USR1 USR2 ALRM
(
[ -z "$2" ] || ulimit -S -m "$2"
if [ -z "$3" ]; then shift 3; exec "$@" 3>&2 2>&1; fi
cd -P "$3" || exit
[ -n "$2" ] && read -r _pid _rest </proc/self/stat || _pid=$(exec /bin/sh -c 'echo $PPID')
echo "claimed $$ $_pid" >&2 || exit
shift 3; exec "$@" 2>&1
)
echo "status $?" >&2
[ -e "$1" ] || kill -s KILL 0
"""
_SHELLS_ADD = ("PWD", "OLDPWD", "SHLVL", "_")
_SHELLS_ALTER = frozenset(
    {*_SHELLS_ADD, "IFS", "OPTIND", "OPTERR", "PPID", "PS1", "PS2", "PS4", "LINENO", "RANDOM", "SECONDS"}
    | {"SHELLOPTS", "BASHOPTS", "BASH", "BASH_VERSION", "_pid", "_rest"}
)
_RESET_SIGNALS = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}
_BECOME = str(Path(__file__).with_name("become.py"))


def spawn(launch: Launch, journal: int, stop_path: Path, mark: int) -> int:
    """Start the wrapper in a session of its own. It inherits `journal`, and with it the lock."""
    cwd = os.path.abspath(launch.cwd or ".")
    check(launch, cwd)
    arguments, env = _invocation(launch, cwd)
    with ExitStack() as opened:
        log = open_shared(launch.log, os.O_WRONLY | os.O_APPEND)
        opened.callback(os.close, log)
        # A monitor without standard streams gets 0 to 2 for these, where they would overwrite each other.
        sources = [fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, 3) for descriptor in (log, journal)]
        for descriptor in sources:
            opened.callback(os.close, descriptor)
        return os.posix_spawn(
            "/bin/sh",
            ["sh", "-c", _SCRIPT, "agent-console-run", str(stop_path), str(mark or ""), *arguments],
            env,
            file_actions=[
                (os.POSIX_SPAWN_DUP2, sources[0], 1),
                (os.POSIX_SPAWN_DUP2, sources[1], 2),
                (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
                *((os.POSIX_SPAWN_CLOSE, descriptor) for descriptor in _inheritable()),
            ],
            setsid=True,
            setsigdef=_RESET_SIGNALS,
            setsigmask=(),
        )


def _invocation(launch: Launch, cwd: str) -> tuple[list[str], dict[str, str]]:
    """Arguments and environment for the wrapper. Anyone can read arguments, so they hold no secrets."""
    env, ids = launch.env or {}, user_ids(launch.user)
    plain_names = all(name.isascii() and name.isidentifier() for name in env)
    if ids or not plain_names or "=" in launch.command[0] or launch.command[0].startswith("-"):
        packed = {f"AGENT_{index}": f"{name}={value}" for index, (name, value) in enumerate(env.items())}
        become = [sys.executable, "-I", "-S", "-Xutf8", _BECOME, ",".join(map(str, ids)), cwd]
        loader = {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
        return ["", *become, *launch.command], packed | loader
    undo = [f"-u{name}" for name in _SHELLS_ADD]
    undo += [f"{name}={value}" for name, value in env.items() if name in _SHELLS_ALTER]
    passed = {name: value for name, value in env.items() if name not in _SHELLS_ALTER}
    return [cwd, "/usr/bin/env", *undo, *launch.command], passed


def _inheritable() -> list[int]:
    found = []
    for descriptor in map(int, os.listdir("/dev/fd")):
        try:
            if descriptor > 2 and os.get_inheritable(descriptor):
                found.append(descriptor)
        except OSError:
            continue  # the listing's own
    return found


def reap(pid: int) -> bool:
    """Collect a wrapper that we spawned. False while it lives."""
    with suppress(ChildProcessError):
        return os.waitpid(pid, os.WNOHANG)[0] != 0
    return True
