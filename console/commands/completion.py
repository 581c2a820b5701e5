"""`completion`: scripts made from the real parser."""

from argparse import Namespace
from dataclasses import replace

from console.commands.parser import build_parser
from console.commands.printing import say
from console.workspace.options import Options

_LIST_AGENTS = "agent-console completion agents 2>/dev/null"
_PREAMBLES = {
    "bash": f'_agent_console_agents() {{ compgen -W "$({_LIST_AGENTS})" -- "$1"; }}',
    "zsh": f'_agent_console_agents() {{ compadd -- ${{(f)"$({_LIST_AGENTS})"}} }}',
}


def completion(options: Options, args: Namespace) -> int:
    if args.shell == "agents":
        from console.commands.snapshot import snapshot

        with snapshot(replace(options, read_only=True)) as look:
            say("\n".join(sorted(look.fleet.agents)))
        return 0
    import shtab

    say(shtab.complete(build_parser(), args.shell, preamble=_PREAMBLES[args.shell]))
    return 0
