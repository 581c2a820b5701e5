import time

import pytest

from tests.ui.driver import Fleet, Operator


@pytest.fixture
def root(tmp_path):
    (tmp_path / "fleet").mkdir()
    return tmp_path / "fleet"


@pytest.fixture
def fleet(root):
    return Fleet(root)


@pytest.fixture
async def operator(root):
    operator = Operator(root)
    yield operator
    await operator.leave()


@pytest.fixture
def utc():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()
