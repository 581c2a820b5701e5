"""Before and after an operator edits the config or an env file by hand."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from console.actions import reloading
from console.actions.config_changes import ConfigChanges
from console.config.editing import require_writable
from console.config.env_files import EnvFileClosedError, EnvFileError, read_env_files
from console.config.model import AgentConfig, Config
from console.config.template import write_template
from console.ingest.roster import names_of_host
from console.workspace.workspace import Workspace
from store.errors import UsageError, UserError
from store.files import layout


class BrokenFileError(UsageError):
    """A file that the operator can mend in their editor."""

    def __init__(self, path: Path, cause: UserError) -> None:
        super().__init__(str(cause))
        self.path = path


@dataclass(frozen=True, slots=True)
class ReloadPreview:
    config: Config
    signature: str
    changes: ConfigChanges
    is_monitored: bool


def preview_reload(workspace: Workspace) -> ReloadPreview:
    """Raises BrokenFileError for the config, or for one of its env files."""
    signature, config = workspace.config_signature(), sound_config(workspace)
    local = (entry for entry in config.agents.values() if entry.host in (None, workspace.store.host))
    readers = {path: entry for entry in local for path in entry.env_file}
    for path, entry in readers.items():
        _check_env_file(entry, path, path if os.path.exists(path) else workspace.root / layout.CONFIG)
    changes = reloading.pending(workspace, config)
    return ReloadPreview(config, signature, changes, reloading.is_monitored_here(workspace))


def config_to_edit(workspace: Workspace) -> Path:
    """A workspace without one gets the commented config of `init`."""
    path = workspace.root / layout.CONFIG
    require_writable(path)
    return path if os.path.lexists(path) else write_template(workspace.root)


def entry_of(workspace: Workspace, agent_id: str) -> AgentConfig:
    entry = sound_config(workspace).agents.get(agent_id)
    with workspace.store.lock:
        here = names_of_host(workspace.fleet, workspace.store.host)
    if entry is None or entry.host not in here:
        raise UserError(f"{agent_id} is not in this host's config. Reload, or do this on its own host.")
    return entry


def make_env_file(path: Path) -> bool:
    """Whether it had to be made. It is private from the start, since secrets will go in."""
    require_writable(path)
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
        return True
    return False


def users_of(workspace: Workspace, entry: AgentConfig, path: Path) -> list[str]:
    """The agents whose tables name this env file, by any path. Raises BrokenFileError if it is bad."""
    _check_env_file(entry, path, mended_in=path)
    entries = sound_config(workspace).agents.values()
    names = {name for each in entries for name in each.env_file}
    same = {name for name in names if os.path.realpath(name) == os.path.realpath(path)}
    return [each.id for each in entries if same.intersection(each.env_file)]


def contents(path: Path) -> bytes:
    """To tell whether an editor changed it. Empty if it cannot be read."""
    with suppress(OSError):
        if path.is_file():
            return path.read_bytes()
    return b""


def sound_config(workspace: Workspace) -> Config:
    try:
        return workspace.read_config()
    except UsageError as error:
        raise BrokenFileError(workspace.root / layout.CONFIG, error) from None


def _check_env_file(entry: AgentConfig, path: Path, mended_in: Path) -> None:
    try:
        with suppress(EnvFileClosedError):
            read_env_files(entry.model_copy(update={"env_file": (path,)}), os.environ)
    except EnvFileError as error:
        raise BrokenFileError(mended_in, error) from None
