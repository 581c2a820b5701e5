"""What a held agent may still do: take part in its review."""

import re
import shlex

from console.coding_agents.signals import is_our_tool, text_at

# Plain words and quoted texts, with nothing that a shell would expand, chain or redirect.
# No possessive group: Python 3.11.2 keeps part of a failed alternative, and would pass an open quote.
_SIMPLE_COMMAND = r"""(?:[\w@%+=:,./ -]|\\\n|'[^']*'|"[^"$`\\]*")*"""
_LONGEST_COMMAND = 20_000
_MOVES = ("thesis", "antithesis", "synthesis")


def is_allowed_while_held(tool: str, tool_input: object, agent_id: str, launcher: list[str]) -> bool:
    if is_our_tool(tool) or tool == "ToolSearch":  # Claude Code loads an MCP tool by searching for it
        return True
    command = text_at(tool_input, "command").strip()
    if tool != "Bash" or len(command) > _LONGEST_COMMAND or not re.fullmatch(_SIMPLE_COMMAND, command):
        return False
    words = shlex.split(command.replace("\\\n", ""))
    for prefix in (launcher, ["agent-console", *launcher[-2:]], ["agent-console"]):
        if words[: len(prefix)] == prefix:
            return _is_review_command(words[len(prefix) :], agent_id)
    return False


def _is_review_command(words: list[str], agent_id: str) -> bool:
    # A move without --agent would be the operator's. Flags can be abbreviated, and the last one wins.
    words = [part for word in words for part in (word.split("=", 1) if word[:3] == "--a" else [word])]
    named = [words[at : at + 2] for at, word in enumerate(words) if word.startswith("--a") or word == "--"]
    as_itself = named == [["--agent", agent_id]]
    match words:
        case ["review", "show", *_] | ["checkin", *_]:
            return as_itself or not named
        case ["review", phase, *_]:
            return phase in _MOVES and as_itself
    return False
