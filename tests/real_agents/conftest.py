"""Opt-in: `make test-agents` installs Claude Code and Codex, and says here where they are."""

import os

import pytest

from tests.real_agents.rig import Rig


@pytest.fixture(scope="session")
def programs():
    if not (folder := os.environ.get("AGENT_CONSOLE_TEST_AGENTS_BIN")):
        pytest.skip("runs the real Claude Code and Codex; `make test-agents` does")
    return folder


@pytest.fixture
def rig(programs, tmp_path):
    rig = Rig(tmp_path, programs)
    yield rig
    rig.close()


@pytest.fixture(params=["claude", "codex"])
def program(request):
    return request.param
