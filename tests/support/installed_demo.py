"""Runs the demo of the installed program that its argument names, in a real terminal."""

import sys
import tempfile
from pathlib import Path

from tests.support.terminal import Terminal

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        with Terminal("demo", program=sys.argv[1], cwd=folder, env={"TMPDIR": folder}) as terminal:
            terminal.see("suspended", "DEPLOY_REGION is not set", timeout=90)
            terminal.press("q")
            assert terminal.wait_for_exit() == 0
        assert list(Path(folder).iterdir()) == []
    print("The installed program ran the demo, and left nothing behind.")
