"""What a container's events say about its end. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from signal import SIGKILL, SIGTERM

from console.runners.docker.engine import Container, EngineEvent
from console.runners.ending import exit_of
from store.records.diagnosis import Exit

_SECOND = 10**9
_START_STAMP_LAG = 5 * _SECOND
_TOGETHER = 5 * _SECOND
_ENGINE_MEMORY = 256
_STATUS_LOST = 255
"""Docker's exit code for a container that it finds gone when it starts."""
_RELOAD_SIGNALS = ("1", "10", "12")


@dataclass(frozen=True, slots=True)
class Death:
    at: int | None
    exit: Exit
    stopped: bool
    """It was ended by `docker stop`, or by the first half of `docker restart`."""
    unprovoked: bool
    """We saw it die with no signal from Docker, so no `stop` event can be on its way."""
    signalled: int | None
    """When Docker first sent it a signal to end it."""


def death(events: Sequence[EngineEvent], started: int, now: Container | None) -> Death:
    """How the container ended after `started`. Of several lives, the first that was not stopped counts."""
    if now is not None and now.started != started:
        events = [event for event in events if event.at < now.started]
        now = None  # it was started again, so its state describes a later life
    lives: list[list[EngineEvent]] = [[]]
    for event in sorted(events):
        if event.at < started:
            continue
        if event.action == "start" and any(earlier.action == "die" for earlier in lives[-1]):
            lives.append([])
        lives[-1].append(event)
    deaths = [_end_of(life, now) for life in lives]
    return next((one for one in deaths if not one.stopped), deaths[-1])


def _end_of(life: Sequence[EngineEvent], inspected: Container | None) -> Death:
    actions = {event.action for event in life}
    died = next((event for event in life if event.action == "die"), None)
    code, at = (died.exit_code, died.at) if died else (None, None)
    out_of_memory = "oom" in actions
    kills = [event for event in life if event.action == "kill"]
    stopped = bool(kills) and "stop" in actions
    signalled = next((kill.at for kill in kills if kill.signal not in _RELOAD_SIGNALS), None)
    if stopped and signalled is None:
        signalled = kills[-1].at
    if inspected:  # more reliable than the event, where a label can overwrite the code
        code, at = inspected.exit_code, inspected.finished
        out_of_memory = out_of_memory or inspected.out_of_memory
    how = exit_of(code)
    # Docker keeps its flag for the rest of a life, even if only a child ran out and the agent went on.
    shortages = [event.at for event in life if event.action == "oom"]
    is_recent = not (shortages and at) or max(shortages) > (at or 0) - _TOGETHER
    if out_of_memory and is_recent and how.signal == SIGKILL and signalled is None:
        how = replace(how, out_of_memory=True)
    return Death(at, how, stopped, died is not None and not kills, signalled)


def output_begins(events: Sequence[EngineEvent], now: Container) -> int:
    """A time between the last output of the container's previous life and the first of its latest.

    Its start will not do: before Docker 27 that is stamped after the process has begun.
    """
    ends = [event.at for event in events if event.action == "die" and event.at < now.started]
    if now.alive and now.finished < now.started:
        ends.append(now.finished)
    return max([now.started - _START_STAMP_LAG, *ends]) + 1


def others_stopped_at(events: Sequence[EngineEvent], container: str, signalled: int) -> int | None:
    """When the last of the containers that were signalled with this one died; None while one lives on.

    An engine that shuts down stops them all just as `docker stop` would, and answers until the last is dead.
    """
    others = {
        event.container: event.at
        for event in events
        if event.action == "kill"
        and event.signal not in _RELOAD_SIGNALS
        and event.container != container
        and abs(event.at - signalled) < _TOGETHER
    }
    deaths: dict[str, int] = {}
    for event in sorted(events):
        if event.action == "die" and event.container in others and event.at > signalled - _TOGETHER:
            deaths[event.container] = event.at
    return max(deaths.values(), default=0) if deaths.keys() == others.keys() else None


def has_restarted(memory: Sequence[EngineEvent], container: str, started: int, was_away_at: int) -> bool:
    """Whether the engine has restarted since this start, given all the events that it remembers."""
    starts = (event.at for event in memory if event.container == container and event.action == "start")
    if any(abs(at - started) < _TOGETHER for at in starts):
        return False
    return len(memory) < _ENGINE_MEMORY or was_away_at > started


def died_with_engine(found: Death, should_outlive_it: bool) -> bool:
    """Whether a restart of the engine explains this death."""
    how = found.exit
    if found.unprovoked and how.code != _STATUS_LOST:
        return False
    if should_outlive_it or how.out_of_memory:
        return how.code == _STATUS_LOST
    if found.signalled is not None:
        return True
    return how in (Exit(), Exit(0), Exit(_STATUS_LOST), Exit(signal=SIGTERM), Exit(signal=SIGKILL))
