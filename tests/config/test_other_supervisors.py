from pathlib import Path

import pytest

from console.config.agents import AGENT_KEYS
from console.config.other_supervisors import ADVICE
from console.config.policy import POLICY_KEYS
from store.errors import UsageError

AGENT = "[agents.a]\ncommand = 'node bot.js'\n"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (AGENT + "instances = 2", "agents.a.instances: .*write replicas"),
        (AGENT + "kill_timeout = 5000", "write stop_timeout"),
        (AGENT + "directory = '.'", "write cwd"),
        (AGENT + "cron_restart = '0 2 * * *'", "restarts nothing that still runs"),
        (AGENT + "env_production = { A = 1 }", "env_file"),
        (AGENT + "numprocs = 2\nwatch = false\ntime = true", "write replicas.*porting.md for watch, time"),
        (AGENT + "restart = true", 'write "always"'),
        (AGENT + "restart = 'unexpected'", 'write "on-failure"'),
        (AGENT + "replcas = 2", "nearest valid one is replicas"),
        ("[policy]\nstartretries = 3", "policy.startretries: .*write crash_limit"),
        ("[program.bot]\ncommand = 'bot'", r"like \[agents.bot\]"),
        ("[[apps]]\nname = 'bot'", r"like \[agents.bot\]"),
    ],
)
def test_their_key_is_answered_with_ours(load, text, said):
    with pytest.raises(UsageError, match=said):
        load(text)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("command = 'bot --port=91%(process_num)02d'", "${AGENT_CONSOLE_REPLICA}, through a shell"),
        ("command = 'bot'\nenv.KEY = '%(ENV_BOT_KEY)s'", "write ${BOT_KEY}"),
    ],
)
def test_supervisords_expansions_are_warned_of(load, line, said):
    assert said in load(f"[agents.a]\n{line}").agents["a"].warnings[0]


def test_a_logging_format_is_no_expansion(load):
    assert load("[agents.a]\ncommand = ['bot', '--format', '%(message)s']").agents["a"].warnings == ()


def test_none_of_their_keys_is_ours():
    assert not ADVICE.keys() & (AGENT_KEYS | POLICY_KEYS)


def test_the_manual_has_each_of_their_keys():
    page = (Path(__file__).parents[2] / "docs/porting.md").read_text()
    assert [key for key in ADVICE if f"`{key}`" not in page] == []
