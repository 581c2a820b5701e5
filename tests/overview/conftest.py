import pytest

from tests.support.sshd import PrivateSshd


@pytest.fixture
def sshd(tmp_path, monkeypatch):
    server = PrivateSshd(tmp_path / "ssh")
    monkeypatch.setenv("PATH", str(server.bin), prepend=":")
    yield server
    server.close()
