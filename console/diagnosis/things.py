"""The variable, file, model or address that a failure is about, for its fixes to name."""

import re
from collections.abc import Sequence

_QUOTE = r"\\?[`'\"]"
_VARIABLE = r"\b(?!(?:ERR|INVALID|MISSING|NO|EXPIRED|UNEXPECTED|BAD)_)([A-Z][A-Z0-9_]{1,50}_"
_QUOTED_NAME = r"(?<=[a-z] )[`'\"]([\w@][\w@./-]{1,60})[`'\"](?!:)"
_MODEL = r"[A-Za-z][\w./:@-]{0,80}\w"

# A placeholder's wording without the thing and with it, and where a line names it, the surest place first.
_THINGS: dict[str, tuple[str, str, tuple[str, ...]]] = {
    "a_key": ("the key", "{}", (rf"{_VARIABLE}(?:KEY|TOKEN|SECRET|PASSWORD))\b",)),
    "a_setting": (
        "the setting that the line names",
        "{}",
        (
            r"(?<![\w./~-])([\w./~-]{0,200}\.(?:toml|ya?ml|ini|env|jsonc?|conf))\b",
            rf"{_VARIABLE}(?:KEY|TOKEN|UR[LI]|HOST|PORT|PATH|DIR|HOME|ID|MODEL|BASE|REGION|ENDPOINT|NAME|PROXY))\b",
            r"(?i:variable|env|var):? \W?([A-Z][A-Z0-9_]{2,60})\b",
            r"\b(max_\w{0,20}tokens|temperature|top_[pk]|tool_choice|response_format|reasoning[._]effort)\b",
            rf"(?i:parameter|setting|field|option|key|profile):? {_QUOTE}([\w.-]{{2,60}}){_QUOTE}",
            _QUOTED_NAME,
        ),
    ),
    "an_argument": ("the agent's command", "the argument {}", (r"(?<![\w-])(--(?!help)[a-z][\w-]{1,60})",)),
    "a_file": (
        "the path that the line names",
        "{}",
        (
            rf"{_QUOTE}((?:~|\.{{0,2}}|[A-Z]:)[/\\][^'\"`]{{1,200}}?){_QUOTE}",
            r"(?<![\w:/.])((?:~|\.{0,2})/[\w.@-]{1,100}/[\w./@-]{0,200}\w)(?![\w./@-]|: (?:line )?\d|:\d)",
            r"(?<![\w:/.-])([\w./-]{1,200}"
            r"\.(?:py|[cm]?js|ts|jsonl?|ya?ml|toml|txt|csv|md|db|sqlite3?|lock))\b(?!:\d)",
        ),
    ),
    "a_model": (
        "the model",
        "the model {}",
        (
            rf"(?i:model)(?: name| id)?\W{{0,3}}{_QUOTE}({_MODEL}){_QUOTE}(?!:)",
            rf"(?i:model)(?: name| id)?[ :=(]{{1,2}}(?=\S{{0,40}}[\d/-])({_MODEL})",
            rf"\bmodels/({_MODEL}?)(?::|\s)",
            r"\b((?:gpt|claude|gemini|llama|qwen|mistral|deepseek|grok)[a-z-]{0,20}\d[\w.:-]{0,60})(?<![.:])",
            r"`([a-z]{2,20}(?:-[a-z]{1,20}){0,4}-[\w.-]{0,20}\d[\w.-]{0,20})`",
        ),
    ),
    "a_service": (
        "the service",
        "{}",
        (
            r"host='([\w.-]{1,100})', port=(\d{1,5})",
            r"(?<![\w.-])((?:localhost|\d{1,3}(?:\.\d{1,3}){3}|::1"
            r"|[a-z][\w-]{0,60}(?:\.[\w-]{1,60}){0,5}\.(?:com|net|org|io|ai|internal|local)):\d{2,5})\b",
            r"(?:ENOTFOUND|EAI_AGAIN|lookup|resolve host(?:name)?:?|host name) \"?([\w.-]{2,100})",
            r"(?<!ee )(?<!isit )\b[a-z]{2,10}://(?!\S{0,100}(?:docs|help|support|issues|status|guide))"
            r"(?:[^\s/@]{1,200}@)?([\w.-]{1,100}(?::\d{1,5})?)",
            r"\b((?:\d{1,3}\.){3}\d{1,3}|localhost)\W{1,4}port (\d{1,5})",
        ),
    ),
    "a_port": ("the port", "port {}", (r"(?:\bport |[\d:\]t ]:|', )(\d{2,5})\b(?![:.]\d)",)),
    "a_package": (
        "what the line names",
        "{}",
        (
            r"\b(lib[\w+-]{1,60}\.so[\d.]{0,12}|GLIBC\w{0,2}_[\d.]{1,10})",
            rf"(?:from|install) {_QUOTE}([\w@][\w@./-]{{1,80}}){_QUOTE}",
            r"(?:pip|npm|apt|brew|gem) install (?:-\w{1,9} )?\W?([\w@][\w@./\[\]-]{1,80})(?<!\.)",
            _QUOTED_NAME,
        ),
    ),
}
PLACEHOLDERS = frozenset(_THINGS)


def spell_thing(placeholder: str, texts: Sequence[str]) -> str:
    """The thing as the first text that has one names it, else a general word for it."""
    general, named, patterns = _THINGS[placeholder]
    for text in texts:
        for pattern in patterns:
            if found := re.search(pattern, text):
                return named.format(":".join(found.groups()))
    return general


def fix_for_any_thing(message: str) -> list[str]:
    """For a line that nothing could name: a look at whatever it mentions."""
    for placeholder in ("a_key", "a_file", "a_service", "a_model", "an_argument", "a_setting"):
        if (thing := spell_thing(placeholder, [message])) != _THINGS[placeholder][0]:
            return [f"check {thing}, which the line names"]
    return []
