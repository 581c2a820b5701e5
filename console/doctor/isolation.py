"""Whether an agent could change what governs it."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

import console
import store
from console.doctor.finding import Finding, Level
from console.workspace.options import Options
from store.errors import UserError
from store.files import layout
from store.files.accounts import find_account


def check_user(options: Options, agent_id: str, user: str) -> Iterator[Finding]:
    if (account := find_account(user)) is None:
        yield Finding(
            Level.PROBLEM, agent_id, f"there is no Unix user {user}; create it, or correct the config"
        )
        return
    groups = set(os.getgrouplist(account.pw_name, account.pw_gid))
    for what, path in _governing(options):
        if weak := _writable_part(path, account.pw_uid, groups):
            message = f"its user {user} can write {weak}, and so change {what}; take that right away"
            yield Finding(Level.PROBLEM, agent_id, message)
    closed = [
        folder
        for folder in (options.root, *options.root.parents)
        if not _may(folder.stat(), account.pw_uid, groups, 1)
    ]
    if closed:
        yield Finding(
            Level.WARNING, agent_id, f"its user {user} cannot enter {closed[-1]}, so cannot reach its mailbox"
        )


def check_container(options: Options, agent_id: str, container: str) -> Iterator[Finding]:
    from console.runners.docker.runner import inspect_for_doctor

    try:
        facts = inspect_for_doctor(os.environ.get("DOCKER_HOST") or None, container)
    except UserError as error:
        yield Finding(Level.PROBLEM, agent_id, str(error))
        return
    if facts.restart_policy not in ("", "no", None):
        step = f"run `docker update --restart=no {container}`"
        yield Finding(
            Level.PROBLEM, agent_id, f"its restart policy {facts.restart_policy} would fight ours; {step}"
        )
    if facts.auto_remove:
        yield Finding(Level.PROBLEM, agent_id, "its container is removed on exit; create it without --rm")
    for mount in (Path(source).resolve() for source in facts.writable_mounts):
        reached = [what for what, path in _governing(options) if path.is_relative_to(mount)]
        if mount.name == "docker.sock":
            reached = ["anything on this host"]
        if reached:
            message = (
                f"its container can write {mount}, and so change {', '.join(reached)}; mount only its mailbox"
            )
            yield Finding(Level.PROBLEM, agent_id, message)


def _governing(options: Options) -> list[tuple[str, Path]]:
    paths = [("the config", options.root / layout.CONFIG), ("the state", options.root / layout.DATABASE)]
    paths.append(("other agents' mailboxes", options.root / layout.MAILBOXES))
    if options.database and "://" not in options.database:
        paths.append(("the database", Path(options.database)))
    paths += [
        (f"the installed {package.__name__} package", Path(package.__path__[0]))
        for package in (console, store)
    ]
    return [(what, path.resolve()) for what, path in paths]


def _writable_part(path: Path, uid: int, groups: set[int]) -> Path | None:
    """The path, or a folder above it in which the user could replace it."""
    below: os.stat_result | None = None
    for part in (path, *path.parents):
        try:
            status = part.stat()
        except OSError:
            continue
        is_kept = status.st_mode & stat.S_ISVTX and below is not None and below.st_uid != uid
        if uid in (0, status.st_uid) or (_may(status, uid, groups, 2) and not is_kept):
            return part
        below = status
    return None


def _may(status: os.stat_result, uid: int, groups: set[int], right: int) -> bool:
    shift = 6 if status.st_uid == uid else 3 if status.st_gid in groups else 0
    return uid == 0 or bool(status.st_mode >> shift & right)
