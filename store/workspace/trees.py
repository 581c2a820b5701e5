"""Making a change where it lasts: in the upstream repository if there is one, else in the project root."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from store.errors import UserError
from store.files.safe_files import create_file, read_text
from store.text import one_line
from store.workspace.fields import LARGEST_FILE, UnreadableFile
from store.workspace.upstream import change_upstream, has_upstream

T = TypeVar("T")


def change_tree(root: Path, what: str, change: Callable[[Path], T]) -> T:
    try:
        return change_upstream(root, f"agent-console: {what}", change) if has_upstream(root) else change(root)
    except UnreadableFile as error:
        raise UserError(one_line(f"Cannot {what}: {error}", 600)) from error
    except OSError as error:
        where = f" ({os.path.basename(error.filename)})" if isinstance(error.filename, str) else ""
        cause = one_line(f"Cannot {what}: {error.strerror}{where}", 600)
        raise UserError(f"{cause}. Fix that, then try again.") from error


def create_once(tree: Path, path: str, text: str) -> None:
    try:
        create_file(tree / path, text)
    except FileExistsError:
        if text_in(tree, path) != text:
            raise UserError(
                f"A different {path} exists. Move or remove one of the two, then try again."
            ) from None


def text_in(tree: Path, path: str) -> str:
    return read_text(tree / path, LARGEST_FILE, follow_links=False)


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def stem_of(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[0]
