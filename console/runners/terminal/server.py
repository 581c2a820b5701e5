"""The private tmux server of one run. The wrapper is its pane's first process, which is never frozen."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress

from console.runners.faults import RELOAD, CannotStartError
from console.runners.logs import CappedLog
from console.runners.process import wrapper
from console.runners.process.checks import check, user_ids
from console.runners.process.journal import Journal
from console.runners.protocol import Launch
from store.records.sessions import TmuxPane

_SESSION, _SOCKET = "agent", "tmux"
_ROWS, _COLUMNS = "40", "120"
_LONGEST_TEMPORARY_FOLDER = 70
"""A socket's whole path must fit in 104 bytes."""
_SET_BY_TMUX = ("TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TMUX", "TMUX_PANE")
_OF_ANOTHER_TERMINAL = (*_SET_BY_TMUX, "COLUMNS", "LINES")
_OPTIONS = {
    "prefix": "None",  # every key but Ctrl+Q is the agent's
    "escape-time": "10",
    "focus-events": "on",
    "default-shell": "/bin/sh",
    "status-style": "reverse",
    "status-format[0]": " #{CONSOLE_NAME}#[align=right]Ctrl+Q leaves it running and goes back ",
}
# A pane that has lost its terminal has crashed, whatever its status. The call makes tmux read the last words.
_AFTER_EXIT = """\
{tmux} wait-for -S read 2>/dev/null
[ -t 0 ] || {{ echo hangup >&2; _status=129; }}
"""
# The agent begins only once its output is piped to the log.
_PANE = """\
unset CONSOLE_PANE
exec 2>>{journal}
{tmux} wait-for piped || exit
echo "server $PPID" >&2
{prepare}
set -- {arguments}
"""
# It ends with the pane, and takes along a server in which the agent has opened other windows.
_PIPE = """\
command exec >{terminal} && {tmux} wait-for -S piped && cat
{tmux} kill-server
rm -f {socket}
rmdir {folder}
"""


def find_tmux() -> str:
    if found := shutil.which("tmux"):
        return os.path.abspath(found)
    install = "brew install tmux" if sys.platform == "darwin" else "sudo apt install tmux"
    if shutil.which("dnf"):
        install = "sudo dnf install tmux"
    evidence = "tmux: not found in the monitor's PATH"
    fixes = f"install it: {install}", f"or remove `terminal = true` {RELOAD}"
    raise CannotStartError("a terminal needs tmux, which is missing", evidence, *fixes)


def first_pane(socket: str) -> TmuxPane:
    return TmuxPane(socket, "%0", f"{_SESSION}:@0.%0")


def remove_socket(socket: str) -> None:
    with suppress(OSError):
        os.unlink(socket)
    with suppress(OSError):
        os.rmdir(os.path.dirname(socket))


def spawn(launch: Launch, journal: Journal, lock: int, mark: int, log: CappedLog) -> subprocess.Popen[bytes]:
    """Start the server, which inherits `lock` and holds it for life.

    The scripts travel in its environment: tmux would limit their length and expand their `#`, `%` and `;`.
    """
    cwd = os.path.abspath(launch.cwd or ".")
    check(launch, cwd)
    program, ids = find_tmux(), user_ids(launch.user)
    own = {name: value for name, value in (launch.env or {}).items() if name not in _OF_ANOTHER_TERMINAL}
    arguments, env = wrapper.through_python(launch, cwd, ids, own)
    socket = _new_socket()
    journal.note(f"socket {socket}")
    tmux = shlex.join([program, "-S", socket, "-f", os.devnull])
    prepare = [f'export AGENT_{name}="{name}=${name}"' for name in _SET_BY_TMUX]
    if ids:  # so that it may reopen /dev/stdout
        prepare.append(f'chown {ids[0]} "$(tty)"')
    env["CONSOLE_PANE"] = _PANE.format(
        tmux=tmux,
        journal=shlex.quote(str(journal.path)),
        prepare="\n".join(prepare),
        arguments=shlex.join([str(journal.stop_path), str(mark or ""), *arguments]),
    ) + wrapper.script(_AFTER_EXIT.format(tmux=tmux))
    env |= {"CONSOLE_NAME": launch.agent_id, "PATH": f"{os.defpath}:{os.environ.get('PATH', '')}"}
    output = log.open_output(on_terminal=True, owner=None)
    try:
        paths = {"terminal": os.ttyname(output), "socket": socket, "folder": os.path.dirname(socket)}
        env["CONSOLE_PIPE"] = _PIPE.format(tmux=tmux, **{key: shlex.quote(paths[key]) for key in paths})
        start = f"{tmux} {shlex.join(_commands())} || {tmux} kill-server 2>/dev/null"
        return wrapper.start_shell([start], env, subprocess.DEVNULL, lock, keep=(lock, output))
    finally:
        os.close(output)


def _commands() -> list[str]:
    words = ["bind-key", "-n", "C-q", "detach-client", ";"]
    for name, value in _OPTIONS.items():
        words += ["set-option", "-g", name, value, ";"]
    words += ["new-session", "-d", "-s", _SESSION, "-c", "/", "-x", _COLUMNS, "-y", _ROWS]
    words += ["/bin/sh", "-c", 'eval "$CONSOLE_PANE"', "agent-console-run", ";"]
    return [*words, "pipe-pane", 'eval "$CONSOLE_PIPE"']


def _new_socket() -> str:
    """In a new folder that only this user can enter."""
    parent = tempfile.gettempdir()
    if len(os.fsencode(parent)) > _LONGEST_TEMPORARY_FOLDER or not parent.isprintable():
        parent = "/tmp"
    return os.path.join(tempfile.mkdtemp(prefix="agent-console-", dir=parent), _SOCKET)
