"""Codex's arguments that choose a conversation. It cannot be given the id of a new one."""

from console.coding_agents.codex.arguments import without_names
from console.coding_agents.codex.threads import THREAD_ID

_HEADLESS = ("exec", "e")
_SWITCHES = ("--json", "--skip-git-repo-check", "--oss", "--trust", "--approve-for-me", "--strict-config")


def without_daemon(arguments: tuple[str, ...]) -> tuple[str, ...]:
    if _is_headless(arguments) or "--no-daemon" in arguments:
        return arguments
    return "--no-daemon", *arguments


def in_conversation(arguments: tuple[str, ...], conversation_id: str, is_new: bool) -> tuple[str, ...]:
    if is_new:
        return arguments
    if "resume" in (words := without_names(arguments)):
        end = words.index("resume") + 1
        rest = (word for word in arguments[end:] if word != "--last" and not THREAD_ID.fullmatch(word))
        return *arguments[:end], conversation_id, *rest
    if not _is_headless(arguments):
        return "resume", conversation_id, *arguments
    # `exec` takes some flags only before `resume`, and the prompt only after it.
    end = len(arguments) - 1 if _ends_in_prompt(arguments) else len(arguments)
    return *arguments[:end], "resume", conversation_id, *arguments[end:]


def _is_headless(arguments: tuple[str, ...]) -> bool:
    return any(word in _HEADLESS for word in without_names(arguments))


def _ends_in_prompt(arguments: tuple[str, ...]) -> bool:
    before, last = ("", *arguments)[-2:]
    is_switch = before in _SWITCHES or before.startswith(("--dangerously-", "--ignore-")) or "=" in before
    is_value = before.startswith("-") and not is_switch
    return not (is_value or last in _HEADLESS or last.startswith("-"))
