"""The text of a file, in whichever encoding it was saved. Pure."""

import codecs
import re

_BYTE_ORDER_MARKS = (  # UTF-32 first: its little-endian mark begins with UTF-16's
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (b"\x84\x31\x95\x33", "gb18030"),
)
_SAMPLE = 4096


def decode(data: bytes) -> str:
    """Text as people save it, with `\\n` line ends. Never fails: what cannot be read becomes U+FFFD."""
    text = _decode(data).lstrip("\ufeff")
    if "\r" not in text:
        return text
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")


def _decode(data: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return data.decode(encoding, "replace")
    if wide := _wide_encoding(data[:_SAMPLE]):
        return data.decode(wide, "replace")
    text = data.decode("utf-8", "replace")
    if "\ufffd" not in text or _decoded_so_far(data, "utf-8") is not None:
        return text
    damaged = text.count("\ufffd")
    if len(text) - _ascii_count(text) - damaged >= damaged:  # UTF-8 with a few bad bytes
        return text
    return data.decode("gb18030" if _is_chinese(data) else "cp1252", "replace")


def _decoded_so_far(data: bytes, encoding: str) -> str | None:
    """The text, if the data is valid but for a last character that may be cut."""
    try:
        return codecs.getincrementaldecoder(encoding)().decode(data)
    except UnicodeError:
        return None


def _ascii_count(text: str) -> int:
    return len(text.encode("ascii", "ignore"))


def _wide_encoding(sample: bytes) -> str | None:
    """UTF-16 or UTF-32 without a mark: the one that explains the zero bytes as ASCII characters."""
    if b"\0" not in sample:
        return None
    texts = {
        encoding: text
        for encoding in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
        if (text := _decoded_so_far(sample, encoding)) and "\0" not in text
    }
    best = max(texts, key=lambda encoding: _ascii_count(texts[encoding]), default=None)
    if best is None:
        return None
    is_plausible = _ascii_count(texts[best]) * 4 >= len(texts[best]) or (
        "\n" in texts[best] and _decoded_so_far(sample, "utf-8") is None
    )
    return best if is_plausible else None


def _is_chinese(data: bytes) -> bool:
    """Accented Latin text is often valid GB18030 too, but its high bytes stand alone inside words."""
    if _decoded_so_far(data, "gb18030") is None:
        return False
    chinese = latin = 0
    for run in re.finditer(rb"(?:[\x81-\xfe][0-9]){2}|[\x80-\xff]+", data):
        before, after = data[max(run.start() - 1, 0) : run.start()], data[run.end() : run.end() + 1]
        if len(run[0]) > 2 or (len(run[0]) == 2 and not (before.isalpha() and after.isalpha())):
            chinese += len(run[0])
        else:
            latin += len(run[0])
    return chinese > latin
