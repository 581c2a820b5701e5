from datetime import UTC, datetime, timedelta

import pytest

from console.rules.memory import spell_overrun
from console.rules.symptoms import Symptom, activity_symptom, growth_of, is_rhythm, memory_symptom
from store.sizes import MEGABYTE


def series(megabytes):
    return [(2.0 * index, size * MEGABYTE) for index, size in enumerate(megabytes)]


@pytest.mark.parametrize(
    ("silence", "usual", "cpu", "symptom"),
    [
        (5, 0, 3, None),
        (29, 0, 0, None),
        (30, 0, 0, Symptom.HUNG),
        (30, 0, 10, Symptom.SILENT),
        (30, 0, None, Symptom.SILENT),
        (10, 0, 40, Symptom.SPINNING),
        (1, 0, 99, Symptom.BUSY),
        (100, 60, 0, None),
        (121, 60, 0, Symptom.HUNG),
    ],
)
def test_what_silence_and_cpu_suggest(silence, usual, cpu, symptom):
    assert activity_symptom(timedelta(seconds=silence), timedelta(seconds=usual), cpu, True) is symptom


def test_without_a_rhythm_silence_is_no_hang():
    assert activity_symptom(timedelta(hours=9), timedelta(0), 0, False) is Symptom.SILENT


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [
        ((), False),
        ((0, 5, 10, 15), False),
        ((0, 5, 10, 15, 20), True),
        ((0, 600, 602, 605, 607, 609), True),
        ((0, 4, 40, 47, 300), False),
    ],
)
def test_a_loop_has_a_rhythm_and_a_chat_has_none(seconds, expected):
    assert is_rhythm([datetime.fromtimestamp(each, UTC) for each in seconds]) is expected


def test_steady_growth_has_a_rate():
    assert growth_of(series(range(20, 40))) == 30 * MEGABYTE


def test_a_leak_shows_through_garbage_collection():
    assert growth_of(series(100 + step + 30 * (step % 3) for step in range(24)))


@pytest.mark.parametrize(
    "megabytes",
    [
        [50] * 20,
        [10] * 10 + [900] * 10,
        [10, 50, 90] * 8,
        [10, 20, 30],
        [*range(10, 20), *[20] * 10],
        range(4000, 4020),
    ],
    ids=["flat", "one allocation", "given back", "too few", "warmed up", "slight"],
)
def test_what_is_no_leak(megabytes):
    assert growth_of(series(megabytes)) is None


def test_memory_near_its_limit():
    assert memory_symptom(90, None, 100) is Symptom.NEAR_LIMIT
    assert memory_symptom(89, None, 100) is None


def test_a_figure_just_past_the_limit_does_not_read_as_equal():
    assert (
        spell_overrun(2050 * MEGABYTE, 2048 * MEGABYTE) == "its processes used 2050.0M, past max_memory = 2G"
    )
