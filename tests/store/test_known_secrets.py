import json
import shlex
from urllib.parse import quote, quote_plus

import pytest

from store.files.fingerprints import Fingerprints
from store.known_secrets import known
from store.mailbox.tool_calls import summarize
from store.secret_choice import is_ordinary, secrets_among
from store.text import clean

AWKWARD = "/pl+um \"tr'ee\\ &é="
SPELLERS = [
    str,
    quote,
    quote_plus,
    lambda value: quote(value, safe=""),
    lambda value: repr(value)[1:-1],
    lambda value: shlex.quote(value)[1:-1],
    lambda value: json.dumps(value)[1:-1],
    lambda value: json.dumps(value, ensure_ascii=False)[1:-1].replace("/", "\\/"),
]


@pytest.mark.parametrize(
    "name",
    [
        "DB_PASS",
        "GITHUB_PAT",
        "MYSQL_PWD",
        "PGPASSWORD",
        "api_key",
        "API_KEY_2",
        "SECRET_KEY_BASE",
        "NPM_AUTH",
    ],
)
@pytest.mark.parametrize("value", ["plum-tree", "/Zq7+plum/tree=", "~plum-tree"])
def test_a_value_is_secret_by_its_name(name, value):
    assert secrets_among({name: value}) == {value}


@pytest.mark.parametrize(
    "line",
    [
        *("PWD=/nowhere/project", "OLDPWD=/nowhere/else", "PATH=/usr/bin", "SSH_KEY=/home/ada/.ssh/id"),
        *("TLS_KEY=/secrets/tls.pem", "SSH_AUTH_SOCK=/x/agent.1", "MAX_TOKENS=128000", "SORT_KEY=created_at"),
        *("GIT_CONFIG_KEY_0=safe.directory", "DB_PASSWORD=postgres", "TOKEN_URL=https://id.invalid/token"),
        *("COMPASS=north-west", "REGISTRY=https://npm.invalid:4873/@scope/name", "GIT_AUTHOR_NAME=Ada Byron"),
    ],
)
def test_an_ordinary_value_is_not(line):
    assert secrets_among(dict([line.split("=")])) == set()


def test_a_password_in_any_url_and_each_key_of_a_list_are_secret():
    assert secrets_among({"BROKER": "amqp://ada:pl/um%21x@mq/0"}) == {"pl/um%21x", "pl/um!x"}
    assert secrets_among({"API_KEYS": "aa1bb2cc3,dd4ee5ff6"}) >= {"aa1bb2cc3", "dd4ee5ff6"}


def test_ordinary_values_are_told_from_the_rest():
    ordinary = ["postgres", "300000", "/tmp/x7f3k2a9", "https://api.invalid/v1"]
    others = ["plum-tree", "https://a:plum@api.invalid", "https://api.invalid/?sig=plum"]
    assert list(filter(is_ordinary, ordinary + others)) == ordinary


@pytest.mark.parametrize("spell", SPELLERS)
@pytest.mark.parametrize("by_fingerprint", [False, True])
def test_a_known_value_is_masked_however_it_is_spelled(tmp_path, spell, by_fingerprint):
    if by_fingerprint:
        Fingerprints(tmp_path).add([AWKWARD])
        known.consult("workspace", Fingerprints(tmp_path).spans_in)
    else:
        known.learn([AWKWARD])
    assert clean(f"a {spell(AWKWARD)} b /pl+um") == "a *** b /pl+um"


def test_overlapping_secrets_leave_nothing_and_short_ones_are_not_learned():
    known.learn(["plum-tree", "tree-top", "a"])
    assert clean("a plum\x1b[0m-tree-top") == "a ***"


def test_a_cut_never_halves_a_secret():
    known.learn(["plum-tree-top"])
    assert summarize("Bash", "echo" + " " * 1988 + "plum-tree-top") == "Bash echo ***"


def test_fingerprints_keep_old_secrets_hold_no_value_and_outlive_damage(tmp_path):
    file = tmp_path / ".agent-console/fingerprints.json"
    file.parent.mkdir()
    file.write_text('{"secrets": [1]}')
    assert Fingerprints(tmp_path).spans_in("old-plum") == []
    Fingerprints(tmp_path).add(["old-plum"])
    Fingerprints(tmp_path).add(["new-plum"])
    assert sorted(Fingerprints(tmp_path).spans_in("old-plum new-plum")) == [(0, 8), (9, 17)]
    assert "plum" not in file.read_text()
