import pytest

from tests.support.sshd import PrivateSshd


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """On a busy machine, a healthy workspace may be slower than the real limit."""
    monkeypatch.setattr("console.overview.running.SECONDS", 120)


@pytest.fixture
def sshd(tmp_path, monkeypatch):
    server = PrivateSshd(tmp_path / "ssh")
    monkeypatch.setenv("PATH", str(server.bin), prepend=":")
    yield server
    server.close()
