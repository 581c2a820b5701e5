import pytest

from tests.support.feishu import FeishuServer
from tests.support.fleet import CommandLineFleet
from tests.support.postgres import postgres, postgres_session, postgres_url  # noqa: F401


@pytest.fixture
def hosts(tmp_path, postgres_url):  # noqa: F811
    """Two workspaces on one database, as hosts `a` and `b`."""
    pair = [CommandLineFleet(tmp_path / name, postgres_url, name) for name in "ab"]
    for host in pair:
        (host.root / "tasks/available").mkdir(parents=True)
    yield pair
    for host in pair:
        host.close()


@pytest.fixture
def feishu():
    with FeishuServer() as server:
        yield server
