import pytest

from store.clock import Clock
from store.db.opening import database_at
from store.db.store import Store
from tests.support.postgres import postgres, postgres_session, postgres_url  # noqa: F401


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    """A `--db` value at which there is nothing yet."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return str(tmp_path / "fleet.db")


@pytest.fixture
def open_store(tmp_path):
    stores = []

    def open_store(location, writable=True):
        clock = Clock()
        stores.append(Store(database_at(str(location), tmp_path, clock, writable), clock))
        stores[-1].refresh()
        return stores[-1]

    yield open_store
    for store in stores:
        store.database.stop_leading()
        store.database.close()
