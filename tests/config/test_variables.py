import pytest

from console.config.environment import environment_of
from console.config.secrets import secret_values
from console.config.variables import expand, fill
from store.errors import UsageError

TOKEN = "0f6d2c1e-7b3a-4e59-9c84"
URL = f"https://chat.invalid/hook/{TOKEN}"
CONFIG = """
[[notify]]
kind = "feishu"
url = "https://chat.invalid/hook/${HOOK}"
secret = "literal-signing-word"
[[notify]]
kind = "webhook"
url = "${UNSET}"
secret = "bin"
[agents.a]
env = { API_KEY = "${A}", MODE = "production" }
"""
KEPT = {"PATH": "/usr/bin", "A": "for-agent-a", "PGP_HOME": "/keys", "SSH_KEY": "/home/ops/.ssh/id"}
ENVIRON = KEPT | {
    "HOOK": TOKEN,
    "COPY": f"curl {URL}",
    "SIGNING": "literal-signing-word",
    "SHORT": "bin",
    "AGENT_CONSOLE_DB": "postgresql://ops:p%40ssword1@db/fleet",
    "DATABASE_URL": "postgresql://ops:p%40ssword1@db/fleet",
    "PGPASSWORD": "pg-word-1",
    "PGUSER": "ops",
    "NOTIFY_SOCKET": "@x",
    "WATCHDOG_USEC": "1",
}


@pytest.mark.parametrize(
    ("text", "expanded"),
    [("${A}/${A}", "1/1"), ("$A {A} $", "$A {A} $"), ("$${A}", "${A}"), ("${B}", r"${A}\1"), ("${E}", "")],
)
def test_expand(text, expanded):
    assert expand(text, {"A": "1", "B": r"${A}\1", "E": ""}) == expanded


def test_an_unset_variable_is_named(load):
    config = load(CONFIG)
    with pytest.raises(UsageError, match=r"^A is not set"):
        environment_of(config, config.agents["a"], {})


def test_agents_and_analysts_get_none_of_the_monitors_secrets(load):
    config = load(CONFIG)
    assert environment_of(config, None, ENVIRON).values == KEPT
    own = {"API_KEY": "for-agent-a", "MODE": "production", "AGENT_CONSOLE_AGENT": "a"}
    assert environment_of(config, config.agents["a"], ENVIRON).values == KEPT | own


def test_secret_values_are_the_secrets_alone(load):
    values = secret_values(load(CONFIG), ENVIRON | {"GH_TOKEN": "inherited"})
    channels = {URL, TOKEN, "literal-signing-word"}
    assert set(values) == channels | {"p%40ssword1", "p@ssword1", "pg-word-1", "for-agent-a", "inherited"}


def test_fill_stays_in_one_argument_and_leaves_other_braces():
    assert fill(("run", "--id={agent}", '{"a": 1}'), "a b") == ("run", "--id=a b", '{"a": 1}')
