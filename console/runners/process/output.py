"""Whether an agent writes to a terminal or to a file, and the variables that go with that."""

import os
import re
from collections.abc import Mapping, Sequence

from store.files.safe_files import open_regular

CHOICE = "AGENT_CONSOLE_OUTPUT"

# These flush by themselves, and on a terminal they would start an interactive session.
_CODING_AGENT = re.compile(r"(?:^|/)(?:claude|claude-code|codex|gemini)(?:@[\w.-]+)?$")
_LAUNCHERS = frozenset({"env", "nice", "ionice", "nohup", "timeout", "stdbuf", "sudo", "npx", "bunx", "node"})
_SHELLS = frozenset({"sh", "bash", "dash", "zsh"})
# Without -p, Claude Code prints an answer only if its output is no terminal.
_BARE_CLAUDE = re.compile(r"(?m)^[^#\n]*?(?<![^\s;&|/])claude[ \t](?!(?:.*[ \t])?(?:-p|--print)\b)")
# On a terminal `nohup` sends the output to nohup.out, `less` shows one screen and `more` waits for ever.
_DIVERTS_OUTPUT = re.compile(
    r"(?m)^[^#\n]*?(?<![^\s;&|(/])nohup[ \t]|^(?:[^#\n]*?[;&|])?[ \t]*+(?:less|more)(?![^\s;&|)])"
)
_LONGEST_SCRIPT = 65_536
_PAGERS = ("PAGER", "GIT_PAGER", "GH_PAGER", "MANPAGER", "SYSTEMD_PAGER", "AWS_PAGER", "PSQL_PAGER")
_NOBODY_WATCHES = dict.fromkeys(_PAGERS, "cat") | {"NO_COLOR": "1"}


def writes_to_terminal(command: Sequence[str], env: Mapping[str, str], cwd: str) -> bool:
    """A terminal makes programs flush each line, and survives being reopened. A file does neither."""
    if env.get(CHOICE) in ("file", "terminal"):
        return env[CHOICE] == "terminal"
    programs = command if os.path.basename(command[0]) in _LAUNCHERS else command[:1]
    if any(_CODING_AGENT.search(program) for program in programs):
        return False
    script = _shell_script(command, cwd).replace("\\\n", " ")
    if any(os.path.basename(program) == "nohup" for program in programs):
        return False
    if "/dev/std" in script:
        return True
    return not (_DIVERTS_OUTPUT.search(script) or ("claude" in script and _BARE_CLAUDE.search(script)))


def _shell_script(command: Sequence[str], cwd: str) -> str:
    """The text that a shell is given to run, by `-c` or as a file. Empty for any other program."""
    is_shell = os.path.basename(command[0]) in _SHELLS
    operand = next((word for word in command[1:] if not word.startswith("-")), "") if is_shell else command[0]
    try:
        with open_regular(os.path.join(cwd, operand)) as file:
            text = file.read(_LONGEST_SCRIPT).decode(errors="replace")
    except OSError:
        return operand if is_shell else ""
    return text if is_shell or re.match(r"#!.*sh\b", text) else ""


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
