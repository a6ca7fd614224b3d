import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evenhand.condition import Condition, as_number, parse_condition
from evenhand.errors import EvenhandError, OptionError

NAMES = ["score", "grade", "born in US", "age>=65"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" score ", Condition("score")),
        ("score>=5.7", Condition("score", ">=", ("5.7",))),
        ("score ≤ -1", Condition("score", "<=", ("-1",))),
        ("score < Median", Condition("score", "<", (), "median")),
        ("score >= 7.5 (p99.5)", Condition("score", ">=", ("7.5",), "p99.5")),
        ("score >= 2020-02-29", Condition("score", ">=", ("2020-02-29",))),
        ("grade = median", Condition("grade", "=", ("median",))),
        ("grade == 'Very low'", Condition("grade", "=", ("Very low",))),
        ("grade = <5", Condition("grade", "=", ("<5",))),
        ("grade in D, E", Condition("grade", "in", ("D", "E"))),
        ('grade NOT IN ["a,b", c]', Condition("grade", "not in", ("a,b", "c"))),
        ("born in US", Condition("born in US")),
        ("born in US != no", Condition("born in US", "!=", ("no",))),
        ("age>=65 = yes", Condition("age>=65", "=", ("yes",))),
    ],
)
def test_parsing(text, expected):
    assert parse_condition(text, NAMES) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("scroe >= 5", "Did you mean 'score'"),
        ("score >=", "value is missing"),
        ("grade in D,,E", "value is missing"),
        ("score >= high", "needs a number"),
        ("score >= p100", "needs a number"),
        ("score >= 2021-02-29", "a date such as"),
        ("score >= 01/02/2024", "a date such as"),
        ("score >= 5,7", "needs a number"),
        ("score = " + "1" * 6_000, "short test"),
        (5, "short test"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(OptionError, match=message):
        parse_condition(text, NAMES)


@pytest.mark.parametrize("text", ["score < median", "score < 2020-01-01"])
def test_a_node_has_no_quantiles_or_dates(text):
    with pytest.raises(OptionError, match="needs a table"):
        parse_condition(text, NAMES, "node")


@pytest.mark.parametrize(
    ("text", "labels", "adverse"),
    [
        ("grade", ["0", "1.0"], ["1.0"]),
        ("grade", [" Yes", "YES", "no"], [" Yes", "YES"]),
        ("grade", ["F", "T"], ["T"]),
        ("grade = yes", ["no"], []),
        ("grade != low", ["Low", "High"], ["High"]),
        ("grade = 7", ["7.0", "007"], ["7.0"]),
        ("grade in D,F", ["A", "D", "F", "N"], ["D", "F"]),
        ("grade > 2", ["2", "10"], ["10"]),
    ],
)
def test_the_adverse_side(text, labels, adverse):
    condition = parse_condition(text, NAMES).settle(labels)
    assert [label for label in labels if condition.holds(label)] == adverse


@pytest.mark.parametrize(
    ("text", "labels"),
    [("grade", ["1", "2"]), ("grade", ["F", "N"]), ("grade = F", ["N"]), ("grade != Lo", ["Low"])],
)
def test_an_unclear_side_is_not_guessed(text, labels):
    with pytest.raises(OptionError):
        parse_condition(text, NAMES).settle(labels)


@pytest.mark.parametrize("label", ["007", "nan", "inf", "1e999", "1_000", "\u0663", ""])
def test_what_is_no_number(label):
    assert as_number(label) is None


PIECES = [*NAMES, *" ,'\"()[]\n\r\0<>=!", " in ", " not in ", "1", "yes", "e999"]


@settings(max_examples=500)
@given(
    st.sampled_from(["", *NAMES]),
    st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=8),
    st.lists(st.sampled_from(["0", "1", "yes"]) | st.text(max_size=3), max_size=3),
)
def test_any_text_gives_a_result_or_a_message(start, pieces, labels):
    try:
        condition = parse_condition(start + "".join(pieces), NAMES).settle(labels)
        sides = {condition.holds(label) for label in labels}
    except EvenhandError:
        return
    assert condition.name in NAMES
    assert condition.operator is not None
    assert sides <= {True, False}
