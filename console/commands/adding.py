"""`add`, whose command means what it would in the shell where it was typed."""

import os
from argparse import Namespace
from pathlib import Path

from console.commands.actions import act
from console.workspace.options import Options


def add(options: Options, args: Namespace) -> int:
    words = [args.cwd] if args.cwd else args.command
    start = _starting_folder(options.root, words, is_named=args.workspace is not None)
    args.cwd = (start / os.path.expanduser(args.cwd or "")).resolve()
    if args.env_file is not None:
        base = _starting_folder(options.root, [args.env_file], is_named=args.workspace is not None)
        args.env_file = Path(os.path.abspath(base / os.path.expanduser(args.env_file)))
    return act(options, args)


def _starting_folder(root: Path, words: list[str], is_named: bool) -> Path:
    """The shell's folder. From outside the workspace, the files that the words name decide, and then -C."""
    here = Path.cwd()
    if here.is_relative_to(root):
        return here
    found_here, found_there = ([os.path.lexists(each / word) for word in words] for each in (here, root))
    if found_here != found_there:
        return here if sum(found_here) > sum(found_there) else root
    return root if is_named and words != ["."] else here
