"""What a container's events say about its end. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from console.runners.docker.engine import Container, EngineEvent
from console.runners.ending import exit_of
from store.records.diagnosis import Exit


@dataclass(frozen=True, slots=True)
class Death:
    at: int | None
    exit: Exit
    stopped: bool
    """It was ended by `docker stop`, or by the first half of `docker restart`."""
    unprovoked: bool
    """We saw it die with no signal from Docker, so no `stop` event can be on its way."""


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
    if inspected:  # more reliable than the event, where a label can overwrite the code
        code, at = inspected.exit_code, inspected.finished
        out_of_memory = out_of_memory or inspected.out_of_memory
    how = replace(exit_of(code), out_of_memory=out_of_memory and code != 0)  # with 0, only a child ran out
    stopped = "kill" in actions and "stop" in actions
    return Death(at, how, stopped, unprovoked=died is not None and "kill" not in actions)


def caveat(name: str, container: Container) -> str | None:
    if container.auto_remove:
        return f"{name} is removed when it exits, so it cannot be restarted: create it again without --rm"
    if container.restart_policy != "no":
        return (
            f"Docker restarts {name} itself (policy {container.restart_policy}), even while it is suspended: "
            f"run `docker update --restart=no {name}`"
        )
    return None
