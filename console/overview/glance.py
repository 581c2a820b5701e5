"""What one workspace answered to `status --json`, or why it did not. Light to import."""

from __future__ import annotations

import json

from console.overview.places import KnownPlace

TYPE_CHECKING = False  # typing is slow to import
if TYPE_CHECKING:
    from typing import Any

OK, SLOW, GONE, UNREACHABLE, FAILING = "ok", "slow", "gone", "unreachable", "failing"
NEEDS_ATTENTION = 3
LISTS = ("agents", "monitors", "warnings")

_DEEPEST, _LONGEST_TEXT, _LONGEST_KEY = 8, 20_000, 100
_LONGEST_WORD, _MOST_MONITORS = 64, 5


class Glance:
    def __init__(self, place: KnownPlace, state: str, problem: str | None = None) -> None:
        self.place, self.state, self.problem = place, state, problem
        self.lists: dict[str, list[dict[str, Any]]] = {name: [] for name in LISTS}
        self.is_troubled = self.is_braked = self.is_older = False
        self.was_cheap = False
        """No process had to be started for it."""

    @property
    def is_reachable(self) -> bool:
        return self.state == OK

    @property
    def needy(self) -> list[dict[str, Any]]:
        return [agent for agent in self.lists["agents"] if agent.get("needs_attention") is True]

    @property
    def count(self) -> int:
        """The agents that need attention; or 1, if only its monitor or its brake does."""
        return len(self.needy) or int(self.is_troubled)

    @property
    def remarks(self) -> list[str]:
        """What there is to say of the workspace as a whole."""
        remarks = [self.problem] if self.problem else []
        troubled = [monitor for monitor in self.lists["monitors"] if monitor.get("needs_attention") is True]
        for monitor in troubled[:_MOST_MONITORS]:
            remarks.append(f"its monitor on {word_of(monitor, 'host')} is {word_of(monitor, 'state')}")
        if self.is_braked:
            remarks.append("its brake is on")
        if self.is_older:
            remarks.append("it runs an older release")
        return remarks


def word_of(item: dict[str, Any], key: str) -> str:
    """A name or a state, whatever a server put in its place."""
    value = item.get(key)
    return value[:_LONGEST_WORD] if isinstance(value, str) else "unknown"


def gone(place: KnownPlace) -> Glance:
    step = f"`agent-console workspaces remove {place.name}` takes it off the list."
    return Glance(place, GONE, f"there is no workspace at that path. {step}")


def glance_of(place: KnownPlace, code: int, output: str) -> Glance:
    """Raises ValueError unless the output is a status. A login script may have printed lines around it."""
    start = 0 if output.startswith("{") else output.find("\n{") + 1
    try:
        status, _ = json.JSONDecoder().raw_decode(output, start)
    except RecursionError:
        raise ValueError("nested too deeply") from None
    if place.ssh:
        status = _tamed(status)
    if not isinstance(status, dict) or "agents" not in status:
        raise ValueError("no agents")
    glance = Glance(place, OK)
    for name in LISTS:
        items = status.get(name, [])
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise ValueError(f"{name} is no list of objects")
        glance.lists[name] = items
    glance.is_troubled = code == NEEDS_ATTENTION
    glance.is_braked, glance.is_older = bool(status.get("brake")), "brake" not in status
    return glance


def _tamed(status: object) -> object:
    """Another host's JSON, with every text cleaned and cut, and nothing that JSON cannot spell."""
    from store.text import clean, head

    def tame(value: object, depth: int) -> object:
        if isinstance(value, str):
            return clean(head(value, _LONGEST_TEXT))
        if isinstance(value, list):
            return [tame(item, depth - 1) for item in value] if depth else None
        if isinstance(value, dict):
            keys = (key for key in value if key.isascii() and key.isidentifier() and len(key) <= _LONGEST_KEY)
            return {key: tame(value[key], depth - 1) for key in keys} if depth else None
        return None if isinstance(value, float) and not abs(value) < float("inf") else value

    return tame(status, _DEEPEST)
