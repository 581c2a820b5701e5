"""The environment of an agent that runs as another Unix user, as it would be after that user's login."""

import os
from collections.abc import Mapping
from pathlib import Path
from pwd import struct_passwd

from store.files.accounts import closed_folder

_PERSONAL = frozenset(
    {"MAIL", "SSH_AUTH_SOCK", "SSH_AGENT_PID", "DBUS_SESSION_BUS_ADDRESS", "XAUTHORITY", "KRB5CCNAME"}
)
_PERSONAL_PREFIXES = ("XDG_", "SUDO_")
_SYSTEM_WIDE = ("XDG_DATA_DIRS", "XDG_CONFIG_DIRS")
_OWN_PROGRAMS = (".local/bin", "bin")
_SYSTEM_PROGRAMS = ("/usr/local/bin", "/usr/bin", "/bin")


def after_login(account: struct_passwd, environ: Mapping[str, str]) -> dict[str, str]:
    """`environ`, with this account's identity in place of the monitor's."""
    our_home = Path(environ.get("HOME") or os.path.expanduser("~"))

    def is_out_of_reach(value: str) -> bool:
        return Path(value).is_relative_to(our_home) and closed_folder(Path(value), account) is not None

    kept = {
        name: value
        for name, value in environ.items()
        if not _is_personal(name) and (os.pathsep in value or not is_out_of_reach(value))
    }
    if "TMPDIR" in kept and closed_folder(Path(kept["TMPDIR"]), account):
        del kept["TMPDIR"]
    if os.path.isdir(runtime := f"/run/user/{account.pw_uid}"):
        kept["XDG_RUNTIME_DIR"] = runtime
    own = [os.path.join(account.pw_dir, folder) for folder in _OWN_PROGRAMS]
    ours = [each for each in environ.get("PATH", "").split(os.pathsep) if each and not is_out_of_reach(each)]
    folders = dict.fromkeys([*filter(os.path.isdir, own), *ours, *_SYSTEM_PROGRAMS])
    return kept | {
        "HOME": account.pw_dir,
        "USER": account.pw_name,
        "LOGNAME": account.pw_name,
        "SHELL": account.pw_shell or "/bin/sh",
        "PATH": os.pathsep.join(folders),
    }


def _is_personal(name: str) -> bool:
    return name in _PERSONAL or (name.startswith(_PERSONAL_PREFIXES) and name not in _SYSTEM_WIDE)
