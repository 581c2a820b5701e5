import os
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

from store.known_secrets import known

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "real_docker: starts a real engine; `make test-docker` runs these")
    config.addinivalue_line("markers", "real_kubernetes: starts an API server; `make test-kubernetes`")
    config.addinivalue_line("markers", "real_cluster: starts a kubelet too; `make test-cluster`, as root")
    config.addinivalue_line("markers", "needs_root: acts as other Unix users; `make test-root` runs these")


def pytest_runtest_setup(item):
    if item.get_closest_marker("needs_root") and os.geteuid() != 0:
        pytest.skip("only root can act as another Unix user: run `make test-root` as root")


@pytest.fixture(scope="session", autouse=True)
def own_state_folder(tmp_path_factory):
    """A monitor lists its workspace there, and one that a whole module shares starts before any test does."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path, tmp_path_factory):
    """No test sees the developer's fleet, coding sessions, engine or cluster, nor another test's secrets."""
    known.__init__()
    for name in list(os.environ):
        if name.startswith("AGENT_CONSOLE_") and not name.startswith("AGENT_CONSOLE_TEST_"):
            monkeypatch.delenv(name)
    for name in (
        "CLAUDE_CONFIG_DIR",
        "CODEX_HOME",
        "CLAUDECODE",
        "CLAUDE_PROJECT_DIR",
        "CODEX_THREAD_ID",
        "XDG_STATE_HOME",
        "TMUX",
        "TMUX_PANE",
        "CLAUDE_CODE_ENTRYPOINT",
        "KUBERNETES_SERVICE_HOST",
        "KUBERNETES_SERVICE_PORT",
    ):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/no-engine.sock")
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path}/no-kubeconfig")


@pytest.fixture
def fleet(tmp_path):
    from tests.support.fleet import CommandLineFleet

    fleet = CommandLineFleet(tmp_path / "fleet")
    (fleet.root / "tasks/available").mkdir(parents=True)
    yield fleet
    fleet.close()


@pytest.fixture(params=["stand-in", pytest.param("real", marks=pytest.mark.real_docker)])
def any_engine(request):
    """A Docker engine: the stand-in, and under `make test-docker` a real one."""
    from tests.runners.real_engine import RealEngine
    from tests.support.docker_engine import StandInEngine

    with RealEngine() if request.param == "real" else StandInEngine() as engine:
        yield engine


@pytest.fixture(scope="session")
def kube_api():
    from tests.support.kube_api import KubeApi

    with KubeApi() as api:
        yield api


@pytest.fixture
def kube(kube_api, own_environment, monkeypatch):
    """A new namespace on a real API server with no kubelet, which is KUBECONFIG's default."""
    with closing(kube_api.namespace()) as namespace:
        monkeypatch.setenv("KUBECONFIG", str(namespace.kubeconfig))
        yield namespace


@pytest.fixture(scope="session")
def kube_cluster():
    from tests.support.kube_cluster import KubeCluster

    with KubeCluster() as cluster:
        yield cluster


@pytest.fixture
def cluster(kube_cluster, own_environment, monkeypatch):
    """A new namespace on a real node. KUBECONFIG has only the permissions that deploy/ grants."""
    with closing(kube_cluster.namespace()) as namespace:
        monkeypatch.setenv("KUBECONFIG", str(namespace.monitor_login.kubeconfig))
        yield namespace


@pytest.fixture
def in_review(fleet):
    """At minute 6, `stuck` is held in REV-1, which `best` reviews. `second` is eligible too."""
    fleet.checkin("stuck", 0, coherence=0.35, risk=0.65, tags=["sql"])
    for name, risk in (("best", 0.1), ("second", 0.3)):
        fleet.checkin(name, 5, coherence=0.9, risk=risk, reviewer=True, state="idle")
    fleet.checkin("bystander", 5, coherence=0.9, risk=0.0, state="idle")
    fleet.opening = fleet.once(6)
    return fleet
