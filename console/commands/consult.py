"""`consult`: what the config runs to have Claude Code or Codex as an analyst or a reviewer."""

import os
import subprocess
import tempfile
from argparse import Namespace

from console.coding_agents.registry import installed_program
from console.workspace.options import Options
from store.files import layout


def consult(options: Options, args: Namespace) -> int:
    """The program gets our standard input and output, an empty folder, and no agent's identity."""
    program = installed_program(args.program)
    command = program.consult_command(program.home(os.environ))
    environment = {name: value for name, value in os.environ.items() if not name.startswith("AGENT_CONSOLE_")}
    with tempfile.TemporaryDirectory(prefix=layout.SCRATCH_PREFIX, ignore_cleanup_errors=True) as folder:
        return 1 if subprocess.run(command, cwd=folder, env=environment).returncode else 0
