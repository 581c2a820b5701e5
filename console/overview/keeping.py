"""Adding to this user's workspaces, and removing from them."""

import json
import os
import re
from contextlib import suppress
from itertools import count
from urllib.parse import parse_qsl, urlencode, urlsplit

from console.overview.places import DATABASE, HOST, SUFFIX, KnownPlace, checked, folder, is_name, known_places
from console.workspace.options import Options
from store.errors import NotFoundError, UsageError, UserError
from store.files import layout
from store.files.safe_files import create_file, replace_file
from store.spelling import likely_meant
from store.text import one_line

# As for scp: a colon before any slash ends a host.
_REMOTE = re.compile(r"([^/:\[]*)(?:\[([^\]/]*)\])?:(.*)", re.DOTALL)
_LONGEST_OWN_NAME = 40


def place_at(where: str, program: str | None = None, database: str | None = None) -> KnownPlace:
    """From PATH or HOST:PATH. It has no name yet."""
    if "://" in where or not where:
        raise UsageError("write a workspace as PATH or HOST:PATH. A port belongs in your ssh config.")
    if remote := _REMOTE.fullmatch(where):
        return checked(KnownPlace("", remote[3], remote[1] + (remote[2] or ""), program))
    if program:
        raise UsageError("--program is for a workspace on another host.")
    root = os.path.realpath(os.path.expanduser(where))
    if not (layout.is_workspace(root) or (database and os.path.isdir(root))):
        raise UsageError(f"{one_line(root)} is not a workspace. Begin one there with `agent-console init`.")
    return checked(KnownPlace("", root, variables=_variables(database)))


def _variables(database: str | None) -> dict[str, str]:
    """A password is left out: the list is no place for one, and PostgreSQL has its own file for them."""
    variables = {HOST: os.environ[HOST]} if os.environ.get(HOST) else {}
    if not database:
        return variables
    if file := layout.sqlite_file(database):
        return variables | {DATABASE: file}
    url = urlsplit(re.sub(r"(://[^:/@]*):.*@", r"\1@", database))
    query = urlencode([pair for pair in parse_qsl(url.query) if "password" not in pair[0].lower()], safe="/")
    return variables | {DATABASE: f"{url.scheme}://{url.netloc}{url.path}{'?' if query else ''}{query}"}


def keep(place: KnownPlace, name: str | None = None) -> KnownPlace:
    """List it once. If it is listed already it keeps its name, unless another is given."""
    if name is not None and not is_name(name):
        raise UsageError(
            "a name has up to 64 letters, digits, '.', '_' and '-', and begins with a letter or digit."
        )
    os.makedirs(os.path.dirname(folder()), mode=0o700, exist_ok=True)
    os.makedirs(folder(), mode=0o700, exist_ok=True)
    text = json.dumps(place.as_stored()) + "\n"
    old = next((each for each in known_places() if (each.ssh, each.path) == (place.ssh, place.path)), None)
    if old and name in (None, old.name):
        place.name = old.name
        if old.as_stored() != place.as_stored():
            replace_file(_file_of(old.name), text)
        return place
    stem = name or _own_name(place)
    for number in count(1):
        place.name = stem if number == 1 else f"{stem}-{number}"
        with suppress(FileExistsError):
            create_file(_file_of(place.name), text)
            break
        if name:
            raise UserError(f"another workspace is called {name}. Choose another name, or remove that one.")
    if old:
        os.unlink(_file_of(old.name))
    return place


def remember(options: Options) -> None:
    """For a monitor that starts. Nothing that goes wrong here may stop it."""
    with suppress(OSError, ValueError, UserError):
        keep(place_at(str(options.root), database=options.database))


def remove(name: str) -> KnownPlace:
    places = {place.name: place for place in known_places()}
    if name not in places:
        close = likely_meant(name, places)
        step = f"Did you mean {close}?" if close else "`agent-console workspaces` lists them."
        raise NotFoundError(f"there is no workspace {one_line(name, 80)}. {step}")
    os.unlink(_file_of(name))
    return places[name]


def _own_name(place: KnownPlace) -> str:
    words = f"{(place.ssh or '').rpartition('@')[2]} {os.path.basename(place.path.rstrip('/'))}"
    return re.sub(r"[^\w.-]+", "-", words).strip("._-")[:_LONGEST_OWN_NAME] or "workspace"


def _file_of(name: str) -> str:
    return os.path.join(folder(), name + SUFFIX)
