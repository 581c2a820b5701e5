"""Makes untrusted text safe to show, store and send: no terminal escapes, no secrets.

Hooks run this on every tool call, so a pattern is compiled only when a substring check says it may match.
"""

import re
from functools import cache

from store.known_secrets import known

MASK = "***"

_UNSAFE = (
    r"(?:\x1b\[|\x9b)[0-?]*+[ -/]*+[@-~]"
    r"|\x1b[\]PX^_][^\x07\x1b\x9c]*+(?:\x07|\x1b\\|\x9c)"
    # Badly decoded quotes contain 8-bit introducers, so those may not swallow further lines.
    r"|[\x90\x98\x9d-\x9f][^\x07\x1b\n\x80-\x9f]*+(?:\x07|\x1b\\|\x9c)"
    r"|\x1b[ -/]*+[0-~]"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]"
)
_INVISIBLE = (
    # The flags of England, Scotland and Wales are spelled with tag characters, and are kept.
    r"(\U0001f3f4\U000e0067\U000e0062(?:\U000e0065\U000e006e\U000e0067|\U000e0073\U000e0063\U000e0074"
    r"|\U000e0077\U000e006c\U000e0073)\U000e007f)"
    r"|[\xad\u034f\u061c\u115f\u1160\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\u3164\ufeff\uffa0"
    r"\ufff9-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e007f]"
)
_JOINERS_AND_SELECTORS = r"[\u200c\u200d\ufe00-\ufe0f\U000e0100-\U000e01ef]+"
_ONE_OF_EACH = r"[\ufe00-\ufe0f\U000e0100-\U000e01ef]?[\u200c\u200d]?"
_PRINTABLE_BUT_UNSEEN = frozenset(
    map(chr, (0x34F, 0x115F, 0x1160, 0x3164, 0xFFA0, *range(0xFE00, 0xFE10), *range(0xE0100, 0xE01F0)))
)

_START = r"(?:(?<![A-Za-z0-9])|(?<=\\n))"
_TOKEN = r"[A-Za-z0-9_-]"

# Lower-case hints, and a pattern whose first group is kept while the rest of the match is masked.
_SHAPES: tuple[tuple[tuple[str, ...], str], ...] = (
    (
        ("private key",),
        r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----)"
        r"(?>(?:(?:\s|\\[nr])*+(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*+"
        r"|[A-Za-z0-9+/=]++(?=(?:\s|\\[nr])*+(?:-----END|=))))+)",
    ),
    (("://",), r"(://[^\s/:@]*+:)[^\s/\"]+(?=@)"),
    # A password with a slash. Digits before the slash are a port, and the rest is a path.
    (("://",), r"(://[^\s/:@\[]*+:)(?![0-9*]*+/|\$)[^\s@\"]{1,200}+(?=@[\w\[])"),
    (("://",), r"(://)[A-Za-z0-9_-]{20,}+(?=@)"),
    (
        ("hook",),
        r"(/open-apis/bot/v2/hook/|hooks\.slack\.com/(?:services|workflows|triggers)/"
        r"|discord(?:app)?\.com/api/(?:v\d{1,2}/)?webhooks/|\.webhook\.office\.com/)[\w/@-]++",
    ),
    (("/bot",), rf"(/bot)\d{{6,}}+:{_TOKEN}{{20,}}+"),
    ((":aa",), rf"(?<![0-9])()[0-9]{{6,16}}+:AA{_TOKEN}{{30,}}+"),  # a Telegram bot's, outside its URL
    (("sk-",), rf"{_START}()sk-(?:(?=[a-z_-]{{0,40}}+[A-Z0-9]){_TOKEN}{{16,}}+|[a-z]{{20}}{_TOKEN}*+)"),
    (
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "_pat_", "glpat-", "xox", "xapp-", "aiza", "k_live_"),
        rf"{_START}()(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|AIza|[sr]k_live_){_TOKEN}{{16,}}+",
    ),
    (
        ("hf_", "gsk_", "xai-", "pplx-", "npm_", "r8_", "nvapi-", "tvly-", "pypi-", "whsec_"),
        rf"{_START}()(?:hf_|gsk_|xai-|pplx-|npm_|r8_|nvapi-|tvly-|pypi-|whsec_)[A-Za-z0-9]{{24}}{_TOKEN}*+",
    ),
    (("akia", "asia"), rf"{_START}()A[KS]IA[A-Z0-9]{{16}}(?![A-Za-z0-9])"),
    (("ya29.",), rf"{_START}()ya29\.[\w.-]{{20,}}+"),
    (("eyj",), rf"(?<!{_TOKEN})()eyJ{_TOKEN}{{8,}}+\.{_TOKEN}{{8,}}+\.{_TOKEN}*+"),
    (
        ("authorization",),
        r"(?i)(authorization\\?[\"']?[ \t]{0,8}[:=][ \t]{0,8}\\?[\"']?(?:bearer|basic|token|bot) {1,8})"
        r"[\w.~+/=-]++",
    ),
    (
        ("cookie",),
        r"(?i)(cookie\\?[\"']?[ \t]{0,8}[:=][ \t]{0,8}\\?[\"']?|--cookie[ =]\\?[\"']?)"
        r"[\w.%-]{1,100}+=(?:\"[^\s\"]++\"|[^\s;\"'\\]++)"
        r"(?>(?:; ?[\w.%-]{1,100}+=(?:\"[^\s\"]++\"|[^\s;\"'\\]*+))*)",
    ),
    (("curl",), r"(\bcurl [^\n]{0,200}?(?<= )(?:-u|--user) ?[\"']?[\w.@-]{1,100}+:)(?!\$)[^\s\"'\\]++"),
    (
        ("bearer ", "basic "),
        r"(\b(?:[Bb]earer|BEARER|Basic) {1,8})(?=[\w.~+/-]{1,40}?[0-9=]|[A-Za-z]{24})[\w.~+/=-]{12,}+",
    ),
)

_NAME_HINTS = ("key", "token", "secret", "pass", "pwd", "credential", "_pat")
_NAME_END = (
    r"(?i)(?:key|token|secret|pass(?:word|wd|phrase)?|pwd|credentials?|_pat)"
    r"(?P<separator>\\?[\"']?[ \t]{0,8}[:=][ \t]{0,8}| {1,8})"
)
_SECRET_NAME = (
    r"[A-Z0-9]_(?:KEY|PASS|PWD|PAT)$|[?&]key$|(?i:(?:api|access|secret|private|auth|master|signing|encryption"
    r"|subscription|account|license)[_.-]?key|token|secret|pass(?:word|wd|phrase)|[_-]credentials?)$"
)
_NOT_A_VALUE = (
    r"\\?[\"'`]?(?:\*\*|\$[{(A-Z]|[<{\[=…]|\.\.\.|(?i:none|null|nil|true|false|undefined|unset|missing|empty"
    r"|required|invalid|expired|not|set|str|string)(?![^\s\"'`,;.)}\]\\]))"
    r"|[A-Za-z_][\w.]{0,60}(?:\(|\[[\"'])|(?:self|os|process|args|config|settings)\.|[a-z]{1,20}_(?:key|token)\b"
)
_PROSE = r"[A-Za-z][a-z]{0,14}[,.:]? [A-Za-z*]"
_VALUE = (
    r"\\\"((?:[^\\\n]|\\[^\"\n])++)|\"((?:[^\"\\\n]|\\.)++)|'([^'\n]++)|`([^`\n]++)"
    r"|((?>(?:[^\s\"'`,;&)}\\]|[,;&)}](?=\w)(?!\w{1,40}=))+))"
)


@cache
def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source)


def clean(text: str) -> str:
    """The text without escapes, control characters or secrets. Newlines and tabs stay."""
    return mask(without_invisible(_without_controls(text)))


def one_line(text: str, limit: int = 200) -> str:
    """Clean text on one line of at most `limit` characters."""
    cleaned = clean(text)
    line = " ".join(cleaned.split())
    if line != cleaned:
        line = mask(line)  # folding can join a name to its value
    if limit <= 0:
        return ""
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def head(text: str, length: int) -> str:
    """The start of a text that is too long to clean whole. The cut never halves a known secret."""
    return mask_known(text)[:length]


def without_invisible(text: str) -> str:
    """The text without the characters that reorder it or hide in it."""
    if text.isascii():
        return text
    if text.replace("\n", "").replace("\t", "").isprintable() and _PRINTABLE_BUT_UNSEEN.isdisjoint(text):
        return text
    text = _pattern(_INVISIBLE).sub(r"\1", text)
    return _pattern(_JOINERS_AND_SELECTORS).sub(_needed_by_neighbours, text)


def _needed_by_neighbours(run: re.Match[str]) -> str:
    """Emoji, Persian and Indic scripts need one selector or joiner at a time. ASCII needs none."""
    before = run.string[max(0, run.start() - 1) : run.start()]
    after = run.string[run.end() : run.end() + 1]
    needed = _pattern(_ONE_OF_EACH).match(run[0])
    return needed[0] if needed and not (before + after).isascii() else ""


def _without_controls(text: str) -> str:
    if text.isprintable():
        return text
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\u2028", "\n").replace("\u2029", "\n")
    if text.replace("\n", "").replace("\t", "").isprintable():
        return text
    return _pattern(_UNSAFE).sub("", text)


def mask(text: str) -> str:
    """The text with each known secret and whatever looks like one replaced by `MASK`."""
    text = mask_known(text)
    lowered = text.lower()
    for hints, source in _SHAPES:
        for hint in hints:
            if hint in lowered:
                text = _pattern(source).sub(rf"\1{MASK}", text)
                break
    if ("=" in text or ":" in text or "--" in text) and any(hint in lowered for hint in _NAME_HINTS):
        text = _mask_assignments(text)
    return text


def mask_known(text: str) -> str:
    """The text with `MASK` for each secret that this process knows by value."""
    pieces: list[str] = []
    done = 0
    for start, end in known.spans_in(text):
        if start >= done:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join(pieces) + text[done:]


def _mask_assignments(text: str) -> str:
    pieces: list[str] = []
    done = 0
    for name_end in _pattern(_NAME_END).finditer(text):
        if name_end.start() >= done and (value := _secret_value(text, name_end)):
            start, end = value
            pieces += [text[done:start], MASK]
            done = end
    return "".join(pieces) + text[done:]


def _secret_value(text: str, name_end: re.Match[str]) -> tuple[int, int] | None:
    """Where the value is, if this is a secret's name and a real value follows it."""
    separator, start = name_end["separator"], name_end.end()
    before = text[max(0, name_end.start() - 40) : name_end.start("separator")]
    is_flag = separator.isspace()
    if is_flag and (text.startswith("-", start) or not _pattern(r"--[\w-]*$").search(before)):
        return None
    if not _pattern(_SECRET_NAME).search(before) or _pattern(_NOT_A_VALUE).match(text, start):
        return None
    if "=" in separator:
        if separator.startswith("= "):  # an empty variable, then the next word
            return None
    elif not is_flag and _pattern(_PROSE).match(text, start):
        return None
    if before.lower().endswith("unexpected token") or not (value := _pattern(_VALUE).match(text, start)):
        return None
    return value.span(value.lastindex or 0)
