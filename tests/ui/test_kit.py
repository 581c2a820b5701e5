from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from console.ui.kit.document import DocumentPane
from console.ui.kit.gauges import meter, sparkline, timeline
from console.ui.kit.keymap import Binding, Keymap, Press
from console.ui.kit.lines import Ink, fit, plain, printable, skip, wrap
from console.ui.kit.markdown import markdown
from console.ui.kit.rows import Rows
from console.ui.kit.table import Column, TablePane
from console.ui.kit.theme import COLOURLESS, SIXTEEN, Styles, styles_for
from store.errors import UsageError

texts = st.lists(st.sampled_from([*"ab [/]\t\x1b\x9b", "系统", "🚀", "👨‍👩‍👧", "❤️", "e\u0301", "👍🏽"])).map(
    "".join
)
lines = st.lists(st.tuples(texts, st.sampled_from([Ink.TEXT, Ink.BAD])), max_size=4)


@given(lines, st.integers(0, 30), st.booleans())
def test_a_fitted_line_is_exactly_as_wide_as_asked(line, width, ascii_only):
    text = Styles(ascii_only=ascii_only).strip(fit(line, width)).text
    assert sum(map(cell_len, text)) == width
    assert "\x1b" not in text
    assert "\x9b" not in text
    assert text.isascii() or not ascii_only


@given(lines, st.integers(4, 30))
def test_wrapping_loses_only_blanks(line, width):
    wrapped = [printable(plain(part)) for part in wrap(line, width)]
    assert all(cell_len(part) <= width for part in wrapped)
    assert "".join(wrapped).replace(" ", "") == printable(plain(line)).replace(" ", "")


def test_scrolling_sideways_through_a_wide_character_keeps_the_columns():
    assert [plain(skip([("a系统b", Ink.TEXT)], cells)) for cells in range(4)] == [
        "a系统b",
        "系统b",
        " 统b",
        "统b",
    ]


changes = st.tuples(
    st.dictionaries(st.sampled_from("abcdefg"), st.integers(0, 5)), st.sets(st.sampled_from("abcdefg"))
)


@given(st.lists(changes), st.integers(0, 6))
def test_rows_stay_sorted_and_the_selection_stays_on_its_item(history, position):
    rows, model = Rows(lambda item: item[0], lambda item: (item[1],)), {}
    rows.keep(lambda item: item[1] != 5)
    for changed, removed in history:
        rows.move_to(position)
        selected = rows.selected
        rows.update(list(changed.items()), removed)
        model = {key: rank for key, rank in model.items() if key not in removed} | changed
        assert list(rows) == sorted(
            (item for item in model.items() if item[1] != 5), key=lambda item: item[::-1]
        )
        if selected and model.get(selected[0], 5) != 5:
            assert rows.selected[0] == selected[0]


def numbers(count, rendered):
    def cells(number):
        rendered.append(number)
        return [[(f"n{number}", Ink.TEXT)], [("extra", Ink.TEXT)], [("rest", Ink.TEXT)]]

    rows = Rows(str, lambda number: (number,))
    rows.update(range(count))
    return TablePane(rows, [Column("N"), Column("EXTRA", spare=1), Column("REST", 10, stretches=True)], cells)


def test_a_table_renders_only_what_is_visible_and_new():
    rendered = []
    table = numbers(10_000, rendered)
    table.rows.update([-1])
    table.draw(40, 13)
    table.rows.update([3, 9_000])
    table.rows.move_to(10)
    table.draw(40, 13)
    assert rendered == [-1, *range(10)]


def test_rows_that_arrive_above_the_screen_do_not_move_it():
    table = numbers(100, [])
    table.rows.move_to(50)
    before = table.body(40, 10)
    table.rows.update([-1, -2])
    assert table.body(40, 10) == before


def test_a_narrow_table_drops_its_spare_column():
    assert plain(numbers(3, []).body(30, 5)[1]).split() == ["n0", "extra", "rest"]
    assert plain(numbers(3, []).body(20, 5)[1]).split() == ["n0", "rest"]


def test_a_document_is_laid_out_only_as_far_as_it_is_read():
    source = iter(range(5000))
    view = DocumentPane()
    view.show("report", lambda width: ([(f"line {number}", Ink.TEXT)] for number in source))
    assert plain(view.body(40, 10)[0]).strip() == "line 0"
    assert next(source) == 20
    view.move(Press("G", ids=("bottom",)))
    assert plain(view.body(40, 10)[-1]).strip() == "line 4999"


@pytest.mark.parametrize(
    "text",
    [
        "status: <open | closed>",
        "[ERROR] [/tmp/x] [b +",
        "see [this](http://x.test)",
        "__init__.py and a_b_c",
        "2 * 3 * 4",
        "<!-- note -->",
        r"C:\temp\_x &amp;",
    ],
)
def test_markdown_keeps_what_only_looks_like_markup(text):
    assert [plain(line) for line in markdown(f"{text} `x`", 80)] == [f"{text} x"]


def test_markdown_shows_headings_lists_code_and_tables():
    source = (
        "# Title\n\n\n- **one** two three\n````\n```\n# raw\n````\n| a | b |\n|---|---|\n| <x | y> | 中文 |\n"
    )
    assert [plain(line).rstrip() for line in markdown(source, 14)] == [
        "Title",
        "",
        "• one two",
        "  three",
        "▎ ```",
        "▎ # raw",
        "a       │ b",
        "<x | y> │ 中文",
    ]


def test_gauges_mark_edges_and_crowds():
    assert plain(meter(0.8, 10, Ink.BAD, edge=0.6)) == "━━━━━━│━━──"
    assert plain(sparkline([0.9, 0, 0.5, 1], 3, lambda value: Ink.TEXT)) == "▁▄▇"
    start = datetime(2026, 1, 1, tzinfo=UTC)
    moments = [start + timedelta(minutes=minutes) for minutes in (-5, 0, 9, 10)]
    assert plain(timeline(moments, start, start + timedelta(minutes=10), 5)) == "✕───2"


@pytest.mark.parametrize(
    ("environment", "fallback", "ascii_only"),
    [
        ({"TERM": "xterm-256color", "LANG": "zh_CN.UTF-8"}, None, False),
        ({"TERM": "screen", "LANG": "C"}, SIXTEEN, True),
        ({"COLORTERM": "truecolor", "NO_COLOR": "1", "LANG": "C.utf8", "LC_ALL": "POSIX"}, COLOURLESS, True),
    ],
)
def test_the_theme_follows_the_terminal(environment, fallback, ascii_only):
    assert styles_for(environment) == Styles(fallback=fallback, ascii_only=ascii_only)


@pytest.mark.parametrize(
    ("remapped", "message"),
    [
        ({"hlep": "h"}, "did you mean help"),
        ({"help": "q"}, "the key of quit"),
        ({"help": "banana"}, "not a key"),
    ],
)
def test_a_bad_keymap_says_what_is_wrong(remapped, message):
    with pytest.raises(UsageError, match=message):
        Keymap([Binding("help", ("?",), "Help", "", ""), Binding("quit", ("q",), "Quit", "", "")], remapped)
