"""The commands that run agent-console in another workspace, here or through the user's own ssh."""

import os
import shlex
import shutil
import sys
from collections.abc import Sequence

from console.overview.places import FLEETS_VARIABLES, OPENED_ON, KnownPlace
from store.errors import UserError

_UNATTENDED = (
    "BatchMode=yes",
    "RequestTTY=no",
    "ControlMaster=no",  # an open connection is used, and none is left behind
    "ClearAllForwardings=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
    "PermitLocalCommand=no",
)
# A command that ssh runs gets no login profile, which is what adds the folder of pipx and uv.
_FROM_HOME = 'cd; PATH="$PATH:$HOME/.local/bin" exec "$@"'


def query_command(place: KnownPlace, arguments: Sequence[str]) -> list[str]:
    if place.ssh is None:
        return _local(place, arguments)
    options = [word for option in _UNATTENDED for word in ("-o", option)]
    return _over_ssh(place, options, _FROM_HOME, arguments)


def console_command(place: KnownPlace, flags: Sequence[str]) -> list[str]:
    """Here ssh may ask for a password or about a host key, since the operator has the terminal."""
    if place.ssh is None:
        return _local(place, flags)
    script = f"export {OPENED_ON}={shlex.quote(place.ssh)}; {_FROM_HOME}"
    return _over_ssh(place, ["-t", "-o", "ConnectTimeout=15", "-o", "LogLevel=ERROR"], script, flags)


def environment_for(place: KnownPlace) -> dict[str, str]:
    """Ours, less what says which fleet we ourselves mean."""
    ours = (*FLEETS_VARIABLES, "AGENT_CONSOLE_WORKSPACE")
    return {name: value for name, value in os.environ.items() if name not in ours} | place.variables


def _local(place: KnownPlace, arguments: Sequence[str]) -> list[str]:
    return [sys.executable, "-I", "-m", "console", "-C", place.path, *arguments]


def _over_ssh(place: KnownPlace, options: list[str], script: str, arguments: Sequence[str]) -> list[str]:
    if (ssh := shutil.which("ssh")) is None:
        raise UserError("ssh is not installed. Install OpenSSH's client.")
    program = _from_home(place.program) if place.program else "agent-console"
    words = [program, *(["-C", _from_home(place.path)] if place.path else []), *arguments]
    remote = shlex.join(["sh", "-c", script, "sh", *words])
    return [ssh, *options, "-o", "RemoteCommand=none", "--", place.ssh or "", remote]


def _from_home(path: str) -> str:
    """Commands start at home, so no shell need expand a `~`. Nor can the result begin with a dash."""
    return path if path.startswith("/") else "./" + ("" if path == "~" else path.removeprefix("~/"))
