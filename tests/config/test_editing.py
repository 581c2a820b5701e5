import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from console.config.editing import ConfigDraft, command_value, literal
from console.config.variables import expand
from store.errors import UsageError

WRITTEN = """\
# Our fleet.
[agents.first]
  command = "sleep 1"   # slow

# The second one.
[agents.second]
command = "sleep 2"

[agents.second.env]
A = "1"

# Numbers.
[policy]
crash_limit = 5
"""
LAYOUTS = [
    'agents = { a = { command = "x" }, b = { command = "y" } }',
    'agents.a.command = "x"\nagents.a.role = "r"\nagents.b.command = "y"',
    '[agents]\na.command = "x"\na.role = "r"\nb = { command = "y" }',
    '[agents]\na = { command = "x" }\nb.command = "y"',
    '[agents.a]\ncommand = "x"\nenv.A = "1"\n[policy]\n[agents.b]\ncommand = "y"',
    '[agents.a.env]\nA = "1"\n[agents.b]\ncommand = "y"\n[agents.a]\ncommand = "x"',
    '[agents.b]\ncommand = "y"\n[agents."a"]\ncommand = """\nx\n"""',
]


def draft_of(root, text):
    (root / "agent-console.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return ConfigDraft.of_file(root)


def test_a_new_table_goes_last_and_nothing_else_moves(tmp_path):
    draft = draft_of(tmp_path, WRITTEN).with_table("a.b", {"command": "sleep 3", "env": {"K": "v"}})
    assert draft.text == WRITTEN + '\n[agents."a.b"]\ncommand = "sleep 3"\nenv = { K = "v" }\n'


def test_a_new_key_stays_above_the_next_tables_comment(tmp_path):
    draft = draft_of(tmp_path, WRITTEN).with_key("first", "replicas", 2)
    assert draft.text == WRITTEN.replace("# slow\n", "# slow\n  replicas = 2\n")


def test_a_changed_key_keeps_its_comment(tmp_path):
    text = '[agents.a]\ncommand = "x"\nreplicas = 2  # for now\n'
    assert draft_of(tmp_path, text).with_key("a", "replicas", 3).text == text.replace("2", "3")


def test_a_removed_table_leaves_the_comments_on_what_follows(tmp_path):
    text = draft_of(tmp_path, WRITTEN).without_table("second").text
    assert text == WRITTEN[: WRITTEN.index("[agents.second]")] + WRITTEN[WRITTEN.index("# Numbers") :]


@pytest.mark.parametrize("text", LAYOUTS)
def test_every_way_to_write_an_agent_can_be_changed(tmp_path, text):
    draft = draft_of(tmp_path, text)
    assert set(draft.with_table("c", {"command": "z"}).load().agents) == {"a", "b", "c"}
    assert set(draft.with_key("a", "replicas", 2).load().agents) == {"a-1", "a-2", "b"}
    assert set(draft.without_table("a").load().agents) == {"b"}
    assert draft.without_table("a").without_table("b").load().agents == {}


def test_saving_keeps_line_ends_mark_mode_and_link(tmp_path):
    windows = b"\xef\xbb\xbf" + WRITTEN.replace("\n", "\r\n").encode()
    real = tmp_path / "real.toml"
    real.write_bytes(windows)
    real.chmod(0o640)
    (tmp_path / "agent-console.toml").symlink_to(real)
    ConfigDraft.of_file(tmp_path).with_table("c", {"command": "z"}).save()
    assert real.read_bytes() == windows + b'\r\n[agents.c]\r\ncommand = "z"\r\n'
    assert real.stat().st_mode & 0o777 == 0o640
    assert (tmp_path / "agent-console.toml").is_symlink()


def test_a_broken_file_gives_no_draft(tmp_path):
    with pytest.raises(UsageError, match="line 2"):
        draft_of(tmp_path, "[agents.a]\ncommand = oops\n")


_TEXTS = st.text(st.sampled_from("${}\"'\\ \n\x1b\x7f#=a~é😀"), max_size=8)


@given(words=st.lists(_TEXTS, max_size=3), value=_TEXTS)
def test_words_and_values_arrive_as_typed(tmp_path, words, value):
    table = {"command": command_value(["run", *words]), "env": {"K": literal(value)}}
    draft = ConfigDraft(tmp_path, "").with_table("a", table)
    assert draft.load().agents["a"].command == ("run", *words)
    assert expand(tomllib.loads(draft.text)["agents"]["a"]["env"]["K"], {}) == value
