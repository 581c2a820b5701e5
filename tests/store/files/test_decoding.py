import pytest

from store.errors import UserError
from store.files.safe_files import read_text
from store.workspace.task_changes import reply_to_task
from tests.store.workspace.samples import TASK


@pytest.fixture
def decode(tmp_path):
    def saved_and_read(data):
        (tmp_path / "file").write_bytes(data)
        return read_text(tmp_path / "file", 10_000)

    return saved_and_read


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be", "gb18030"])
@pytest.mark.parametrize("text", [TASK, "一切正常，没有发现任何需要处理的问题。\n" * 3, "title: 登录\n"])
def test_every_encoding_reads_the_same(decode, text, encoding, mark):
    assert decode((mark + text).replace("\n", "\r\n").encode(encoding)) == text


@pytest.mark.parametrize(
    "text", ["Müller prüft\n", "Größe ändern\n", "configuração\n", "it’s “fine” – café\n"]
)
def test_western_text_is_not_taken_for_chinese(decode, text):
    assert decode(text.encode("cp1252")) == text


@pytest.mark.parametrize(
    "text",
    ["a×b≥c\nµs\n", "★☆█░→✔", "one stray\0 zero byte\n", "charset=windows-1252 café\n", "1%\r2%\n", ""],
)
def test_odd_utf8_stays_as_it_is(decode, text):
    assert decode(text.encode()) == text


@pytest.mark.parametrize(
    "data", ["登录".encode() + b"\xff" + "页面".encode(), TASK.encode() + "登".encode()[:-1]]
)
def test_damaged_utf8_is_refused(decode, data):
    with pytest.raises(OSError, match="damaged"):
        decode(data)


def waiting_task(root, data):
    path = root / "tasks/needs_input/TASK-007.md"
    path.parent.mkdir(parents=True)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize(
    ("body", "encoding"),
    [("修复登录页 🎉", each) for each in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "gb18030")]
    + [("Größe ändern", "cp1252"), ("£5 × 3 ±1°\n£5 × 3 ±1°", "utf-8")],
)
def test_a_reply_keeps_every_character(tmp_path, body, encoding):
    text = f"---\nid: TASK-007\n---\n{body}\n"
    waiting_task(tmp_path, text.encode(encoding))
    written = reply_to_task(tmp_path, "TASK-007", "yes")
    assert (tmp_path / written).read_bytes() == f"{text}\n## 用户决策\n\nyes\n".encode()


def test_a_reply_leaves_alone_a_file_that_it_would_garble(tmp_path):
    data = TASK.encode() + b"\xff"
    path = waiting_task(tmp_path, data)
    with pytest.raises(UserError, match="encoding"):
        reply_to_task(tmp_path, "TASK-007", "yes")
    assert path.read_bytes() == data
