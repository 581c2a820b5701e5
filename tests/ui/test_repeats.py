import pytest

from console.ui.kit.repeats import Repeats

SIZE = (80, 24)
ONE, TWO, PARK = "\x1b[1;1Hone\n", "\x1b[2;1Htwo", "\x1b[1;1H"


def test_a_row_is_sent_once_in_a_burst():
    repeats = Repeats()
    assert repeats.without(ONE + TWO + PARK, SIZE, 10) == ONE + TWO + PARK
    assert repeats.without(ONE + "\x1b[2;1Hnew" + PARK, SIZE, 10.1) == "\x1b[2;1Hnew" + PARK
    assert repeats.without("\a", SIZE, 10.2) == repeats.without("\a", SIZE, 10.3) == "\a"


def test_a_row_that_was_partly_overdrawn_is_sent_again():
    repeats = Repeats()
    for text in (ONE, "\x1b[1;2HX", ONE):
        assert repeats.without(text, SIZE, 10) == text


def test_a_row_is_the_same_whole_or_pane_by_pane():
    repeats, left, right = Repeats(), "\x1b[3;1Hleft", "\x1b[3;5Hright\n"
    assert repeats.without(left + right, SIZE, 10) == left + right
    assert repeats.without("\x1b[3;1Hleftright\n", SIZE, 10) == ""


@pytest.mark.parametrize(("size", "now"), [((100, 30), 10.1), (SIZE, 11)])
def test_a_resize_or_a_pause_sends_everything_again(size, now):
    repeats = Repeats()
    repeats.without(ONE, SIZE, 10)
    assert repeats.without(ONE, size, now) == ONE
