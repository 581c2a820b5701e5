"""What to tell the operator about a container. Pure."""

from console.runners.docker.engine import Container, EngineFacts, RefusedError
from store.records.diagnosis import Diagnosis
from store.records.vocabulary import Category

PODMAN = (
    "its engine is Podman, which is not supported: a `podman stop` counts as a crash, running out of memory "
    "is not named, and log lines can be lost or repeated; use Docker"
)
_UNKNOWN_ACCOUNT = ("unable to find user", "unable to find group")
"""Docker gives these the status of its own faults, so only its words tell them apart."""


def caveat(name: str, container: Container, engine: EngineFacts) -> str | None:
    if engine.is_podman:
        return PODMAN
    if container.auto_remove:
        return f"{name} is removed when it exits, so it cannot be restarted: create it again without --rm"
    if container.restart_policy != "no":
        return (
            f"Docker restarts {name} itself (policy {container.restart_policy}), even while it is suspended: "
            f"run `docker update --restart=no {name}`"
        )
    return None


def paused_from_outside(name: str) -> Diagnosis:
    fix = f"Run `docker unpause {name}`, or restart the agent"
    return Diagnosis(Category.ENVIRONMENT, "its container was paused from outside", None, (fix,))


def unhealthy(failed_check: str) -> Diagnosis:
    fix = "Read its log and what its health check printed, then restart it"
    return Diagnosis(Category.UNKNOWN, "its container is unhealthy", failed_check or None, (fix,))


def not_found(name: str) -> Diagnosis:
    fixes = (f"create it: docker create --name {name} IMAGE", "or correct `container` in agent-console.toml")
    return Diagnosis(Category.CONFIG, f"container {name} not found", f"No such container: {name}", fixes)


def refused(name: str, refusal: RefusedError) -> Diagnosis:
    if any(words in str(refusal) for words in _UNKNOWN_ACCOUNT):
        fix = f"create {name} again with a --user that its image has, or with a numeric id"
        return Diagnosis(Category.CONFIG, f"container {name} has an unknown user", str(refusal), (fix,))
    if refusal.status in (400, 404):
        fix = f"create {name} again with a command, user and mounts that exist"
        return Diagnosis(Category.CONFIG, f"container {name} cannot start", str(refusal), (fix,))
    fix = f"clear what Docker names, and check with `docker start {name}`"
    return Diagnosis(Category.ENVIRONMENT, f"Docker refused to start {name}", str(refusal), (fix,))
