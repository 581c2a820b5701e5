"""Reading what has been pushed to a fleet's bare repository, without a checkout."""

import hashlib
import io
import os
import subprocess
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from store.errors import UserError
from store.files import layout
from store.text import one_line
from store.workspace.git import fleet_branch, run_git
from store.workspace.places import kind_of, showable

_SECONDS = 10.0
_LINK_MODE = "120000"
# Asked for an object that it lacks, git may fetch it with a command from the repository's own config.
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1"}


@dataclass(frozen=True, slots=True)
class Blob:
    id: str
    size: int
    is_link: bool


def pushed_files(root: Path, folders: Iterable[str]) -> tuple[str, dict[str, Blob]]:
    """The latest commit of the fleet's branch, and those of its files that concern us."""
    listed = _git(root, "for-each-ref", "--format=%(HEAD)%(objectname) %(refname:strip=2)", "refs/heads")
    tips, head = {}, ""
    for line in filter(None, os.fsdecode(listed).split("\n")):
        commit, _, branch = line[1:].partition(" ")
        tips[branch] = commit
        head = branch if line.startswith("*") else head
    if not tips:
        return "", {}
    tip, files = tips[fleet_branch(head, tips)], {}
    for entry in os.fsdecode(_git(root, "ls-tree", "-r", "-l", "-z", tip, "--", *folders)).split("\0")[:-1]:
        about, _, name = entry.partition("\t")
        mode, _, blob_id, size = about.split()
        if size.isdecimal() and kind_of(path := showable(name)):  # a submodule has no size
            files[path] = Blob(blob_id, int(size), mode == _LINK_MODE)
    return tip, files


def contents(root: Path, blob_ids: Collection[str]) -> dict[str, bytes]:
    answer = io.BytesIO(_git(root, "cat-file", "--batch", lines=blob_ids))
    found = {}
    while about := answer.readline().split():
        if about[-1].isdigit():  # else it is missing
            found[about[0].decode()] = answer.read(int(about[-1]) + 1)[:-1]
    return found


def ever_pushed(root: Path, blob_ids: Collection[str]) -> set[str]:
    answer = _git(root, "cat-file", "--batch-check", lines=blob_ids).decode()
    return {line.split()[0] for line in answer.splitlines() if not line.endswith(" missing")}


def blob_id_of(data: bytes, like: str) -> str:
    """The name that git would give this content. The length of another name tells which hash it uses."""
    algorithm = "sha1" if len(like) == 40 else "sha256"
    return hashlib.new(algorithm, b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def _git(root: Path, *arguments: str, lines: Iterable[str] = ()) -> bytes:
    given = "".join(f"{line}\n" for line in lines).encode()
    try:
        done = run_git([f"--git-dir={layout.UPSTREAM}", *arguments], root, _SECONDS, given, _OFFLINE)
    except subprocess.TimeoutExpired:
        raise UserError(f"git took over {_SECONDS:g} s. Check its disk.") from None
    except OSError as error:
        raise UserError(f"git could not be run: {error.strerror}.") from error
    if done.returncode:
        raise UserError(f"git said: {one_line(done.stderr.decode(errors='replace'))}")
    return done.stdout
