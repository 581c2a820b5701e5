"""Looking at a tmux pane, typing into it, and handing it to the operator."""

import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass

from console.coding_agents.processes import tmux_socket
from store.errors import UserError
from store.records.sessions import TmuxPane
from store.text import one_line

DETACH_KEY = "Ctrl+Q"
_SECONDS = 5
_KEYS = "agent-console"


@dataclass(frozen=True, slots=True)
class PaneScreen:
    """Not yet cleaned or masked."""

    lines: list[str]
    cursor: tuple[int, int]
    terminal: str
    takes_keys: bool
    """False in copy mode, and where tmux would copy keys to other panes."""


def capture(pane: TmuxPane) -> PaneScreen:
    facts = "#{cursor_x} #{cursor_y} #{pane_in_mode}#{pane_synchronized}#{pane_input_off} #{pane_tty}"
    first, *lines = _tmux(
        pane, "display", "-p", "-t", pane.id, facts, ";", "capture-pane", "-p", "-t", pane.id
    ).split("\n")
    column, row, obstacles, terminal = first.split(" ", 3)
    return PaneScreen(lines[:-1], (int(column), int(row)), terminal, takes_keys=not obstacles.strip("0"))


def paste(pane: TmuxPane, text: str) -> None:
    """As one bracketed paste, so that no character of it is taken for a key."""
    buffer = f"agent-console-{os.urandom(4).hex()}"
    load, insert = ("load-buffer", "-b", buffer, "-"), ("paste-buffer", "-prd", "-b", buffer, "-t", pane.id)
    _tmux(pane, *load, ";", *insert, stdin=text)


def press(pane: TmuxPane, key: str) -> None:
    _tmux(pane, "send-keys", "-t", pane.id, key)


def attach_command(pane: TmuxPane) -> list[str]:
    """Opens a passing view of the pane's session, so that its own options and keys stay as they are."""
    session, window = _tmux(pane, "display", "-p", "-t", pane.id, "#{session_id} #{window_id}").split()
    own = os.environ.get("TMUX_PANE") if tmux_socket(os.environ) == pane.socket else None
    if own and _tmux(pane, "display", "-p", "-t", own, "#{window_id}").strip() == window:
        raise UserError(f"its pane {pane.id} is beside this one, in the same tmux window; switch to it")
    view = f"agent-console-{os.getpid()}"
    options = {
        "detach-on-destroy": "on",
        "prefix": "None",
        "key-table": _KEYS,
        "status": "on",
        "status-format[0]": f" {DETACH_KEY} goes back to agent-console",
    }
    steps = [
        ["new-session", "-t", session, "-s", view],
        *(["set-option", "-t", view, name, value] for name, value in options.items()),
        ["bind-key", "-T", _KEYS, "C-q", "detach-client"],
        ["select-window", "-t", f"={view}:{window}"],
        ["select-pane", "-t", pane.id],
    ]
    words = [word for step in steps for word in (*step, ";")][:-1]
    # Not `destroy-unattached`: tmux 3.3 can destroy the view before its client has left, and then crashes.
    remove = shlex.join([*_program(pane), "kill-session", "-t", f"={view}"])
    script = f'unset TMUX; trap : HUP TERM; "$@"; status=$?; {remove} 2>/dev/null; exit $status'
    return ["/bin/sh", "-c", script, "sh", *_program(pane), *words]


def _program(pane: TmuxPane) -> list[str]:
    if not (tmux := shutil.which("tmux")):
        raise UserError("tmux is not installed. Install it, as with `apt install tmux`, and try again.")
    return [tmux, "-u", "-S", pane.socket]


def _tmux(pane: TmuxPane, *arguments: str, stdin: str = "") -> str:
    try:
        ran = subprocess.run(
            [*_program(pane), *arguments],
            input=stdin.encode(errors="replace"),
            capture_output=True,
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise UserError(f"the tmux server of {pane.name} does not answer; is it stopped?") from None
    if ran.returncode:
        cause = one_line(ran.stderr.decode("utf-8", "replace"))
        raise UserError(
            f"its pane {pane.name} cannot be reached ({cause}). Only its own Unix user can reach it."
        )
    return ran.stdout.decode("utf-8", "replace")
