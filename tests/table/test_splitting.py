"""Dates, quantiles, filters and derived columns, in every engine."""

from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import polars as pl
import pytest

from evenhand.condition import parse_condition
from evenhand.errors import OptionError, TableError
from evenhand.table import (
    DECISION,
    GROUP,
    Layout,
    ReadOptions,
    derived,
    load,
    open_table,
    quantiles,
    resolved,
    restricted,
)
from evenhand.table.engine import collect
from tests.support.spark import spark  # noqa: F401
from tests.support.tables import assert_same, counted, held_as, people, read

KINDS = ["polars", "pandas", "duckdb", "table.csv"]
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def only(source, *texts, options=None, **amounts):
    table = open_table(source, ReadOptions(**options or {}))
    return restricted(table, [parse_condition(it, table.columns) for it in texts], **amounts)


def dated(rows=300):
    """Simulated moments, as a date, a time, a time with a zone, and text with various offsets."""
    random = np.random.default_rng(0)
    seconds = random.integers(-3e9, 5e9, rows).tolist()
    moments = [EPOCH + timedelta(seconds=it) for it in seconds]
    moments[:2] = datetime(2000, 2, 29, tzinfo=UTC), datetime(2000, 2, 29, 12, tzinfo=UTC)
    zones = [timezone(timedelta(minutes=30 * it)) for it in random.integers(-20, 20, rows).tolist()]
    frame = pl.DataFrame(
        {
            "g": random.choice(["a", "b"], rows),
            "day": [it.date() for it in moments],
            "time": [it.replace(tzinfo=None) for it in moments],
            "zoned": moments,
            "text": [it.astimezone(z).isoformat() for it, z in zip(moments, zones, strict=True)],
        }
    )
    return frame, moments


def assert_reads_dates(source, moments):
    for column in ("day", "time", "zoned", "text"):
        data = read(source, decision=f"{column} <= 2000-02-29", covariates=[column])
        days = np.array([(it - EPOCH) / timedelta(days=1) for it in moments])
        expected = np.floor(days) if column == "day" else days
        found = np.repeat(data.cases[column], data.cases.people.astype(int))
        np.testing.assert_allclose(np.sort(found), np.sort(expected), rtol=0, atol=1e-9)
        early = data.columns[1].sides[0]
        assert early.people == sum(it.date() <= date(2000, 2, 29) for it in moments)
        assert early.high == ("2000-02-29" if column == "day" else "2000-02-29 12:00:00")
        assert data.columns[2].kind == "date"


@pytest.mark.parametrize("kind", KINDS)
def test_dates_are_numbers(kind, tmp_path):
    frame, moments = dated()
    assert_reads_dates(held_as(kind, frame, tmp_path), moments)


@pytest.mark.parametrize("kind", ["polars", "duckdb", "table.csv"])
def test_dates_of_a_table_too_large_to_hold(kind, tmp_path):
    row = pl.int_range(70_000)
    time = pl.when(row % 10 > 0).then(pl.datetime(2020, 1, 1) + pl.duration(minutes=row))
    frame = pl.select(g=row % 2, d=row % 3 == 0, time=time)
    data = read(held_as(kind, frame, tmp_path), covariates=["time"])
    assert data.tally.blank_shares == {"time": 0.1}
    total = data.sample.scan(lambda cases: np.nansum(cases["time"]))
    assert total == pytest.approx(sum(18_262 + it / 1_440 for it in range(70_000) if it % 10))


@pytest.mark.parametrize(
    ("values", "question", "error", "message"),
    [
        (["01/02/2024", "03/04/2024"], {"covariates": "x"}, TableError, "the day and the month"),
        (["01/02/2024", "03/04/2024"], {"decision": "x > 2024-01-01"}, TableError, "the month"),
        (["1-Jun-23", "June 2, 2023", "03JUN2023"], {"covariates": "x"}, TableError, "Write dates"),
        (["2024-01-02", "2023-02-29"], {"covariates": "x"}, TableError, "'2023-02-29'"),
        (["2024-01-02", "17"], {"covariates": "x"}, TableError, "dates are expected: '17'"),
        (["2024-01-02", "2024-01-03"], {"decision": "x > 2023"}, TableError, "Those are dates"),
        ([date(2024, 1, 2)] * 2, {"decision": "x > 2023"}, OptionError, "holds dates"),
        ([1, 2], {"decision": "x > 2024-01-01"}, OptionError, "holds numbers"),
    ],
)
def test_dates_that_are_in_doubt(values, question, error, message):
    with pytest.raises(error, match=message):
        read(
            pl.DataFrame({"g": ["a", "b"], "d": [0, 1]}).join(
                pl.DataFrame({"x": values}), how="cross"
            ),
            **question,
        )


def test_a_date_may_be_blank_and_a_policy_reads_dates_as_the_audit_does():
    frame = pl.DataFrame({"x": ["1970-01-11", "9999-12-31", "NA"]})
    table = open_table(frame, ReadOptions(blanks="9999-12-31"))
    days = collect(table.query().select(table.number("x").alias("days")))["days"]
    assert days.to_list() == [10, None, None]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("most_values", [40, 10_000])
@pytest.mark.parametrize(("name", "share"), [("median", 0.5), ("p90", 0.9), ("p2.5", 0.025)])
def test_a_quantile_is_that_of_the_rows_written_out(
    kind, most_values, name, share, tmp_path, monkeypatch
):
    monkeypatch.setattr(quantiles, "MOST_VALUES", most_values)
    random = np.random.default_rng(1)
    x, n, w = random.normal(size=400).round(5), *random.integers(0, 4, (2, 400))
    frame = pl.DataFrame({"x": [*x, None], "n": [*n, 9], "w": [*w / 10, 1]})
    table = open_table(held_as(kind, frame, tmp_path))
    for amounts, times in [({}, 1), ({"counts": "n"}, n), ({"counts": "n", "weights": "w"}, n * w)]:
        found = resolved(table, parse_condition(f"x < {name}", ["x"]), **amounts)
        expected = np.quantile(np.repeat(x, times), share, method="averaged_inverted_cdf")
        assert found.threshold == pytest.approx(expected, abs=1e-12)


def test_a_resolved_quantile_is_shown():
    frame = pl.DataFrame({"g": ["a", "b"] * 50, "x": range(1, 101)})
    frame = frame.with_columns(day=pl.date(2020, 1, 1) + pl.duration(days=pl.col("x") * 2))
    data = read(frame, decision="x >= p90", outcome="day < median")
    assert str(data.decision) == "x >= 90.5 (p90)"
    assert str(data.outcome) == "day < 2020-04-11 (median)"
    assert [column.sides[0].people for column in data.columns[1:]] == [10, 50]


FILTERS = {
    "score >= 5.5": pl.col("score") >= 5.5,
    "age in 18,20": pl.col("age").is_in([18, 20]),
    "region != 007": pl.col("region") != "007",
    "score != 5.7": pl.col("score") != 5.7,
    "ill": pl.col("ill") == 1,
    "income < median": pl.col("income") < pl.col("income").median(),
}
QUESTION = {"group": "sex", "decision": "weight > 5", "covariates": ["age", "region"]}


def assert_filters(source, filters=FILTERS):
    for text, test in filters.items():
        data, kept = read(only(source, text), **QUESTION), people().filter(test)
        assert_same(data, read(kept, **QUESTION))
        assert data.tally.excluded == 600 - len(kept)
        assert (data.columns[0].role, data.columns[0].sides[0].people) == ("where", len(kept))


def assert_derives(source):
    table = open_table(source)
    table, older = derived(table, parse_condition("age >= 20", table.columns))
    table, second = derived(table, parse_condition("score not in 5.7,6", table.columns))
    data = load(table, Layout((older.name,), second))
    rows = people().drop_nulls(["age", "score"])
    sizes = rows.group_by(pl.col("age") >= 20, pl.col("score").is_in([5.7, 6.0])).len()
    assert counted(data.cases, GROUP, DECISION) == {
        ("age >= 20" if old else "age < 20", "not adverse" if named else "adverse"): size
        for old, named, size in sizes.rows()
    }
    assert data.tally.blank_group == people()["age"].null_count()


@pytest.mark.parametrize("kind", KINDS)
def test_filters_and_derived_columns_equal_those_made_by_hand(kind, tmp_path):
    source = held_as(kind, people(), tmp_path)
    assert_filters(source)
    assert_derives(source)


def test_spark_reads_values_by_the_same_rules(spark, tmp_path):  # noqa: F811
    def held(frame, name):
        frame.write_parquet(tmp_path / name)
        return spark.read.parquet(str(tmp_path / name))

    source = held(people().with_columns(pl.col("score").fill_null(np.nan)), "people")
    assert_filters(source, {it: FILTERS[it] for it in ("score != 5.7", "income < median")})
    assert_derives(source)
    frame, moments = dated()
    assert_reads_dates(held(frame, "dates"), moments)
    frame = pl.DataFrame({"g": ["a", "b"] * 2, "d": ["1", "2", "9,999", "9,999"]})
    with pytest.raises(TableError, match="'9999'"):
        read(held(frame, "sentinel"), decision="d > 1", options={"decimal": "."})


def test_each_filter_is_read_on_the_rows_left():
    frame = pl.DataFrame({"g": ["a", "b"] * 4, "x": range(8), "d": [1, 1, 0, 0, 1, 1, 0, 1]})
    data = read(only(frame, "x < 4", "x < median"))
    assert (data.tally.read, data.tally.excluded) == (2, 6)
    with pytest.raises(TableError, match="No row of the table is left that meets 'x > 5'"):
        only(frame, "x < 4", "x > 5")


def test_a_filter_asks_only_about_what_would_change_its_rows():
    frame = pl.DataFrame({"s": ["won", "lost", "Unknown", "NA", "won"], "x": [1, 2, 3, -999, -999]})
    assert only(frame, "s = won").excluded == 3
    assert only(frame, "x > 1").excluded == 3
    assert only(frame, "s != won", options={"blanks": "Unknown"}).excluded == 4
    for text in ("s != won", "x < 3", "x > median"):
        with pytest.raises(TableError, match="`blanks`"):
            only(frame, text)
    with pytest.raises(OptionError, match="Did you mean 'won'"):
        only(frame, "s = wonn")


CODES = pl.DataFrame({"g": ["a", "b"] * 3, "d": [0, 1] * 3, "action": [1, 1, 3, 3, 4, 4]})
CODES = CODES.with_columns(state=pl.Series(["01", "06", "12"] * 2), word=pl.lit("denied"))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("text", "rows", "unused"),
    [
        ("action in 1,2,3", 4, "2"),
        ("action not in 4,5", 4, "5"),
        ("action != 2", 6, "2"),
        ("state in 01,02,06", 4, "02"),
    ],
)
def test_a_filter_may_name_a_code_that_no_row_has(kind, text, rows, unused, tmp_path):
    data = read(only(held_as(kind, CODES, tmp_path), text))
    assert data.tally.read == rows
    assert f"names '{unused}', which no row has" in data.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("action in 2,5", "No row of the table is left"),
        ("action in 1,thre", "no 'action' value 'thre'"),
        ("word in denied,aproved", "no 'word' value 'aproved'"),
        ("word != 3", "no 'word' value '3'"),
        ("state in 6,12", "no 'state' value '6'"),
    ],
)
def test_a_filter_that_keeps_nobody_or_may_be_misspelt_is_refused(text, message):
    with pytest.raises((OptionError, TableError), match=message):
        only(CODES, text)


def test_a_decision_may_not_name_a_code_that_no_row_has():
    with pytest.raises(OptionError, match="no 'action' value '2'"):
        read(CODES, decision="action in 2,3")
