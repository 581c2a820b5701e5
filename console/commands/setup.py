"""Commands that set a fleet up or look after its data."""

import gc
import os
from argparse import Namespace
from pathlib import Path

from console.commands.printing import say, say_json
from console.workspace.options import Options
from store.errors import UsageError, UserError
from store.files import layout


def version(options: Options, args: Namespace) -> int:
    from importlib.metadata import version as installed

    say(f"agent-console {installed('agent-console')}")
    return 0


def init(options: Options, args: Namespace) -> int:
    from console.config.template import write_template

    _refuse_read_only(options)
    is_named = args.workspace or os.environ.get("AGENT_CONSOLE_WORKSPACE")
    root = options.root if is_named else Path.cwd()  # not a workspace further up
    root.mkdir(parents=True, exist_ok=True)
    path = write_template(root)
    steps = "List your agents in it, run `agent-console doctor`, then `agent-console monitor --detach`."
    return _done(args, {"path": str(path)}, f"Wrote {path}.\n{steps}")


def connect_agent(options: Options, args: Namespace) -> int:
    from console.commands import connect

    if not args.dry_run:
        _refuse_read_only(options)
    return connect.run(options.root, args)


def serve_mcp(options: Options, args: Namespace) -> int:
    from console.commands import mcp

    _refuse_read_only(options)
    gc.enable()
    return mcp.run(options.root, args)


def backup(options: Options, args: Namespace) -> int:
    from console.commands.snapshot import snapshot

    if options.at:
        raise UsageError("a backup holds all of history, and cannot be made of one moment; leave out --at")
    target = Path(args.file).absolute()
    if os.path.lexists(target):
        raise UserError(f"{target} exists, and a backup never overwrites. Name a new file.")
    if not target.parent.is_dir():
        raise UsageError(f"{target.parent} is not a folder. Create it, or name another file.")
    with snapshot(options) as look:
        database = look.workspace.store.database
        with database.reading() as connection:
            if connection is None:
                raise _no_database(database.name)
        database.back_up(target)
    return _done(
        args, {"path": str(target)}, f"Wrote {target}. `agent-console --read-only --db {args.file}` opens it."
    )


def copy_to(options: Options, args: Namespace) -> int:
    from contextlib import closing
    from dataclasses import replace

    from console.actions.monitors import is_lock_held
    from console.actions.performing import refuse_agents
    from console.workspace.workspace import Workspace
    from store.clock import Clock
    from store.db.copying import copy_into
    from store.db.opening import database_at

    _refuse_read_only(options)
    refuse_agents()
    # The source may be a backup, so it is only read. What it has not taken in yet waits in the files.
    with (
        closing(Workspace(replace(options, read_only=True))) as workspace,
        workspace.store.database.reading() as source,
        closing(database_at(args.url, options.root, Clock(), writable=True)) as target,
    ):
        if source is None:
            raise _no_database(workspace.store.database.name)
        if (options.root / layout.STATE).is_dir() and is_lock_held(workspace):
            raise UserError("a monitor is running here. Run `agent-console monitor stop` first.")
        if not target.writable:
            raise UserError(f"you cannot write {target.name}. Name another, or ask for write access.")
        with target.writing() as copy:
            counts = copy_into(source, copy)
            target.commit(copy)
    steps = (
        f"Start the monitor with AGENT_CONSOLE_DB set to it and AGENT_CONSOLE_HOST={workspace.store.host}."
    )
    said = f"Copied {sum(counts.values()):,} rows to {target.name}; the source is unchanged.\n{steps}"
    return _done(args, {"rows": counts, "host": workspace.store.host}, said)


def _no_database(name: str) -> UserError:
    return UserError(f"there is no database at {name} yet. Name the workspace with -C.")


def _refuse_read_only(options: Options) -> None:
    if options.read_only:
        raise UserError("this command writes files; run it without --read-only")


def _done(args: Namespace, result: dict[str, object], said: str) -> int:
    if args.json:
        say_json(result)
    else:
        say(said)
    return 0
