import subprocess
import sys
import unicodedata

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from store.text import clean, one_line

# Secrets are put together here so that no scanner takes them for real ones.
BODY = "Zq7" * 12


@pytest.mark.parametrize(
    ("raw", "shown"),
    [
        ("\x1b[1;31mred\x1b[0m", "red"),
        ("\x9b2Jplain", "plain"),
        ("a\x1b]0;new title\x07b", "ab"),
        ("\x1b]8;;https://example.org\x1b\\link\x1b]8;;\x1b\\", "link"),
        ("a\x9d52;c;eA==\x9cb", "ab"),
        ("a\x1bPq#0\n~~\x1b\\b", "ab"),
        ("a\x1b(Bb\x1bcc", "abc"),
        ("a\x1b]never closed\nnext", "anever closed\nnext"),
        ("a\x00\x07\x08\x7f\x85b", "ab"),
        ("safe\u202etxt.exe\u2066", "safetxt.exe"),
        ("a\U000e0001\U000e0041\U000e007fb\u200b\u2060\u3164\xad", "ab"),
        ("pass\u200dword\ufe0f", "password"),
        ("😀\ufe0f\ufe01\U000e0100\u200d\u200d", "😀\ufe0f"),
        ("🏴\U000e0068\U000e0069\U000e007f", "🏴"),
        ("\ufeffa\udc80b", "ab"),
        ("a\r\nb\rc\td\n", "a\nb\nc\td\n"),
        ("任务 [bold]完成[/] 👩\u200d💻", "任务 [bold]完成[/] 👩\u200d💻"),
    ],
)
def test_escapes_and_controls_go_and_text_stays(raw, shown):
    assert clean(raw) == shown


@pytest.mark.parametrize(
    "template",
    [
        "key <sk-ant-api03-{}> rejected",
        "<sk-proj-{}>",
        "using <ghp_{}>, <hf_{}> and <AIza{}>",
        "<xoxb-12-{}>",
        "<eyJ{}.eyJ{}.{}>",
        "Authorization: Bearer <{}>",
        '{{"authorization": "Basic <{}==>"}}',
        "sent Bearer <{}> twice",
        "export DEPLOY_KEY=<{}> && run",
        "DB_PASSWORD='<two words>' run",
        "PGPASSWORD=<secret> psql",
        '{{"api_key": "<{}>", "model": "small"}}',
        '"{{\\"apiKey\\":\\"<{}>\\"}}"',
        "password: <hunter>\nuser: ada",
        "x-api-key: <{}>",
        "run --token <{}> --fast",
        "run --api-key=<{}> --fast",
        "https://example.org/v1?key=<{}>&alt=sse",
        "postgresql://ada:<p@ss:word>@db:5432/fleet",
        "amqp://ada:<pl/um+x>@mq/0",
        "curl -H 'Cookie: <sid=plum; theme=dark>' example.org",
        '{{"set-cookie": "<sid=plum; Path=/>"}}',
        "curl -s -u ada:<plum> example.org",
        "GITHUB_PAT=<plum> run",
        "redis://:<{}>@cache",
        "https://<{}>@example.org/repo.git",
        "https://open.feishu.cn/open-apis/bot/v2/hook/<0a1b-{}>",
        "https://hooks.slack.com/services/<T01/B02/{}> failed",
        "https://discord.com/api/webhooks/<123/{}>",
        "-----BEGIN EC PRIVATE KEY-----<\n{}\n{}\nAb==>\n-----END EC PRIVATE KEY-----\nnext",
        "-----BEGIN PRIVATE KEY-----<\\n{}\\n{}>",
    ],
)
def test_only_the_secret_is_masked(template):
    marked = template.format(BODY, BODY, BODY)
    pieces = marked.replace(">", "<").split("<")
    assert clean("".join(pieces)) == "***".join(pieces[::2])


@pytest.mark.parametrize(
    "text",
    [
        "Missing environment variable: `OPENAI_API_KEY`.",
        "max_tokens: 128001",
        "OPENAI_API_KEY: not set",
        "OPENAI_API_KEY: unbound variable",
        "GITHUB_TOKEN: missing",
        "KeyError: 'OPENAI_API_KEY'",
        "API_KEY=$API_KEY TOKEN=${TOKEN} SECRET=<yours> PASSWORD= run",
        'Client(api_key=os.environ["KEY"], token=None)',
        "Column(primary_key=True), sorted(rows, key=len)",
        "SyntaxError: Unexpected token: '}'",
        "invalid bearer token; Basic authentication failed",
        "task-0123456789abcdef0123 uses sk-learn-style-estimators",
        "https://example.org:8080/a@b and ssh://git@example.org/x",
        "PWD=/home/ada",
        "invalid cookie: expired; file:///srv/a@b http://[::1]:80/@me",
    ],
)
def test_talk_about_secrets_is_left_alone(text):
    assert clean(text) == text


@pytest.mark.parametrize(
    "text",
    [
        *(
            "می\u200cخواهم",
            "PDF\u200cها",
            "क्\u200dष",
            "അവന്\u200d ",
            "❤\ufe0f\u200d🔥",
            "1\ufe0f\u20e3",
            "葛\U000e0100",
        ),
        "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
    ],
)
def test_joiners_and_selectors_that_scripts_and_emoji_need_stay(text):
    assert clean(text) == text


def test_an_escape_cannot_hide_a_secret():
    assert clean(f"sk-\x1b[0m{BODY}") == "***"


def test_one_line_folds_masks_and_then_cuts():
    assert one_line("  a\n\tb  ") == "a b"
    assert one_line("abcdef", 6) == "abcdef"
    assert one_line("abcdefg", 6) == "abcde…"
    assert one_line(f"key sk-{BODY} was refused", 12) == "key *** was…"
    assert one_line(f"Bearer\n{BODY}") == "Bearer ***"


FRAGMENTS = [
    *"\x1b\x9b\x9d\x07[]\\\"'=: \n\r@/*,.-m",
    *("API_KEY", "token", "--token", "password", "Bearer ", "Authorization: ", "://", "sk-", "eyJ", "not"),
    *("\u200d", "\ufe0f", "\u202e", "é", "Cookie: "),
    *(BODY, "word", "-----BEGIN PRIVATE KEY-----", "hooks.slack.com/services/"),
]
texts = st.text() | st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join)


@settings(max_examples=500)
@given(texts)
@example("token: password: word")
def test_clean_text_is_storable_and_stays_as_it_is(text):
    cleaned = clean(text)
    assert not [c for c in cleaned if unicodedata.category(c) in ("Cc", "Cs") and c not in "\n\t"]
    assert clean(cleaned) == cleaned


@given(texts, st.integers(0, 40))
def test_one_line_keeps_its_limit(text, limit):
    line = one_line(text, limit)
    assert len(line) <= limit
    assert "\n" not in line


@pytest.mark.parametrize(
    "unit",
    [
        *("\x1b[1", "\x1b]", "\x9d", "\x1b ", "sk-", "eyJ-", "://a:", "://", "token=", "token=$A", 'token="'),
        *('token=\\"', "key ", "Bearer ", "-----BEGIN PRIVATE KEY-----\n", "password: a ", "a"),
        *("://a:b/", "cookie:a", "cookie:a=b;", "curl ", "\u200d"),
    ],
)
def test_long_hostile_lines_finish(unit):
    """Quadratic work on this much text would outlast the suite's timeout."""
    assert clean(unit * (300_000 // len(unit)) + "\n\nthe end").endswith("end")


def test_ordinary_text_compiles_no_pattern():
    script = "import store.text as t; t.one_line('Edit 章节.py\\n'); print(t._pattern.cache_info().currsize)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "0\n"


def test_a_telegram_token_is_masked_outside_its_url():
    token = "7123456789:AA" + "x1-Y" * 8 + "z"
    assert clean(f"The token `{token}` was rejected") == "The token `***` was rejected"
