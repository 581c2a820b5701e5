"""Whether an agent writes to a terminal or to a file, and the variables that go with that."""

import os
import re
from collections.abc import Mapping, Sequence

CHOICE = "AGENT_CONSOLE_OUTPUT"

# These flush by themselves, and on a terminal they would start an interactive session.
_CODING_AGENT = re.compile(r"(?:^|/)(?:claude|claude-code|codex|gemini)(?:@[\w.-]+)?$")
_LAUNCHERS = frozenset({"env", "nice", "ionice", "nohup", "timeout", "stdbuf", "sudo", "npx", "bunx", "node"})
_PAGERS = ("PAGER", "GIT_PAGER", "GH_PAGER", "MANPAGER", "SYSTEMD_PAGER", "AWS_PAGER", "PSQL_PAGER")
_NOBODY_WATCHES = dict.fromkeys(_PAGERS, "cat") | {"NO_COLOR": "1"}


def writes_to_terminal(command: Sequence[str], env: Mapping[str, str]) -> bool:
    """A terminal makes programs flush each line, and survives being reopened. A file does neither."""
    if env.get(CHOICE) in ("file", "terminal"):
        return env[CHOICE] == "terminal"
    programs = command if os.path.basename(command[0]) in _LAUNCHERS else command[:1]
    return not any(_CODING_AGENT.search(program) for program in programs)


def with_output_variables(env: Mapping[str, str], on_terminal: bool) -> dict[str, str]:
    """The agent's own settings win. A pager that it merely inherits from the monitor does not."""
    result = {"PYTHONUNBUFFERED": "1", **env}  # also in a pipeline, and for a line with no end
    if on_terminal:
        for name, value in _NOBODY_WATCHES.items():
            if env.get(name) in (None, os.environ.get(name)):
                result[name] = value
        if "FORCE_COLOR" in env and "NO_COLOR" not in env:
            del result["NO_COLOR"]
    return result
