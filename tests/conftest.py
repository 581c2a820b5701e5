import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path):
    """No test sees the developer's fleet or Docker engine."""
    for name in list(os.environ):
        if name.startswith("AGENT_CONSOLE_") and not name.startswith("AGENT_CONSOLE_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/no-engine.sock")


@pytest.fixture
def fleet(tmp_path):
    from tests.support.fleet import Fleet

    fleet = Fleet(tmp_path / "fleet")
    (fleet.root / "tasks/available").mkdir(parents=True)
    yield fleet
    fleet.close()
