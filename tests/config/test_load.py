import os
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st

from console.config.agents import AGENT_KEYS
from console.config.load import SIZE_LIMIT, load_config
from console.config.model import AgentConfig, Channel, Config, MetricsConfig
from console.config.policy import POLICY_KEYS
from store.errors import UsageError
from store.records.agents import RunnerSpec
from store.records.policy import Policy
from store.records.vocabulary import Category, Language, Restart

AGENT = "[agents.a]\n"
FEISHU = '[[notify]]\nkind = "feishu"\nurl = "${HOOK}"\n'


def test_an_absent_or_empty_file_gives_the_defaults(load, tmp_path):
    assert load_config(tmp_path) == load("") == Config()


def test_every_part_is_read(load, tmp_path):
    config = load("""
        language = "zh"
        resume_command = "orchestrate resume {agent}"
        analyst_command = ["claude", "-p"]
        analyst_timeout = "1m"
        keep_checkins = "2d"
        theme = "nord"
        policy = { crash_limit = 5, max_risk = 1, token_budget = 100, cost_budget = 2.5, stop_timeout = "0s" }
        metrics = { port = 9464 }
        keys = { quit = "Q", agent.resume = ["R", "ctrl+r"] }
        [agents."写手.1"]
        command = "python 'my worker.py' --sep '|'"
        role = "writer"
        tags = ["zh", "prose", "zh"]
        restart = "always"
        cwd = "src"
        env = { KEY = "${UNSET}", EMPTY = "" }
        user = "writer"
        host = "build-1"
        review_command = "codex exec -"
        resume_command = "wake"
        [agents.boxed]
        container = "quality-1"
        [[diagnosis]]
        pattern = "licence expired"
        category = "config"
        cause = "the licence expired"
    """)
    assert config.model_copy(update={"diagnosis_rules": ()}) == Config.model_construct(
        language=Language.ZH,
        resume_command=("orchestrate", "resume", "{agent}"),
        analyst_command=("claude", "-p"),
        analyst_timeout=timedelta(minutes=1),
        keep_checkins=timedelta(days=2),
        theme="nord",
        policy=Policy(crash_limit=5, max_risk=1, token_budget=100, cost_budget=2.5, stop_timeout=timedelta()),
        metrics=MetricsConfig(port=9464, address="127.0.0.1"),
        keys={"quit": "Q", "agent.resume": "R,ctrl+r"},
        agents={
            "写手.1": AgentConfig(
                id="写手.1",
                runner=RunnerSpec("process"),
                command=("python", "my worker.py", "--sep", "|"),
                role="writer",
                tags=("zh", "prose"),
                restart=Restart.ALWAYS,
                cwd=tmp_path / "src",
                env={"KEY": "${UNSET}", "EMPTY": ""},
                user="writer",
                host="build-1",
                review_command=("codex", "exec", "-"),
                resume_command=("wake",),
            ),
            "boxed": AgentConfig(
                id="boxed", runner=RunnerSpec("docker", (("container", "quality-1"),)), cwd=tmp_path
            ),
        },
    )
    assert [rule.category for rule in config.diagnosis_rules] == [Category.CONFIG]


def test_an_agents_policy_is_merged_over_the_fleets(load):
    agents = load("""
        policy = { crash_limit = 9, activity_timeout = "1h" }
        agents.plain = { role = "x" }
        agents.direct = { max_risk = 0.5 }
        agents.both = { max_risk = 0.5, policy = { activity_timeout = "1h" } }
    """).agents
    merged = Policy(crash_limit=9, activity_timeout=timedelta(hours=1), max_risk=0.5)
    assert [(agent.policy, agent.sets_activity_timeout) for agent in agents.values()] == [
        (None, False),
        (merged, False),
        (merged, True),
    ]


def test_numbers_and_booleans_in_env_are_text_as_written(load):
    env = load(AGENT + "env = { PORT = 8123, VERBOSE = true, PYTHON = 3.10, N = -1 }").agents["a"].env
    assert env == {"PORT": "8123", "VERBOSE": "true", "PYTHON": "3.10", "N": "-1"}


def test_words_take_any_letter_case(load):
    text = "language = '{}'\ntheme = '{}'\n[agents.a]\nrestart = '{}'\nstop_scope = '{}'\n"
    text += "[[notify]]\nkind = '{}'\nurl = 'https://x'"
    words = ("ZH", "Light", "On-Failure", "MAIN", "Webhook")
    assert load(text.format(*words)) == load(text.format(*map(str.lower, words)))


@pytest.mark.parametrize("quote", ['"', "'", '"""', "'''"])
def test_dots_in_texts_and_comments_are_no_keys(load, quote):
    dots = "a." * 100
    assert load(f"# {dots}\n{AGENT}env.A = {quote}{dots}{quote}").agents["a"].env == {"A": dots}


def test_cwd_is_absolute(load, tmp_path, monkeypatch):
    load('agents = { a = {}, b = { cwd = "/srv" }, c = { cwd = "~/work" } }')
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", "/home/ops")
    folders = [agent.cwd for agent in load_config(Path()).agents.values()]
    assert folders == [tmp_path, Path("/srv"), Path("/home/ops/work")]


def test_channels_get_unique_names_and_secrets_stay_out_of_repr(load):
    config = load(
        FEISHU * 2
        + '[[notify]]\nkind = "webhook"\nname = "feishu-2"\nurl = "https://hidden"\nsecret = "hidden"\n'
        + '[agents.a]\nenv = { KEY = "hidden" }'
    )
    assert [channel.name for channel in config.channels] == ["feishu", "feishu-3", "feishu-2"]
    assert config.channels[0].url == "${HOOK}"
    assert "hidden" not in repr(config)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_a_file_saved_on_windows_reads_like_a_clean_one(load, encoding):
    text = '# 小说写作的代理\n[agents.a]\nrole = "实现者"\n'
    assert load(text.replace("\n", "\r\n").encode(encoding)) == load(text)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('langauge = "en"', "langauge: unknown key; the nearest valid one is language"),
        ("[agent.a]", "agent: unknown key; the nearest valid one is agents"),
        ("[policy]\ncrash_limt = 1", "policy.crash_limt: unknown key; the nearest valid one is crash_limit"),
        (AGENT + 'comand = "x"', "agents.a.comand: unknown key; the nearest valid one is command"),
        (
            AGENT + "policy.maxrisk = 1",
            "agents.a.policy.maxrisk: unknown key; the nearest valid one is max_risk",
        ),
        ('"\\u001b[2J" = 1', "'\\x1b[2J': unknown key"),
        ("crash_limit = 3", "move it under [policy]"),
        ('[policy]\nlanguage = "zh"', "move it above the first [table]"),
        ("policy = 3", "policy: must be a table"),
        ("language = en", "line 1"),
        ("language = “en”", "straight quotes"),
        ("theme = " + "[" * 2000, "nest too deeply"),
        ("theme = " + "9" * 5000, "not valid TOML"),
        ('theme = ""', "theme: is empty"),
        ("policy.crash_limit = 0", "crash_limit: must be a whole number from 1"),
        ("policy.crash_limit = true", "crash_limit: must be a whole number"),
        ("policy.crash_limit = 2.5", "crash_limit: must be a whole number"),
        ("policy.loop_repeats = 1", "from 2 to"),
        ("policy.max_risk = nan", "max_risk: must be a number from 0 to 1"),
        ("policy.max_risk = 60", "max_risk: must be a number from 0 to 1"),
        ("policy.cost_budget = inf", "cost_budget: must be a number"),
        ("policy.crash_window = 30", "crash_window: must be a duration with a unit"),
        ('policy.crash_window = "30 minutes"', "crash_window: '30 minutes' is not a duration"),
        ('policy.remind_after = "0s"', "remind_after: must be longer than 0s"),
        ('[agents."../x"]', "an agent id has only"),
        ("[agents.INC-1]", "may not begin with REV- or INC-"),
        ('[agents.gpt.4]\ncommand = "x"', '[agents."gpt.4"]'),
        (AGENT + 'restart = "on_failure"', "the nearest is on-failure"),
        (AGENT + 'command = "x"\ncontainer = "y"', "not both"),
        (AGENT + 'id = "b"', "agents.a.id: unknown key"),
        (AGENT + 'runner = "docker"', "agents.a.runner: unknown key"),
        (AGENT + "container = false", "container: must be text"),
        (AGENT + "command = []", "names no program"),
        (AGENT + 'command = ["sleep", 1]', "a list of texts"),
        (AGENT + 'command = "echo \'x"', "unclosed quote"),
        (AGENT + 'command = "a\\u0000"', "NUL"),
        (AGENT + 'command = "cd x && run"', "&& needs a shell"),
        (AGENT + "command = \"run 'a b' > log\"", "> needs a shell"),
        (AGENT + 'command = "KEY=1 run"', "NAME=value"),
        (AGENT + 'tags = "python"', "tags: must be a list"),
        (AGENT + 'role = "a\\nb"', "role: must be one line"),
        (AGENT + "env.PORT = [80]", "agents.a.env.PORT: must be text"),
        (AGENT + 'command = "DB_PASS=hidden run"', "with your line in place of LINE"),
        (AGENT + f"command = '{'x ' * 200_000}'", "is longer than"),
        ("\n" + "a." * 30_000 + "a = 1", "line 2 has a key of more than 16 dotted parts"),
        ("[" + '"a" . ' * 30_000 + "a]", "more than 16 dotted parts"),
        ("[[" + "a." * 30_000 + "a]]", "more than 16 dotted parts"),
        ("x = { y = '#', " + "'='." * 30_000 + "a = 1 }", "more than 16 dotted parts"),
        ("x = [" + "{}," * 300_000 + "]", "more than 250,000 tables"),
        (FEISHU * 101, "more than 100 channels"),
        (AGENT + 'env."A=B" = "x"', "cannot name an environment variable"),
        (AGENT + 'env.AGENT_CONSOLE_AGENT = "b"', "is set by the monitor"),
        (AGENT + 'env.A = "${B:-hidden}"', "not of the form ${NAME}"),
        (AGENT + 'container = "../images"', "a container's name"),
        (AGENT + 'container = "c"\nuser = "u"', "user: has no effect on a container"),
        (AGENT + 'container = "c"\n[agents.b]\ncontainer = "c"', "is already that of a"),
        (AGENT + "max_risk = 0.5\npolicy.max_risk = 0.4", "keep one"),
        ('[notify]\nkind = "feishu"', "[[notify]]"),
        ('[[notify]]\nurl = "https://hidden"', "notify[1].kind: is missing"),
        (FEISHU + '[[notify]]\nkind = "webhook"', "notify[2].url: is missing"),
        ('[[notify]]\nkind = "feishu"\nurl = "hidden"', "url: must begin with https://"),
        ('[[notify]]\nkind = "apprise"\nurl = "x://"\nsecret = "hidden"', "only for feishu and webhook"),
        (FEISHU + 'mention = ["a@b.invalid"]', "not emails"),
        ((FEISHU + 'name = "ops"\n') * 2, "notify[2].name: is already"),
        ('[[diagnosis]]\npattern = "x"', "diagnosis[1]: category"),
        ("[metrics]", "metrics.port: is missing"),
        ("metrics.port = 70000", "from 1 to 65,535"),
        ("keys.quit = 1", "keys.quit: must be text"),
        ("keys.quit = []", "names no key"),
    ],
    ids=lambda value: value[:40],
)
def test_a_fault_is_one_line_that_names_file_and_key_and_no_secret(load, tmp_path, text, said):
    with pytest.raises(UsageError) as raised:
        load(text)
    file, _, problem = str(raised.value).partition(": ")
    assert file == str(tmp_path / "agent-console.toml")
    assert said in problem
    assert problem.isprintable() and "hidden" not in problem


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo, lambda path: os.symlink("gone", path)])
def test_a_config_that_is_no_file_is_refused_rather_than_ignored(tmp_path, make):
    make(tmp_path / "agent-console.toml")
    with pytest.raises(UsageError, match="cannot be read"):
        load_config(tmp_path)


def test_a_file_past_the_limit_is_refused(load):
    with pytest.raises(UsageError, match="larger than the limit"):
        load(b"#" * (SIZE_LIMIT + 1))


_KEYS = st.sampled_from(
    sorted(Config.key_names() | AGENT_KEYS | POLICY_KEYS | Channel.key_names() | {"port"})
)
_SCALARS = st.integers() | st.floats() | st.booleans() | st.dates() | st.text("a1s '\"\\${}=|~/")
_VALUES = _SCALARS | st.lists(_SCALARS, max_size=2) | st.dictionaries(_KEYS, _SCALARS, max_size=2)
_PLACES = ["", "[policy]\n", AGENT, "[agents]\n", "[keys]\n", "[metrics]\n", FEISHU]


@settings(max_examples=300)
@given(place=st.sampled_from(_PLACES), key=_KEYS, value=_VALUES)
def test_any_value_anywhere_loads_or_is_explained(load, place, key, value):
    try:
        assert isinstance(load(place + tomlkit.dumps({key: value})), Config)
    except UsageError as error:
        assert "agent-console.toml: " in str(error)


def test_loading_imports_nothing_heavy(load, tmp_path):
    load(AGENT + 'command = "x"\n' + FEISHU)
    script = (
        "import sys, pathlib, console.config.load as load, console.notify.send;"
        "import console.monitor.upkeep.metrics;"
        "load.load_config(pathlib.Path(sys.argv[1])); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-I", "-c", script, tmp_path], text=True).split()
    assert not {"httpx", "apprise", "prometheus_client", "sqlalchemy", "console.diagnosis.rules"} & set(
        loaded
    )
