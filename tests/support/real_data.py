"""Other people's workspaces, logs and runs. They cannot be redistributed, so tests of them may skip."""

import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("AGENT_CONSOLE_TEST_DATA") or Path(__file__).parents[3] / "shared" / "data")

needs_real_data = pytest.mark.skipif(
    not DATA.is_dir(), reason="the real data set is absent; AGENT_CONSOLE_TEST_DATA names its folder"
)
