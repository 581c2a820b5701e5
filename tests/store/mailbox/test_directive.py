import json
import os
import pwd

import pytest

from store.errors import UsageError
from store.mailbox.directive import make_mailbox, write_directive
from store.mailbox.outgoing import append_line, read_directive

HOLD = {"action": "hold", "run": 2, "reason": None, "conditions": {}, "review": None, "last_move": None}


def test_a_directive_is_written_only_when_it_would_say_something_else(tmp_path):
    assert write_directive(tmp_path, 1, HOLD)
    assert not write_directive(tmp_path, 2, HOLD)
    assert read_directive(tmp_path) == {"seq": 1, **HOLD}
    assert write_directive(tmp_path, 3, {**HOLD, "run": 3})
    assert os.listdir(tmp_path) == ["directive.json"]


@pytest.mark.parametrize(
    "plant",
    [
        os.mkfifo,
        os.mkdir,
        lambda path: path.symlink_to("../precious"),
        lambda path: path.hardlink_to(path.parent.parent / "precious"),
        lambda path: path.write_text("[" * 100_000),
        lambda path: path.write_text('{"seq": Infinity, "conditions": 3}'),
    ],
)
def test_whatever_lies_in_its_place_is_replaced_and_not_followed(tmp_path, plant):
    folder = tmp_path / "box"
    folder.mkdir()
    (tmp_path / "precious").write_text("mine")
    plant(folder / "directive.json")
    assert read_directive(folder) == {**HOLD, "seq": 0, "run": 0, "action": "proceed"}
    assert write_directive(folder, 1, HOLD)
    assert read_directive(folder)["action"] == "hold"
    assert (tmp_path / "precious").read_text() == "mine"


def test_a_line_starts_afresh_after_a_torn_one(tmp_path):
    (tmp_path / "inbox.jsonl").write_text('{"ty')
    append_line(tmp_path, {"type": "checkin", "tags": ["中文"]})
    assert json.loads((tmp_path / "inbox.jsonl").read_bytes().splitlines()[1])["tags"] == ["中文"]


def test_a_mailbox_is_hidden_from_git_and_its_id_is_no_path(tmp_path):
    assert make_mailbox(tmp_path, "a") == tmp_path / ".agent-console/mailboxes/a"
    assert (tmp_path / ".agent-console/.gitignore").read_text() == "*\n"
    with pytest.raises(UsageError, match="cannot name an agent"):
        make_mailbox(tmp_path, "../x")
    with pytest.raises(UsageError, match="no Unix user"):
        make_mailbox(tmp_path, "a", "no-such-user")


@pytest.mark.parametrize("name", [None, pytest.param("nobody", marks=pytest.mark.needs_root)])
def test_a_users_mailbox_is_closed_to_others(tmp_path, name):
    user = pwd.getpwnam(name) if name else pwd.getpwuid(os.geteuid())
    folder = make_mailbox(tmp_path, "a", user.pw_name)
    write_directive(folder, 1, HOLD)
    assert folder.stat().st_uid == user.pw_uid
    assert folder.stat().st_mode & 0o7777 == 0o2770
    assert (folder / "directive.json").stat().st_uid == user.pw_uid
