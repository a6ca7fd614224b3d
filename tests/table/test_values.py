"""Every value lands on a side knowingly, and the result says where."""

from dataclasses import replace
from itertools import product

import duckdb
import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest

from evenhand.errors import OptionError, TableError
from evenhand.schema.columns import ColumnReading, Side, ValueCount
from evenhand.table import DECISION, GROUP, OUTCOME, ReadOptions, open_table
from evenhand.table.options import UNDECIDED
from tests.support.tables import FRAMES, counted, read

ENGINES = ["polars", "pandas", "duckdb"]


def table(**columns):
    rows = len(next(iter(columns.values())))
    return pl.DataFrame({"g": (["a", "b"] * rows)[:rows], "d": [1] * rows} | columns)


def labelled(frame, labels, **options):
    return replace(open_table(frame, ReadOptions(**options)), value_labels=labels)


@pytest.mark.parametrize(
    ("values", "condition", "doubtful"),
    [
        (["yes", "no"], "d = yes", "maybe"),
        (["yes", "no"], "d != no", "maybe"),
        (["yes", "no"], "d", "-999"),
        (["Y", "N"], "d = Y", "U"),
        (["0", "1"], "d = 1", "2"),
        (["0", "1"], "d != 0", "9"),
        (["1", "2"], "d = 1", "9"),
        (["0", "1", "2", "3"], "d != 0", "999"),
        *(
            (["approved", "denied", "withdrawn"], "d = denied", word)
            for word in ["Unknown", "None", "pending", "#VALUE!", "-999", "?", "Don't know", "TBD"]
        ),
    ],
)
def test_a_value_that_may_be_no_answer_is_asked_about(values, condition, doubtful):
    frame = table(d=[*values, doubtful] * 2)
    for roles in ({"decision": condition}, {"decision": "g = a", "outcome": condition}):
        with pytest.raises(TableError) as caught:
            read(frame, **roles)
        assert f'`blanks` "d={doubtful}"' in str(caught.value)
        assert f"d = {doubtful}" not in str(caught.value).replace(condition, "")
    assert read(frame, decision=condition, options={"blanks": {"d": doubtful}}).tally.used == (
        2 * len(values)
    )
    if condition != "d":
        real = read(frame, decision=condition, options={"blanks": {"d": []}})
        assert real.tally.used == len(frame)


@pytest.mark.parametrize(
    ("values", "condition", "adverse"),
    [
        (["approved", "denied", "withdrawn", "refused"], "d = denied", 1),
        (["None", "Fine", "Prison"], "d != None", 2),
        (["yes", "no", "maybe"], "d in yes,maybe", 2),
        (["A", "B", "F", "T", "C"], "d in F,C,A,B", 4),
        ([0, 1, 2], "d != 0", 2),
        (range(1, 9), "d = 3", 1),
        ([0, 1, 2, 3], "d = 1", 1),
        (range(1, 10), "d >= 5", 5),
        (range(100), "d >= 50", 50),
        (range(-3, 4), "d > 0", 3),
        ([4, 6, 8], "d >= 6", 2),
        ([-1, 1], "d > 0", 1),
        ([-2, -1, 1, 2], "d > 0", 2),
        ([-1.0, -0.9, 0.2, 1.0], "d > 0", 2),
        ([0, 1500, 2000, 250_000], "d > 0", 3),
    ],
)
def test_ordinary_values_need_no_word(values, condition, adverse):
    data = read(table(d=list(values) * 2), decision=condition)
    assert counted(data.cases, DECISION)["adverse"] == 2 * adverse


def test_a_label_that_nobody_holds_is_not_asked_about():
    frame = table(d=["yes", "no", "Unknown"], n=[5, 6, 0])
    assert read(frame, decision="d = yes", counts="n").tally.people == 11


def test_a_full_stop_does_not_change_sides():
    frame = table(d=["Denied", "Denied.", "Granted"])
    with pytest.raises(TableError, match=r"'Denied\.'.*`ignore_case`"):
        read(frame, decision="d = Denied")
    data = read(frame, decision="d = Denied", options={"ignore_case": True})
    assert counted(data.cases, DECISION)["adverse"] == 2


@pytest.mark.parametrize("kind", ENGINES)
@pytest.mark.parametrize("dtype", [pl.Float64, pl.Float32, pl.String])
@pytest.mark.parametrize(
    ("scores", "sentinel"),
    [
        (range(1, 11), 99),
        (range(1, 11), -1),
        (range(1, 6), 9),
        (range(300, 851, 50), 999),
        ([0, 0.25, 0.5, 1], -1),
        ([-2.5, 0, 7.25], -999),
        ([2.5, 5.7, 14], 99.9),
    ],
)
def test_a_repeated_sentinel_is_no_score(kind, dtype, scores, sentinel):
    values = pl.Series([*scores, sentinel, sentinel], dtype=pl.Float64).cast(dtype)
    source = FRAMES[kind](table(d=values))
    with pytest.raises(TableError, match=f'`blanks` "d={sentinel}"'):
        read(source, decision="d >= 0.5")
    data = read(source, decision="d >= 0.5", options={"blanks": [f"d={sentinel}"]})
    assert data.columns[1].blanks == (ValueCount(str(sentinel), 2),)
    assert read(source, decision="d >= 0.5", options={"blanks": "d="}).tally.blank_decision == 0


def test_blanks_for_each_column():
    options = ReadOptions(blanks={"x": [-9, "?"], "y": []})
    assert options.blanks == ("x=-9", "x=?", "y=")
    frame = table(x=[-9, 1, 7], y=[-9, 1, 7], z=[-9, 1, 7], w=["a=b", "c", "c"])
    options = {"blanks": ["x=-9", "y=", 7, "a=b"]}
    shares = read(frame, covariates="xyzw", options=options).tally.blank_shares
    assert shares == {"x": 2 / 3, "y": 0, "z": 1 / 3, "w": 1 / 3}
    with pytest.raises(OptionError, match="no column 'xx'"):
        read(frame, covariates="x", options={"blanks": {"xx": -9}})


def test_the_answer_that_a_question_offers_keeps_what_is_blank_already():
    frame = table(d=["yes", "no", "NA", "lost", "maybe"])
    with pytest.raises(TableError, match='"d=lost" and "d=NA" and "d=",'):
        read(frame, decision="d = yes", options={"blanks": "lost"})
    data = read(frame, decision="d = yes", options={"blanks": ["d=lost", "d=NA", "d="]})
    assert counted(data.cases, DECISION) == {"adverse": 1, "not adverse": 2}


LABELS = {
    "g": {"1": "White", "2": "Black", "3": "Asian"},
    "d": {"1": "no", "2": "yes"},
    "y": {"1": "fraud", "2": "honest", "9": "Refused"},
    "age": {"79": "79 or older", "-8": "Don't know"},
}
CODED = pl.DataFrame(
    {"g": [1.0, 2, 2, 3], "d": [1, 2, 2, 2], "y": [1, 2, 9, 2], "age": [30, 79, -8, 41]}
)


@pytest.mark.parametrize("blanks", [[9, -8], ["Refused", "Don't know"]])
def test_a_code_counts_as_well_as_its_label(blanks):
    source = labelled(CODED, LABELS, blanks=blanks)
    data = read(source, "g", "d = 1", "y = fraud", ["age", "d"], groups=("1", "Black"))
    assert str(data.decision) == "d = no"
    assert counted(data.cases, GROUP, DECISION, OUTCOME, "age", "d") == {
        ("White", "adverse", "adverse", 30, "no"): 1,
        ("Black", "not adverse", "not adverse", 79, "yes"): 1,
        ("Black", "not adverse", None, None, "yes"): 1,
        ("Asian", "not adverse", "not adverse", 41, "yes"): 1,
    }
    assert data.group_named(1.0) == data.group_named("white") == "White"
    assert counted(read(source, decision="age >= 79").cases, DECISION)["adverse"] == 1


@pytest.mark.parametrize(
    "question", [{"outcome": "y = fraud"}, {"covariates": ["age"]}, {"decision": "age >= 40"}]
)
def test_a_code_labelled_as_no_answer_is_asked_about(question):
    with pytest.raises(TableError, match=r"(Refused|Don't know).*`blanks`"):
        read(labelled(CODED, LABELS), **question)


@pytest.mark.parametrize("kind", ENGINES)
def test_the_record_of_each_column(kind):
    frame = pl.DataFrame(
        {
            "g": ["a", "a", "b", "b", "b", None],
            "score": ["1.5", "4", "7", "9.25", "NA", "3"],
            "y": ["fraud", "honest", "error-free", "lost", "fraud", "fraud"],
            "x": [1.0, np.nan, -9, 2, 2, 2],
            "n": [1, 2, 4, 8, 16, 32],
        }
    )
    options = {"blanks": {"y": "lost", "x": -9}}
    data = read(FRAMES[kind](frame), "g", "score >= 5", "y = fraud", "x", options, counts="n")
    innocent = (ValueCount("error-free", 4), ValueCount("honest", 2))
    assert data.columns == (
        ColumnReading("g", "group", "labels", (ValueCount("", 32),), 2),
        ColumnReading(
            "score",
            "decision",
            "number",
            (ValueCount("NA", 16),),
            condition="score >= 5",
            sides=(Side("adverse", 12, low=7, high=9.25), Side("not adverse", 3, low=1.5, high=4)),
        ),
        ColumnReading(
            "y",
            "outcome",
            "labels",
            (ValueCount("lost", 8),),
            condition="y = fraud",
            sides=(Side("adverse", 1, (ValueCount("fraud", 1),)), Side("not adverse", 6, innocent)),
        ),
        ColumnReading("x", "covariate", "number", (ValueCount("-9", 4), ValueCount("", 2))),
        ColumnReading("n", "counts", "number"),
    )


@pytest.mark.parametrize("dtype", [pl.Float64, pl.Float32])
def test_nan_is_blank_where_duckdb_trusts_a_files_statistics(dtype, tmp_path):
    frame = table(d=pl.Series([3.0, 9.0, np.nan, 8.0] * 500, dtype=dtype))
    pq.write_table(frame.to_arrow(), tmp_path / "t.parquet")
    data = read(duckdb.read_parquet(str(tmp_path / "t.parquet")), decision="d >= 6")
    assert counted(data.cases, DECISION) == {"adverse": 1000, "not adverse": 500}
    assert data.columns[1].blanks == (ValueCount("", 500),)


@pytest.mark.parametrize("kind", ENGINES)
@pytest.mark.parametrize(
    ("mark", "written"),
    [(".", ["9,000", "1,234,567.5", "0.125"]), (",", ["9.000", "1.234.567,5", "0,125"])],
)
def test_thousands_are_read_once_the_decimal_mark_is_known(kind, mark, written):
    source, options = FRAMES[kind](table(x=written)), {"decimal": mark}
    data = read(source, decision="x = 9000", covariates="x", counts="x", options=options)
    assert counted(data.cases, "x", DECISION) == {
        (9000, "adverse"): 9000,
        (1234567.5, "not adverse"): 1234567.5,
        (0.125, "not adverse"): 0.125,
    }
    undecided = open_table(source, ReadOptions(decimal=UNDECIDED))
    assert read(undecided).tally.used == 3
    with pytest.raises(TableError, match=f"'x' holds '{written[0]}'.*`decimal`"):
        undecided.number("x")


def test_misplaced_separators_make_no_number():
    with pytest.raises(TableError, match="'90,00'"):
        read(table(x=["90,00", "1"]), covariates="x", options={"decimal": "."})


def crossed(seed=0):
    """Simulated counts for each group, district, outcome and decision."""
    cells = list(product("ab", "NSE", ["ill", "well"], ["held", "freed"]))
    frame = pl.DataFrame(cells, schema=["g", "x", "y", "d"], orient="row")
    return frame.with_columns(n=np.random.default_rng(seed).integers(20, 900, len(frame)))


def with_sums(frame, columns, label):
    rest = [name for name in "gxyd" if name not in columns]
    sums = frame.group_by(rest).agg(pl.col("n").sum()) if rest else frame.select(pl.col("n").sum())
    sums = sums.with_columns(**dict.fromkeys(columns, pl.lit(label, pl.String)))
    return pl.concat([frame, sums], how="diagonal")


QUESTION = {"decision": "d = held", "outcome": "y = ill", "covariates": "x"}


@pytest.mark.parametrize("amount", ["counts", "weights"])
@pytest.mark.parametrize(
    ("columns", "label"),
    [*product(["g", "x", "y", "d", "xy", "xyd", "gxyd"], ["Alle"]), ("x", None), ("xy", None)],
)
def test_rows_of_sums_are_known_by_being_sums(columns, label, amount):
    with pytest.raises(TableError, match="sum of other rows"):
        read(with_sums(crossed(), columns, label), **QUESTION, **{amount: "n"})


def test_a_sum_over_withheld_cells_is_known_by_its_name():
    frame = with_sums(crossed(), "x", "Total").filter(pl.col("x") != "E")
    with pytest.raises(TableError, match="'x' is 'Total'"):
        read(frame, **QUESTION, counts="n")


def test_what_is_no_sum_is_read():
    for seed in range(20):
        frame = crossed(seed).with_columns(pl.col("x").replace("E", "Total"), pl.col("n") % 4 + 1)
        assert read(frame, **QUESTION, counts="n").tally.people == frame["n"].sum()
    doubled = with_sums(crossed(), "x", "All")
    vouched = read(doubled, **QUESTION, counts="n", options={"blanks": "x="})
    assert vouched.tally.people == doubled["n"].sum()
    half_verified = with_sums(crossed(), "y", None)
    assert read(half_verified, **QUESTION, counts="n").tally.blank_outcome == 12
    footer = with_sums(crossed(), "gxyd", None).with_columns(pl.col("g").fill_null("Total"))
    assert read(footer, **QUESTION, counts="n").tally.people == crossed()["n"].sum()


def test_a_last_row_that_sums_the_scores_is_nobody():
    frame = table(g=[*"ababab", "Summe"], d=[1, 2, 3, 4, 5, 6, 21])
    with pytest.raises(TableError, match="'g' is 'Summe'"):
        read(frame, decision="d >= 4")
