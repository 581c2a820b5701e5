import pytest

from console.diagnosis.diagnose import diagnose
from console.diagnosis.rules import parse_rule
from store.records.diagnosis import Diagnosis

TABLE = {"pattern": r"licence (?P<id>\w+) expired", "category": "config", "cause": "licence {id} expired"}


def test_a_users_rule_wins_even_over_a_later_line():
    rule = parse_rule(TABLE | {"fixes": ["renew {id}"], "provider_limit": True})
    found = diagnose("Licence L7 expired\nKeyError: 'seat'", extra=[rule])
    assert found == Diagnosis("config", "licence L7 expired", "Licence L7 expired", ("renew L7",), True)


def test_a_users_rule_ignores_quoted_lines_too():
    assert diagnose("- licence L7 expired", extra=[parse_rule(TABLE)]).category == "unknown"


def test_a_rule_without_fixes_still_gives_one():
    assert diagnose("licence L7 expired", extra=[parse_rule(TABLE)]).fixes


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"patern": "x"}, "did you mean pattern"),
        ({"cause": None}, "cause is missing"),
        ({"pattern": 3}, "pattern must be a text"),
        ({"pattern": "("}, "not a valid regular expression"),
        ({"pattern": "x*"}, "matches an empty line"),
        ({"pattern": r"(\w+\s?)+!"}, "repeats a repeat"),
        ({"category": "network"}, "use one of code, config"),
        ({"fixes": [1]}, "fixes must be a list"),
        ({"provider_limit": "yes"}, "true or false"),
        ({"cause": "{name} expired"}, "is not a group"),
    ],
)
def test_a_bad_rule_is_refused_with_its_reason(change, message):
    with pytest.raises(ValueError, match=message):
        parse_rule(TABLE | change)
