import pytest

from console.config.load import load_config


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "agent-console.toml").write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        return load_config(tmp_path)

    return load
