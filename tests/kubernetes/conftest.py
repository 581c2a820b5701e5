import pytest

from tests.support.kube_image import MONITOR_ARCHIVE, MONITOR_IMAGE


@pytest.fixture(scope="session")
def monitor_image(kube_cluster):
    assert MONITOR_ARCHIVE.exists(), "the image is not built: run `make test-cluster`"
    kube_cluster.import_image(MONITOR_ARCHIVE)
    return MONITOR_IMAGE
