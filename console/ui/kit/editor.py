"""The operator's own editor, which gets the terminal until it ends."""

import os
import shlex
import shutil
import signal
from collections.abc import Mapping
from pathlib import Path

from console.ui.kit.pane_app import PaneApp
from store.errors import UserError
from store.text import one_line

_USUAL_EDITORS = ("editor", "nano", "vim", "vi")
_FROM_THE_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)


def editor_command(environ: Mapping[str, str]) -> list[str]:
    """$VISUAL, $EDITOR or a usual one, with its program's whole path. Raises UserError if there is none."""
    search = environ.get("PATH", os.defpath)
    name = next((name for name in ("VISUAL", "EDITOR") if environ.get(name, "").strip()), None)
    if name is None:
        for usual in _USUAL_EDITORS:
            if program := shutil.which(usual, path=search):
                return [program]
        raise UserError("no editor was found. Install nano, or set EDITOR and open the console again.")
    line = environ[name]
    try:
        first, *arguments = [line] if os.path.isfile(line) else shlex.split(line)
    except ValueError:
        raise UserError(f"{name} has an unclosed quote. Correct it, and open the console again.") from None
    if program := shutil.which(os.path.expanduser(first), path=search):
        return [program, *arguments]
    raise UserError(f"{name} names {one_line(first)}, which is not installed. Install it, or correct {name}.")


def run_editor(app: PaneApp, command: list[str], path: Path) -> int:
    try:
        return run_in_front(app, [*command, str(path)])
    except OSError as error:
        raise UserError(f"{command[0]} cannot be run ({error.strerror}). Set EDITOR to another.") from None


def run_in_front(
    app: PaneApp, command: list[str], env: Mapping[str, str] = os.environ, notice: str = ""
) -> int:
    """Gives its exit code. The event loop stands still meanwhile, so nothing can paint over the program."""
    failure, code = None, 0
    with app.suspend():  # it does not resume after an exception
        try:
            if notice:
                print(notice, flush=True)
            code = _run_with_keyboard(command, env)
        except OSError as error:
            failure = error
    while not app.typed.empty():  # what was typed ahead must not answer a question that is yet to be seen
        app.typed.get_nowait()
        app.typed.task_done()
    app.layout.repaint()
    if failure:
        raise failure
    return code


def _run_with_keyboard(command: list[str], env: Mapping[str, str]) -> int:
    """As system(3) does it: Ctrl+C is the program's, and not ours."""
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in _FROM_THE_KEYBOARD}
    try:
        pid = os.posix_spawn(command[0], command, env, setsigdef=(*handlers, signal.SIGPIPE))
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
