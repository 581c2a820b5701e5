"""An interactive bash or zsh, with our completion loaded as the manual says."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.terminal import Terminal

_SET_UP = {"bash": "", "zsh": "autoload -Uz compinit && compinit -u -D\n"}


@contextmanager
def completing_shell(name, program, home):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    (home / f".{name}rc").write_text(
        f'{_SET_UP[name]}eval "$(agent-console completion {name})"\nPS1="ready> "\n'
    )
    env = dict.fromkeys(set(os.environ) - {"TERM", "LANG"})
    env |= {"HOME": str(home), "PATH": f"{Path(program).parent}:/usr/bin:/bin"}
    with Terminal("-i", program=shutil.which(name), env=env, cwd=home, size=(120, 24)) as terminal:
        try:
            terminal.see("ready>")
            yield terminal
        finally:
            terminal.process.kill()  # an interactive shell ignores SIGTERM
            terminal.process.wait()


def completes(terminal, typed, expected):
    terminal.press(*typed, "tab")
    terminal.see(expected)
    terminal.press("\x15")  # Ctrl-U clears the line
    terminal.see_no(expected)
