"""The console's entry point."""

import gc
import os
import sys
import threading
from concurrent.futures import Future
from contextlib import closing

from console.workspace.asking import Inquiry
from console.workspace.options import Options

_SETTINGS = {
    "ESCDELAY": "25",  # Esc otherwise waits 100 ms, in case it begins a longer sequence
    "TEXTUAL_FPS": "240",  # only changed lines are sent, so a key need not wait for the next frame
}
_SWITCH_SECONDS = 0.0005


def run_console(options: Options, hint: str | None = None) -> int:
    """Gives the exit code. A UserError from opening the workspace is raised once the terminal is restored."""
    gc.disable()  # until the fleet is on the screen: starting makes many objects and no garbage
    sys.setswitchinterval(_SWITCH_SECONDS)  # or a key waits 5 ms a time for the thread that ingests
    first_rows = ask_for_first_rows(options, *os.get_terminal_size(1))
    added = _SETTINGS.keys() - os.environ.keys()
    os.environ.update({name: _SETTINGS[name] for name in added})
    from console.ui.app import ConsoleApp  # Textual reads its settings as it is imported

    for name in added:  # a monitor started from here would hand them to its agents
        del os.environ[name]
    app = ConsoleApp(options, hint, on_loaded=_collect_from_now_on, first_rows=first_rows)
    try:
        code = app.run_in_terminal()
    finally:
        gc.enable()
    if app.refusal:
        raise app.refusal
    return code


def ask_for_first_rows(options: Options, width: int, height: int) -> Future[dict[str, object] | None]:
    """A monitor words them while Textual is imported. Nothing waits for its answer."""
    answer: Future[dict[str, object] | None] = Future()

    def ask() -> None:
        with closing(Inquiry(str(options.root), options.database)) as inquiry:
            answer.set_result(inquiry.ask("first_rows", width=width, height=height))

    if options.read_only or options.now:  # the monitor sees another fleet than these do
        answer.set_result(None)
    else:
        threading.Thread(target=ask, name="first-rows", daemon=True).start()
    return answer


def _collect_from_now_on() -> None:
    gc.freeze()  # a full collection over a large fleet would stall the keys
    gc.enable()
