import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from evenhand.report.numbers import Numbers, count, decimal
from evenhand.report.text import Cell, Table, printable, series, text_table, wrap
from tests.report.made_up import FOREIGN, LONG


def test_escapes_are_spelled_out_and_ordinary_text_is_kept():
    assert printable("a\x1b[2J\r\n\x9b\u202eb") == r"a\x1b[2J\r\n\x9b\u202eb"
    assert printable("one\ntwo\x07", keep_lines=True) == "one\ntwo\\x07"
    for text in ("[bold]x[/] <b> $ \\", "Auf\u200clage", *FOREIGN):
        assert printable(text) == text


@given(st.text(st.characters()))
def test_printable_text_is_one_line_of_utf8(text):
    shown = printable(text)
    assert len(shown.splitlines()) <= 1
    assert b"\x1b" not in shown.encode()
    assert printable(shown) == shown


@pytest.mark.parametrize("text", [*FOREIGN, *LONG])
def test_wrapping_fits_the_width_and_loses_nothing(text):
    lines = wrap(text, 20)
    assert max(map(cell_len, lines)) <= 20
    assert "".join("".join(lines).replace("\u200e", "").split()) == "".join(text.split())


def test_a_table_is_aligned_by_columns_on_the_screen():
    table = Table(["who", "n"], [["非裔", Cell("5", "1 to 9")], ["other", "120"]], numeric=[1])
    assert text_table(table, 80) == ["who    n", "非裔     5 (1 to 9)", "other  120"]


def test_a_long_name_gets_lines_of_its_own():
    lines = text_table(Table(["who", "n"], [["x" * 50, "1"], ["y", "2"]]), 40)
    assert lines == ["who n", "x" * 40, "x" * 10, "    1", "y   2"]


def test_a_right_to_left_name_cannot_reverse_its_neighbours():
    one, other, mark = "מוצא אתני", FOREIGN[1], "\u200e"
    assert wrap(f"{one} → {other}: -5", 80) == [f"{mark}{one}{mark} → {mark}{other}{mark}: -5"]
    lines = text_table(Table(["who", "n"], [["אב", "-1"], ["abc", "+2"]]), 40)
    assert lines[1:] == ["\u200eאב\u200e   -1", "abc  +2"]


def test_a_series_says_how_many_it_leaves_out():
    assert [series("abcd"[:n], most=3) for n in range(5)] == [
        "",
        "a",
        "a and b",
        "a, b and c",
        "a, b and 2 more",
    ]


@pytest.mark.parametrize(
    ("rate", "shown"),
    [(0, "0%"), (1, "100%"), (0.3149, "31.5%"), (0.0004, "0.04%"), (0.99996, "99.996%")],
)
def test_rates(rate, shown):
    assert Numbers().percent(rate) == shown


@given(st.floats(1e-11, 1 - 1e-11))
def test_rounding_never_reaches_none_or_all(share):
    assert 0 < float(Numbers().percent(share)[:-1]) < 100
    assert float(Numbers().points(-share)) < 0
    assert float(decimal(share)) > 0
    assert float(count(share)) > 0
