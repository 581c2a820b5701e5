"""`status --all`. Light to import, since ten monitors answer in less time than the parser takes to load."""

import sys
import time
from _queue import Empty, SimpleQueue  # queue is slow to import
from collections.abc import Iterator, Sequence
from contextlib import suppress

from console.commands.printing import coloured, say, say_json, say_table
from console.overview.glance import LISTS, NEEDS_ATTENTION, Glance, word_of
from console.overview.places import KnownPlace, known_places
from console.overview.survey import Survey

NO_WORKSPACES = (
    "No workspaces yet. One is listed when its monitor starts, or by `agent-console workspaces add`."
)
_TOGETHER_SECONDS = 2.0
"""Those that answer within this are sorted together, and need not wait for the rest."""


def status_of_all(as_json: bool, ended: bool, global_flags: Sequence[str] = ()) -> int:
    glances: list[Glance] = []
    places, widths = known_places(), list[int]()
    for batch in answers(Survey(global_flags, ended, with_signs=as_json), places):
        glances += batch
        if not as_json:
            widths = _say_agents(batch, name_heading("  WORKSPACE", places, indent=2), widths)
            _say_remarks(batch)
    glances.sort(key=lambda glance: glance.place.name)
    if as_json:
        lists = {
            name: [item | {"workspace": each.place.name} for each in glances for item in each.lists[name]]
            for name in LISTS
        }
        say_json({"workspaces": [shape_of(glance) for glance in glances], **lists})
    elif not glances:
        say(NO_WORKSPACES)
    return NEEDS_ATTENTION if any(each.count or not each.is_reachable for each in glances) else 0


def answers(survey: Survey, places: Sequence[KnownPlace]) -> Iterator[list[Glance]]:
    """First all that answer soon, then each of the others as it comes."""
    arrived = SimpleQueue[Glance]()
    deadline, first = time.monotonic() + _TOGETHER_SECONDS, list[Glance]()
    try:
        for place in places:
            survey.ask(place, arrived.put)
        with suppress(Empty):
            while len(first) < len(places):
                first.append(arrived.get(timeout=max(0.0, deadline - time.monotonic())))
        yield sorted(first, key=lambda glance: glance.place.name)
        for _ in range(len(places) - len(first)):
            _flush()
            yield [arrived.get()]
    finally:
        survey.close()


def shape_of(glance: Glance) -> dict[str, object]:
    place, is_known = glance.place, glance.is_reachable
    return {
        "name": place.name,
        "path": place.path,
        "ssh": place.ssh,
        "reachable": is_known,
        "needs_attention": glance.count if is_known else None,
        "agents": len(glance.lists["agents"]) if is_known else None,
        "state": glance.state,
        "problem": glance.problem,
        "older": glance.is_older if is_known else None,
    }


def name_heading(heading: str, places: Sequence[KnownPlace], indent: int = 0) -> str:
    """As wide as the longest name, so that a late row lines up."""
    return heading.ljust(indent + max((len(place.name) for place in places), default=0))


def _say_agents(glances: list[Glance], heading: str, widths: list[int]) -> list[int]:
    """Below the table that has these widths, if there is one yet."""
    urgent = [_row("!", each, agent) for each in glances for agent in each.needy]
    calm = [
        _row(" ", each, agent)
        for each in glances
        for agent in each.lists["agents"]
        if agent.get("needs_attention") is not True
    ]
    if not urgent and not calm:
        return widths
    colours = ["red"] * len(urgent) + [None] * len(calm)
    return say_table((heading, "AGENT", "STATE", "WHY"), urgent + calm, colours, widths)


def _row(mark: str, glance: Glance, agent: dict[str, object]) -> tuple[object, ...]:
    state = word_of(agent, "state").replace("_", " ")
    return f"{mark} {glance.place.name}", word_of(agent, "id"), state, agent.get("summary") or ""


def _say_remarks(glances: list[Glance]) -> None:
    for glance in glances:
        remarks = glance.remarks
        if glance.is_reachable and not glance.lists["agents"]:
            remarks.append("no agents")
        if warnings := glance.lists["warnings"]:
            remarks.append(f"warnings: {len(warnings)}")
        say_about(glance, remarks)


def say_about(glance: Glance, remarks: list[str]) -> None:
    if remarks:
        subject = glance.place.name if glance.is_reachable else f"{glance.place.name} is {glance.state}"
        is_bad = glance.is_troubled or not glance.is_reachable
        say(coloured(" ".join(f"{subject}: {'; '.join(remarks)}".split()), "red" if is_bad else "dim"))


def _flush() -> None:
    with suppress(BrokenPipeError):  # a reader that has gone does not change the exit code
        sys.stdout.flush()
