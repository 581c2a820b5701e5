import pytest

from tests.runners.events import Events
from tests.runners.host import Host


@pytest.fixture
def events():
    return Events()


@pytest.fixture
def host(tmp_path):
    host = Host(tmp_path)
    yield host
    host.clean_up()
