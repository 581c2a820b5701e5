import pytest

from store.files.decoding import decode
from tests.store.workspace.samples import TASK


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be", "gb18030"])
@pytest.mark.parametrize("text", [TASK, "一切正常，没有发现任何需要处理的问题。\n" * 3, "title: 登录\n"])
def test_every_encoding_reads_the_same(text, encoding, mark):
    assert decode((mark + text).replace("\n", "\r\n").encode(encoding)) == text


@pytest.mark.parametrize(
    "text", ["Müller prüft\n", "Größe ändern\n", "configuração\n", "it’s “fine” – café\n"]
)
def test_western_text_is_not_taken_for_chinese(text):
    assert decode(text.encode("cp1252")) == text


def test_damaged_utf8_stays_utf8():
    assert decode("登录页".encode()[:-1]) == "登录\ufffd"
    assert decode("ab登".encode()[:-1]) == "ab\ufffd"
    assert decode("登录".encode() + b"\xff" + "页面".encode()) == "登录\ufffd页面"
    assert decode(b"one stray\0 zero byte\n") == "one stray\0 zero byte\n"
