"""An open workspace: its folder, its config and its store."""

from __future__ import annotations

import os
from collections.abc import Collection, Container
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from console.config.rehearsal import refuse_rehearsal
from console.owners.registry import owner_of
from console.workspace.belonging import claim_host
from console.workspace.options import Options
from store.clock import Clock
from store.db.opening import database_at
from store.db.queries import correction_for
from store.db.store import Store
from store.errors import UsageError, UserError
from store.files import layout
from store.files.fingerprints import Fingerprints
from store.known_secrets import known
from store.records.diagnosis import Diagnosis, Exit
from store.records.hosts import Host
from store.workspace.scan import signature

if TYPE_CHECKING:
    from console.config.model import Config


class Workspace:
    def __init__(self, options: Options) -> None:
        """Opens for looking. Looking saves what it learns, unless the flags or the folder forbid that."""
        if options.is_home and not (options.read_only or options.now):
            _begin_home(options.root)
        elif not (options.is_home or options.root.is_dir()):
            raise UsageError(f"{options.root} is not a folder. Name the workspace with -C.")
        self.options = options
        self.root = options.root
        self._fingerprints = Fingerprints(self.root)
        known.consult(str(self.root), self._fingerprints.spans_in)
        self.clock = Clock(options.at or options.now)
        self._config: tuple[str | None, Config] | None = None
        self.in_force: Config | None = None
        """What a monitor acts on, whatever the file says now. Nobody else has one."""
        self.is_empty = not options.database and not layout.is_workspace(str(self.root))
        """Whether the folder has shown no sign of a fleet. We create nothing there until it does."""
        saves = not (options.read_only or options.now or self.is_empty)
        if saves:
            layout.close_to_strangers(str(self.root))
        self.store = _open_store(options, self.clock, saves)
        self._unwritable = saves and not self.store.saves
        self.fleet = self.store.fleet
        if self.store.database.is_shared and self.store.saves and layout.is_workspace(str(self.root)):
            try:
                claim_host(self.store, self.root)
            except UserError:
                self.close()
                raise

    @property
    def host(self) -> Host:
        return self.fleet.hosts.get(self.store.host) or Host(self.store.host)

    def now(self) -> datetime:
        return self.clock.now()

    def remember_secrets(self, values: Collection[str] = ()) -> None:
        """Have these, and all that this process knows, masked by every process that opens the workspace."""
        known.learn(values)
        with suppress(OSError):  # a full disk must not stop a start, and the next start tries again
            self._fingerprints.add(known.values)

    def config_signature(self) -> str:
        return signature(self.root, layout.CONFIG) or "absent"

    def read_config(self) -> Config:
        """The file as it is now. Raises UsageError if it is broken."""
        current = self.config_signature()
        if self._config is None or self._config[0] != current:
            self._config = current, self._load_config()
        return self._config[1]

    def config_to_use(self) -> Config:
        """A monitor's config in force. For anyone else the file, as it last read well."""
        if self.in_force:
            return self.in_force
        try:
            return self.read_config()
        except UsageError:
            from console.config.model import Config

            return self._config[1] if self._config else Config()

    @property
    def read_only(self) -> str | None:
        """Why actions are refused."""
        if self.options.at:
            return "this is the past, which is read-only; run it without --at to act"
        if self.options.read_only:
            return "this is read-only; run it without --read-only or --at to act"
        if self._unwritable:
            return f"you cannot write {self.store.database.name}, so this is read-only; ask for write access"
        return None

    def notice_first_files(self) -> None:
        """Begin to save, once an empty folder has become a workspace."""
        if self.is_empty and layout.is_workspace(str(self.root)):
            self.is_empty = False
            if not (self.options.read_only or self.options.now):
                self._start_saving()

    def diagnose(self, log: str, status: Exit | None = None, familiar: Container[str] = ()) -> Diagnosis:
        from console.diagnosis.diagnose import diagnose

        return diagnose(log, status, self.config_to_use().diagnosis_rules, familiar)

    def corrected(self, diagnosis: Diagnosis) -> Diagnosis:
        """With an operator's word on this failure, if there is one."""
        from console.diagnosis.fingerprint import fingerprint
        from console.rules.overrides import corrected

        failure = fingerprint(diagnosis)
        return corrected(diagnosis, correction_for(self.store, failure)) if failure else diagnosis

    def prepare_to_write(self) -> None:
        if self.options.now and not self.options.read_only:
            runs_agents = any(owner_of(agent).starts_runs for agent in self.fleet.agents.values())
            refuse_rehearsal(self.read_config(), runs_agents)
        self.notice_first_files()
        if self.is_empty and not self.options.read_only:
            raise UsageError(
                f"{self.root} is not a workspace. Name one with -C, or begin one with `agent-console init`."
            )
        if not self.read_only and not self.store.saves:
            self._start_saving()
        if self.read_only:
            raise UserError(self.read_only)

    def close(self) -> None:
        with self.store.lock:
            self.store.database.close()

    def _start_saving(self) -> None:
        if database_at(self.options.database, self.root, self.clock, True).writable:
            self.store.set_saving(True)
        self._unwritable = not self.store.saves

    def _load_config(self) -> Config:
        from console.config.load import load_config
        from console.config.secrets import secret_values

        config = load_config(self.root)
        known.learn(secret_values(config, os.environ))
        return config


def _open_store(options: Options, clock: Clock, saves: bool) -> Store:
    database = database_at(options.database, options.root, clock, saves)
    if options.at:
        from store.db.past import PastStore

        store: Store = PastStore(database, clock)
    else:
        store = Store(database, clock)
    try:
        store.refresh()
    except UserError:
        database.close()
        raise
    return store


def _begin_home(root: Path) -> None:
    """Where it cannot be made, sessions are still shown, and nothing is saved."""
    with suppress(OSError):
        root.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        root.mkdir(mode=0o700, exist_ok=True)
        layout.make_state_folder(str(root))


def operator_name() -> str:
    """Who is acting, for the record. Under sudo, the person and not root."""
    import pwd

    if os.getuid() == 0 and (person := os.environ.get("SUDO_USER")):
        return person
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return f"uid {os.getuid()}"
