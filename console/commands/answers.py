"""What a monitor answers to `workspace/asking.py`: a command's own code, run on a view that is kept."""

from argparse import Namespace
from functools import cache
from typing import Any

from console.commands.main import PLAIN_STATUS_FLAGS
from console.commands.output_form import OutputForm
from console.commands.parser import build_parser
from console.commands.printing import captured
from console.commands.queries import report_status
from console.commands.snapshot import snapshot_of
from console.fleet.fleet_view import FleetView
from console.fleet.oversight import local_trouble
from console.fleet.sampling import Sampler
from console.ingest.ingest import Ingest
from console.rules.state import is_monitored
from console.workspace.belonging import recorded_runs
from console.workspace.options import Options
from console.workspace.workspace import Workspace


class Answers:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._view: _KeptView | None = None

    def __call__(self, query: str, details: dict[str, Any]) -> dict[str, object] | None:
        is_plain_status = query == "status" and PLAIN_STATUS_FLAGS.issuperset(details["flags"])
        if not (is_plain_status or query == "first_rows"):
            return None
        view = self._view = self._view or _KeptView(self._options)
        try:
            if query == "first_rows":
                return view.first_rows(details["width"], details["height"])
            form = OutputForm(**details.get("form", {}))
            return view.status(details["flags"], form, details.get("with_signs", True))
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        view, self._view = self._view, None
        if view:
            view.workspace.close()


class _KeptView:
    """It opens the workspace for itself, as another process would, so that it holds no lock of the loop's."""

    def __init__(self, options: Options) -> None:
        self.workspace = workspace = Workspace(options)
        self._ingest, self._fleet, self._sampler = Ingest(workspace), FleetView(workspace), Sampler(workspace)
        self._untroubled_runs: set[str] | None = None

    def status(self, flags: list[str], form: OutputForm, with_signs: bool) -> dict[str, object] | None:
        workspace = self.workspace
        workspace.store.refresh()
        if workspace.config_signature() != workspace.host.config_signature:
            return None  # what an edited config means depends on the environment of whoever reads it
        self._ingest.everything()
        look = snapshot_of(self._ingest, self._fleet, self._trouble())
        sampler = self._sampler if with_signs else None
        with captured(form) as output:
            code = report_status(look, sampler, _status_arguments(frozenset(flags)))
        return {"code": code, "output": output.getvalue()}

    def first_rows(self, width: int, height: int) -> dict[str, object] | None:
        """Of what is stored, like a console's own first rows. The console reads the files next."""
        from console.ui.first_rows import first_rows

        workspace = self.workspace
        workspace.store.refresh()
        summary, agents = self._fleet.update().summary, self._fleet.agents.values()
        if not agents:
            return None
        return first_rows(agents, summary, workspace.now(), workspace.options, width, height)

    def _trouble(self) -> str | None:
        """Only we start runs here, each on record. So none can have strayed unless the record has changed."""
        workspace, runs = self.workspace, recorded_runs(self.workspace.store)
        if runs == self._untroubled_runs and is_monitored(workspace.host, workspace.now()):
            return None
        trouble = local_trouble(workspace)
        self._untroubled_runs = None if trouble else runs
        return trouble


@cache
def _status_arguments(flags: frozenset[str]) -> Namespace:
    return build_parser().parse_args(["status", *flags])
