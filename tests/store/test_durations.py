from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from store.durations import parse_duration, short_age, spell_duration

CENTURY = timedelta(days=36500)
UNITS = {"d": "days", "h": "hours", "m": "minutes", "s": "seconds", "ms": "milliseconds"}
durations = st.integers(0, CENTURY // timedelta(milliseconds=1)).map(lambda ms: timedelta(milliseconds=ms))


@given(durations)
def test_what_is_spelled_reads_back(duration):
    assert parse_duration(spell_duration(duration)) == duration


@given(
    st.dictionaries(st.sampled_from(list(UNITS)), st.integers(0, 9999), min_size=1),
    st.sampled_from(["", " "]),
)
def test_parts_add_up_in_any_order_case_and_spacing(parts, space):
    text = space.join(f"{count}{space}{unit}" for unit, count in parts.items())
    expected = timedelta(**{UNITS[unit]: count for unit, count in parts.items()})
    assert parse_duration(text) == parse_duration(f" {text.upper()}\n") == expected


@given(st.text() | st.text("0123456789.dhms -e"))
def test_any_text_is_a_duration_in_range_or_is_explained(text):
    try:
        assert timedelta() <= parse_duration(text) <= CENTURY
    except ValueError as error:
        assert "write a" in str(error)


@pytest.mark.parametrize(
    "text", ["", "30", "-5m", "1e3s", "nans", "5w", "３０m", "36501d", "1s" * 10**5], ids=len
)
def test_refused(text):
    with pytest.raises(ValueError, match="write a"):
        parse_duration(text)


@given(st.timedeltas(-CENTURY, CENTURY) | st.timedeltas(timedelta(), timedelta(days=11)))
def test_an_age_is_short_and_rounds_down_by_less_than_half(age):
    shown = parse_duration(short_age(age))
    assert len(short_age(age)) <= 6
    assert shown <= max(age, timedelta()) < shown * 2 + timedelta(seconds=1)
