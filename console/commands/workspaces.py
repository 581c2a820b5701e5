"""`workspaces`, and a `status --all` that went through the parser."""

from argparse import Namespace
from contextlib import closing

from console.commands.all_status import (
    NO_WORKSPACES,
    answers,
    name_heading,
    say_about,
    shape_of,
    status_of_all,
)
from console.commands.printing import say, say_json, say_table
from console.overview import keeping
from console.overview.glance import UNREACHABLE, Glance
from console.overview.places import known_places
from console.overview.survey import Survey, flags_for
from console.workspace.options import Options
from store.errors import UserError


def status(options: Options, args: Namespace) -> int:
    return status_of_all(args.json, args.ended, flags_for(options.read_only, options.now, options.at))


def workspaces(options: Options, args: Namespace) -> int:
    glances: list[Glance] = []
    places, widths = known_places(), list[int]()
    header = name_heading("NAME", places), "STATE".ljust(len(UNREACHABLE)), "NEED YOU", "AGENTS", "WHERE"
    for batch in answers(Survey(flags_for(options.read_only, options.now, options.at)), places):
        glances += batch
        if batch and not args.json:
            widths = say_table(header, map(_row, batch), continues=widths)
    glances.sort(key=lambda glance: glance.place.name)
    if args.json:
        say_json([shape_of(glance) for glance in glances])
        return 0
    for glance in glances:
        say_about(glance, glance.remarks)
    if not glances:
        say(NO_WORKSPACES)
    return 0


def _row(glance: Glance) -> list[object]:
    shape = shape_of(glance)
    return [*(shape[key] for key in ("name", "state", "needs_attention", "agents")), glance.place.where]


def add(options: Options, args: Namespace) -> int:
    _refuse_changes(options)
    place = keeping.keep(keeping.place_at(args.where, args.program, options.database), args.name)
    with closing(Survey()) as survey:
        glance = survey.glance(place)
    remark = "" if glance.is_reachable else f", but it is {glance.state}: {glance.problem}"
    return _done(args, place.name, f"{place.where} is listed as {place.name}{remark}")


def remove(options: Options, args: Namespace) -> int:
    _refuse_changes(options)
    place = keeping.remove(args.name)
    return _done(args, place.name, f"{place.name} is off the list; nothing in it was changed")


def _refuse_changes(options: Options) -> None:
    from console.actions.performing import refuse_agents

    refuse_agents()
    if options.read_only:
        raise UserError("this is read-only; run it without --read-only to change the list")


def _done(args: Namespace, name: str, message: str) -> int:
    from console.actions.model import DONE, Outcome
    from console.commands.actions import report

    return report([Outcome(name, DONE, message)], args.json)
