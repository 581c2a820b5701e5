import os
import pwd

import pytest

from console.config.environment import environment_of
from console.config.login import after_login
from console.ingest.roster import setup_of
from store.errors import FixableError, UsageError

SAVED = """\
# 密钥
export API_KEY=sk-one  # the first
SPACED = "two words"

LITERAL='${API_KEY} #1'
JOINED=${API_KEY}/${FROM_MONITOR}/${NOWHERE:-fallback}
PEM="line one
line two"
EMPTY=
export SPACED
"""
READ = {
    "API_KEY": "sk-one",
    "SPACED": "two words",
    "LITERAL": "${API_KEY} #1",
    "JOINED": "sk-one/m/fallback",
    "PEM": "line one\nline two",
    "EMPTY": "",
}
NOBODY = pwd.getpwnam("nobody")


@pytest.fixture
def environment(load, tmp_path):
    def environment(content, table="env_file = '.env'", **environ):
        (tmp_path / ".env").write_bytes(content.encode() if isinstance(content, str) else content)
        config = load(f"[agents.a]\ncommand = 'run'\n{table}")
        return environment_of(config, config.agents["a"], environ)

    return environment


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_file_reads_alike_however_it_was_saved(environment, encoding, line_end):
    values = environment(SAVED.replace("\n", line_end).encode(encoding), FROM_MONITOR="m").values
    assert values == READ | {"FROM_MONITOR": "m", "AGENT_CONSOLE_AGENT": "a"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("value", ["1", "x9$Qz!_-+/==Zk3%7^&*LmN0pq", "pässwörd"])
def test_a_file_that_is_one_key_and_no_prose_is_read(environment, encoding, value):
    assert environment(f"K={value}\r\n".encode(encoding)).values["K"] == value


def test_env_wins_over_later_files_over_earlier_ones_over_the_monitor(environment, tmp_path):
    (tmp_path / "local.env").write_text("B=later\nC=later\n")
    table = "env_file = ['.env', 'local.env']\nenv = { ALL = '${A} ${B} ${C}', C = 'env', A = '${A}!' }"
    values = environment("A=first\nB=first\n", table, A="monitor").values
    assert values["ALL"] == "first later env"
    assert values["A"] == "first!"
    assert values["C"] == "env"


def test_env_may_use_its_own_keys_unless_the_monitor_sets_them(environment):
    table = "env = { URL = 'x:${PORT}', PORT = '80' }"
    assert environment("", table).values["URL"] == "x:80"
    assert environment("", table, PORT="1").values["URL"] == "x:1"


@pytest.mark.parametrize(
    "line",
    ["KEY: hidden", 'KEY="hidden', "hidden", "set KEY=hidden", "=hidden", "K='a'hidden", "$k=hidden"],
)
def test_a_bad_line_is_named_by_its_place_and_not_quoted(environment, tmp_path, line):
    with pytest.raises(FixableError) as raised:
        environment(f"A=1\n\n\n{line}\nB=2\n")
    assert f"{tmp_path}/.env, line 4 " in str(raised.value)
    assert "hidden" not in str(raised.value)


def test_a_file_that_doubles_itself_is_refused(environment):
    with pytest.raises(FixableError, match="line 18 has a value of over"):
        environment("A=x\n" + "A=${A}${A}\n" * 60)


def test_a_file_that_lies_in_cwd_gets_the_path_that_works(environment, tmp_path):
    (tmp_path / "bot").mkdir()
    (tmp_path / "bot/keys").write_text("A=1")
    with pytest.raises(FixableError, match="is missing") as raised:
        environment("", "cwd = 'bot'\nenv_file = 'keys'")
    assert environment("", "cwd = 'bot'\n" + raised.value.fix.partition("write ")[2]).values["A"] == "1"


def test_a_pipe_is_refused_and_not_waited_for(environment, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(FixableError, match="a named pipe"):
        environment("", "env_file = 'pipe'")


@pytest.mark.parametrize("value", ["1", "[1]", "''"])
def test_env_file_must_name_files(environment, value):
    with pytest.raises(UsageError, match=r"agents\.a\.env_file: "):
        environment("", f"env_file = {value}")


def test_a_file_cannot_read_what_the_monitor_withholds(environment):
    assert environment("COPY=${PGPASSWORD}", PGPASSWORD="hidden").values["COPY"] == ""


def test_a_files_values_are_secrets_but_for_settings_and_plain_words(environment):
    text = "THING=abc-123-xyz\nDB_PASS=swordfish\nQUEUE=default\nAI_MODEL=some-model-4\nPEM='ab12\ncd34'"
    assert environment(text).secrets == {"abc-123-xyz", "swordfish", "ab12\ncd34", "ab12", "cd34"}


def test_naming_a_file_changes_the_launch(load):
    plain, with_file = (load(f"[agents.a]\ncommand = 'x'\n{key}") for key in ("", "env_file = '.env'"))
    assert setup_of(plain.agents["a"]).launch != setup_of(with_file.agents["a"]).launch


def test_the_monitors_session_is_not_handed_on_but_its_keys_and_settings_are(environment):
    session = ["CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "TMUX", "TMUX_PANE", "LISTEN_FDS"]
    session += ["CLAUDE_CODE_MESSAGING_TOKEN", "CLAUDE_CODE_CHILD_SESSION", "CODEX_PERMISSION_PROFILE"]
    kept = ["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_OAUTH_TOKEN", "CODEX_HOME", "LISTEN_PORT", "TMUX_TMPDIR"]
    values = environment("", "", **dict.fromkeys(session + kept, "1")).values
    assert set(values) == {*kept, "AGENT_CONSOLE_AGENT"}
    assert environment("", "env.TMUX = '${TMUX}'", TMUX="on purpose").values["TMUX"] == "on purpose"


def test_another_user_gets_their_own_login(tmp_path):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    ours.mkdir(mode=0o700)
    (theirs / ".local/bin").mkdir(parents=True)
    account = pwd.struct_passwd(("bot", "x", 54321, 54321, "", str(theirs), "/bin/bash"))
    environ = {"HOME": str(ours), "USER": "ops", "PATH": f"{ours}/bin:/opt/tools:/usr/bin", "API_KEY": "k"}
    environ |= {"XDG_CONFIG_HOME": "/x", "SSH_AUTH_SOCK": "/y", "SUDO_USER": "ops", "NVM_DIR": f"{ours}/.nvm"}
    assert after_login(account, environ) == {
        "HOME": str(theirs),
        "USER": "bot",
        "LOGNAME": "bot",
        "SHELL": "/bin/bash",
        "PATH": f"{theirs}/.local/bin:/opt/tools:/usr/bin:/usr/local/bin:/bin",
        "API_KEY": "k",
    }


def test_home_is_that_of_the_agents_user(environment, load, tmp_path, monkeypatch):
    table = "user = 'nobody'\nenv.DATA = '${HOME}/data'"
    assert environment("", table, HOME="/root").values["DATA"] == f"{NOBODY.pw_dir}/data"
    monkeypatch.setenv("HOME", str(tmp_path))
    entry = load("[agents.a]\ncommand = 'x'\nuser = 'nobody'\ncwd = '~/w'\nenv_file = '~/.env'").agents["a"]
    assert str(entry.cwd) == f"{NOBODY.pw_dir}/w"
    assert str(entry.env_file[0]) == f"{NOBODY.pw_dir}/.env"


@pytest.mark.needs_root
def test_a_link_of_the_agents_user_is_not_followed(environment, tmp_path):
    (tmp_path / "link").symlink_to(".env")
    table = "user = 'nobody'\nenv_file = 'link'"
    assert environment("A=1", table).values["A"] == "1"
    os.lchown(tmp_path / "link", NOBODY.pw_uid, -1)
    with pytest.raises(FixableError, match="a symbolic link that nobody owns"):
        environment("A=1", table)
