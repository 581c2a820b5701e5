"""The environment of this host's running monitor, which is the one that agents start from."""

from console.rules.state import is_monitored
from console.workspace.workspace import Workspace


def monitor_environment(workspace: Workspace) -> dict[str, str] | None:
    """None if no monitor runs, or if it is another user's."""
    import psutil

    host = workspace.host
    if host.monitor_pid is None or not is_monitored(host, workspace.now()):
        return None
    try:
        process = psutil.Process(host.monitor_pid)
        # From inside a container, that number may be a stranger's.
        return process.environ() if "monitor" in process.cmdline() else None
    except (psutil.Error, OSError):
        return None
