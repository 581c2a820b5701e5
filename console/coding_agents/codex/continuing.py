"""Codex's arguments that choose a conversation. It cannot be given the id of a new one."""

from console.coding_agents.codex.threads import THREAD_ID

_HEADLESS = ("exec", "e")
_SWITCHES = ("--json", "--skip-git-repo-check", "--oss", "--trust", "--approve-for-me", "--strict-config")


def in_conversation(arguments: tuple[str, ...], conversation_id: str, is_new: bool) -> tuple[str, ...]:
    is_headless = any(word in _HEADLESS for word in arguments)
    if not is_headless and "--no-daemon" not in arguments:
        arguments = ("--no-daemon", *arguments)  # a stop or a hold would not reach the shared daemon
    if is_new:
        return arguments
    if "resume" in arguments:
        end = arguments.index("resume") + 1
        rest = (word for word in arguments[end:] if word != "--last" and not THREAD_ID.fullmatch(word))
        return *arguments[:end], conversation_id, *rest
    if not is_headless:
        return "resume", conversation_id, *arguments
    # `exec` takes some flags only before `resume`, and the prompt only after it.
    end = len(arguments) - 1 if _ends_in_prompt(arguments) else len(arguments)
    return *arguments[:end], "resume", conversation_id, *arguments[end:]


def _ends_in_prompt(arguments: tuple[str, ...]) -> bool:
    before, last = ("", *arguments)[-2:]
    is_switch = before in _SWITCHES or before.startswith(("--dangerously-", "--ignore-")) or "=" in before
    is_value = before.startswith("-") and not is_switch
    return not (is_value or last in _HEADLESS or last.startswith("-"))
