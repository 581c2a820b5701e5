"""Claude Code's flags that choose a conversation."""

_WITH_A_VALUE = ("--resume", "-r", "--session-id", "--from-pr")
_ALONE = ("--continue", "-c", "--fork-session")


def in_conversation(arguments: tuple[str, ...], conversation_id: str, is_new: bool) -> tuple[str, ...]:
    kept = _without_choice(arguments)
    if is_new and kept != arguments:
        return arguments  # its author chose where it begins
    return "--session-id" if is_new else "--resume", conversation_id, *kept


def _without_choice(arguments: tuple[str, ...]) -> tuple[str, ...]:
    end = arguments.index("--") if "--" in arguments else len(arguments)
    kept = []
    for before, word in zip(("", *arguments), arguments[:end], strict=False):
        is_value = before in _WITH_A_VALUE and not word.startswith("-")
        if not (is_value or word in _ALONE or word.partition("=")[0] in _WITH_A_VALUE):
            kept.append(word)
    return *kept, *arguments[end:]
