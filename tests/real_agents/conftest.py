"""Opt-in: these tests install Claude Code and Codex from npm, unless told where they already are."""

import os
import subprocess

import pytest

from tests.real_agents.rig import Rig

PACKAGES = ("@anthropic-ai/claude-code@2.1.358", "@openai/codex@0.177.3")


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    if os.environ.get("AGENT_CONSOLE_TEST_AGENTS") != "1":
        pytest.skip("runs the real Claude Code and Codex; set AGENT_CONSOLE_TEST_AGENTS=1")
    if installed := os.environ.get("AGENT_CONSOLE_TEST_AGENTS_BIN"):
        return installed
    folder = tmp_path_factory.mktemp("npm")
    subprocess.run(["npm", "install", "--prefix", folder, *PACKAGES], check=True, timeout=600)
    return folder / "node_modules" / ".bin"


@pytest.fixture
def rig(programs, tmp_path):
    rig = Rig(tmp_path, programs)
    yield rig
    rig.close()


@pytest.fixture(params=["claude", "codex"])
def program(request):
    return request.param
