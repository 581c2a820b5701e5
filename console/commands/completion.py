"""`completion`: scripts made from the real parser."""

import os
import shlex
from argparse import Namespace
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from console.commands.parser import build_parser
from console.commands.printing import say
from console.workspace.options import Options
from store.files import layout

_TYPED = "AGENT_CONSOLE_TYPED"
"""The scripts pass the line so far in this variable. As an argument, its --db password would show in `ps`."""
_LIST_AGENTS = "agent-console completion agents 2>/dev/null"
_PREAMBLES = {
    "bash": f'_agent_console_agents() {{ compgen -W "$({_TYPED}=$COMP_LINE {_LIST_AGENTS})" -- "$1"; }}',
    "zsh": f'_agent_console_agents() {{ compadd -- ${{(f)"$({_TYPED}=$LBUFFER {_LIST_AGENTS})"}} }}',
}


def completion(options: Options, args: Namespace) -> int:
    if args.shell == "agents":
        from console.commands.snapshot import snapshot

        options = _as_typed(options, os.environ.get(_TYPED, ""))
        with snapshot(replace(options, read_only=True)) as look:
            say("\n".join(sorted(look.fleet.agents)))
        return 0
    import shtab

    say(shtab.complete(build_parser(), args.shell, preamble=_PREAMBLES[args.shell]))
    return 0


def _as_typed(options: Options, line: str) -> Options:
    """The options with the -C, --home and --db of the line's last command. Nothing in the line is run."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words: list[str] = []
    with suppress(ValueError):  # the word being completed has an open quote
        for word in lexer:
            words = [] if word in (";", "&", "&&", "|", "||") else [*words, word]
    for word, following in pairwise([*words, ""]):
        if word.startswith("-C"):
            options = replace(
                options, root=Path(_expanded(word[2:].removeprefix("=") or following)).resolve()
            )
        elif word == "--home":
            options = replace(options, root=Path(layout.home_workspace()))
        elif word == "--db" or word.startswith("--db="):
            options = replace(options, database=_expanded(word.partition("=")[2] or following))
    return options


def _expanded(word: str) -> str:
    return os.path.expandvars(os.path.expanduser(word))
