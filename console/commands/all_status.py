"""`status --all`. Light to import, since ten monitors answer in less time than the parser takes to load."""

import sys
import time
from _queue import Empty, SimpleQueue  # queue is slow to import
from collections.abc import Iterator, Sequence

from console.commands.printing import coloured, say, say_json, say_table
from console.overview.glance import LISTS, NEEDS_ATTENTION, Glance
from console.overview.places import known_places
from console.overview.survey import Survey

NO_WORKSPACES = (
    "No workspaces yet. One is listed when its monitor starts, or by `agent-console workspaces add`."
)
_TOGETHER_SECONDS = 2.0
"""Those that answer within this share a table, and need not wait for the rest."""
_LONGEST_CELL = 64


def status_of_all(as_json: bool, ended: bool, global_flags: Sequence[str] = ()) -> int:
    glances: list[Glance] = []
    for batch in answers(Survey(global_flags, ended, with_signs=as_json)):
        glances += batch
        if not as_json:
            _say_batch(batch)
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


def answers(survey: Survey) -> Iterator[list[Glance]]:
    """First all that answer soon, then each of the others as it comes."""
    places, arrived = known_places(), SimpleQueue[Glance]()
    deadline, first = time.monotonic() + _TOGETHER_SECONDS, list[Glance]()
    try:
        for place in places:
            survey.ask(place, arrived.put)
        try:
            while len(first) < len(places):
                first.append(arrived.get(timeout=max(0.0, deadline - time.monotonic())))
        except Empty:
            pass
        yield sorted(first, key=lambda glance: glance.place.name)
        for _ in range(len(places) - len(first)):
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


def _say_batch(glances: list[Glance]) -> None:
    agents = [(each.place.name, agent) for each in glances for agent in each.lists["agents"]]
    agents.sort(key=lambda pair: pair[1].get("needs_attention") is not True)
    if agents:
        urgent = [agent.get("needs_attention") is True for _, agent in agents]
        rows = (
            (
                f"{'!' if is_urgent else ' '} {name}",
                str(agent.get("id"))[:_LONGEST_CELL],
                str(agent.get("state")).replace("_", " ")[:_LONGEST_CELL],
                agent.get("summary") or "",
            )
            for (name, agent), is_urgent in zip(agents, urgent, strict=True)
        )
        say_table(
            ("  WORKSPACE", "AGENT", "STATE", "WHY"), rows, ["red" if each else None for each in urgent]
        )
    for glance in glances:
        if words := _words_on(glance):
            is_bad = glance.is_troubled or not glance.is_reachable
            say(coloured(f"{glance.place.name}: {words}", "red" if is_bad else "dim"))
    _flush()


def _words_on(glance: Glance) -> str:
    words = " ".join("; ".join(glance.remarks).split())
    if not glance.is_reachable:
        return f"{glance.state}: {words}"
    warnings = len(glance.lists["warnings"])
    more = ("" if glance.lists["agents"] else "no agents", f"warnings: {warnings}" if warnings else "")
    return "; ".join(filter(None, (words, *more)))


def _flush() -> None:
    try:  # noqa: SIM105 - contextlib is slow to import
        sys.stdout.flush()
    except BrokenPipeError:
        pass  # a reader that has gone does not change the exit code
