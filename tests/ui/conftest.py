import time

import pytest

from tests.ui.driver import ConsoleDriver, FileFleet


@pytest.fixture
def root(tmp_path):
    (tmp_path / "fleet").mkdir()
    return tmp_path / "fleet"


@pytest.fixture
def fleet(root):
    return FileFleet(root)


@pytest.fixture
async def operator(root):
    operator = ConsoleDriver(root)
    yield operator
    await operator.leave()


@pytest.fixture
def time_zone():
    with pytest.MonkeyPatch.context() as patch:

        def set_zone(name):
            patch.setenv("TZ", name)
            time.tzset()

        yield set_zone
    time.tzset()
