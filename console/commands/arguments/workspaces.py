"""The user's list of workspaces."""

from argparse import SUPPRESS

from console.commands.arguments.shared import Adder, completes


def add_workspaces(add: Adder) -> None:
    listing = add("workspaces", "workspaces:workspaces", "your workspaces, here and on servers")
    steps = listing.add_subparsers(metavar="[add|remove]")
    adding, removing = (
        steps.add_parser(name, help=text, description=text, allow_abbrev=False)
        for name, text in (("add", "put one on the list"), ("remove", "take one off it; its agents go on"))
    )
    completes(adding.add_argument("where", metavar="PATH_OR_HOST:PATH"), "dir")
    adding.add_argument("--name", metavar="NAME", help="(default: its host and folder)")
    adding.add_argument("--program", metavar="PATH", help="agent-console on that host, if not on its PATH")
    removing.add_argument("name", metavar="NAME")
    for name, step in steps.choices.items():
        step.prog = f"{listing.prog} {name}"
        step.set_defaults(handler=f"workspaces:{name}")
        step.add_argument("--json", action="store_true", default=SUPPRESS, help="print JSON")
