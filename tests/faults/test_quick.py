import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.postgres import require_postgres

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the fault harness needs Linux")


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_nothing_is_lost_or_doubled_in_a_short_storm(database):
    if database == "postgres":
        require_postgres()
    command = [sys.executable, "-m", "tests.faults.soak", "--database", database, "--seconds", "8", "--json"]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE) as soak:
        try:
            found = json.loads(soak.communicate()[0])
        finally:
            soak.terminate()  # on a timeout, this lets it end its own processes
    assert found["problems"] == []
    met = ("kills", "crashes", "suspensions", "accepted check-ins", "accepted actions", "full disks")
    met += ("deleted state", "refused second workspaces" if database == "postgres" else "restores")
    assert [name for name in met if not found.get(name)] == []
    assert database == "sqlite" or found["PostgreSQL restarts"]
