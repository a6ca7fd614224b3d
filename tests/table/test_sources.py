import hashlib
import subprocess
import sys
from collections import Counter
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter

from evenhand.errors import EvenhandError, FileError, MissingExtraError, OptionError, TableError
from evenhand.table import DECISION, GROUP, OUTCOME, open_table
from tests.support.shared import shared
from tests.support.tables import FILES, FRAMES, assert_same, counted, held_as, people, read

QUESTION = {
    "group": "race,sex",
    "decision": "score >= 5.7",
    "outcome": "ill",
    "covariates": ["region", "age", "income"],
    "weights": "weight",
    "cluster": "clinic",
}


@pytest.mark.parametrize("kind", [*FRAMES, *FILES])
def test_every_source_and_row_order_gives_the_same_cases(kind, tmp_path):
    source = held_as(kind, people().reverse(), tmp_path)
    assert_same(read(source, **QUESTION), read(people(), **QUESTION))


def test_cases_equal_a_count_by_hand():
    frame = people()
    data = read(frame, "race", "score >= 5.7", "ill", ["age"], weights="weight")
    rows = [it for it in frame.to_dicts() if it["race"] and it["score"] is not None]
    side = {None: None, 0: "not adverse", 1: "adverse"}
    expected = Counter(
        (it["race"], side[it["score"] > 5.65], side[it["ill"]], it["age"]) for it in rows
    )
    assert counted(data.cases, GROUP, DECISION, OUTCOME, "age") == expected
    assert len(data.cases) == len(expected)
    assert data.cases.weight.sum() == sum(it["weight"] for it in rows)
    assert data.cases.weight_squares.sum() == sum(it["weight"] ** 2 for it in rows)
    assert (data.tally.read, data.tally.used) == (600, len(rows))
    assert data.tally.blank_group == frame["race"].null_count()
    assert data.tally.blank_decision == 600 - len(rows) - frame["race"].null_count()
    assert data.tally.blank_outcome == sum(it["ill"] is None for it in rows)
    assert data.tally.blank_shares == {"age": sum(it["age"] is None for it in rows) / len(rows)}


def test_compas_gives_the_published_counts():
    data = read(shared("data/compas.csv"), "race", "score_text != Low", "two_year_recid")
    cells = counted(data.cases, GROUP, OUTCOME, DECISION)
    assert cells["African-American", "not adverse", "adverse"] == 805
    assert cells["Caucasian", "not adverse", "adverse"] == 349
    assert cells["African-American", "adverse", "not adverse"] == 532


@pytest.mark.parametrize("kind", ["polars", "pandas", "arrow", "duckdb"])
@pytest.mark.parametrize("dtype", [pl.Float32, pl.Decimal(4, 2), pl.String])
@pytest.mark.parametrize(
    ("test", "adverse"),
    [(">= 5.7", 2), ("> 5.7", 1), ("<= 5.8", 3), ("< 5.70000001", 2), ("= 5.7", 1)],
)
def test_a_stored_number_is_the_number_that_was_typed(kind, dtype, test, adverse):
    scores = pl.Series([Decimal("5.6"), Decimal("5.7"), Decimal("5.8")]).cast(dtype)
    frame = FRAMES[kind](pl.DataFrame({"g": ["a", "a", "b"], "x": scores}))
    data = read(frame, decision=f"x {test}", covariates=["x"])
    assert counted(data.cases, DECISION)["adverse"] == adverse
    assert sorted(data.cases["x"]) == [5.6, 5.7, 5.8]


@pytest.mark.parametrize("kind", ["polars", "pandas", "arrow", "duckdb"])
def test_nan_is_blank_and_declared_categories_stay_labels(kind):
    frame = pl.DataFrame(
        {
            "g": [1.0, 2.0, np.nan, 1.0],
            "x": [1.0, 9.0, 9.0, np.nan],
            "d": [True, False, True, None],
            "ward": pl.Series(["1", "2", "1", "2"], dtype=pl.Enum(["2", "1", "unused"])),
        }
    )
    source = frame.with_columns(pl.col("ward").cast(pl.String)) if kind == "duckdb" else frame
    options = {"categorical": "ward"} if kind == "duckdb" else {}
    data = read(FRAMES[kind](source), decision="x > 5", covariates=["d", "ward"], options=options)
    assert counted(data.cases, GROUP, DECISION, "d", "ward") == {
        ("1", "not adverse", "true", "1"): 1,
        ("2", "adverse", "false", "2"): 1,
    }


def test_pandas_index_odd_names_and_mixed_objects():
    frame = pd.DataFrame({"g": ["a", "b", "b"], 0: [1, "1.0", " no"], "^x.*$": [1, 2, 3], "*": 1})
    frame["lists"] = [[1], [2], []]
    data = read(frame.set_index("g"), decision="0", covariates=["^x.*$", "*"])
    assert counted(data.cases, GROUP, DECISION, "^x.*$") == {
        ("a", "adverse", 1): 1,
        ("b", "adverse", 2): 1,
        ("b", "not adverse", 3): 1,
    }


@pytest.mark.parametrize(("name", "write"), [("t.dta", "write_dta"), ("t.sav", "write_sav")])
def test_value_labels_replace_codes(name, write, tmp_path):
    frame = pd.DataFrame({"g": [1, 2, 2, 3], "d": [1, 2, 1, 2]})
    labels = {"g": {1: "White", 2: "Black"}, "d": {1: "granted", 2: "denied"}}
    getattr(pyreadstat, write)(frame, str(tmp_path / name), variable_value_labels=labels)
    data = read(tmp_path / name, decision="d = denied")
    assert data.groups == ("Black", "3", "White")
    assert counted(data.cases, GROUP, DECISION)["White", "not adverse"] == 1


def test_stata_single_precision_meets_its_threshold(tmp_path):
    frame = pd.DataFrame({"g": ["a", "b"], "x": np.float32([5.6, 5.7])})
    frame.to_stata(tmp_path / "t.dta")
    assert read(tmp_path / "t.dta", decision="x >= 5.7").cases[DECISION].tolist() == [0, 1]


def test_a_published_sas_transport_file():
    table = open_table(shared("data/nhanes/cdc/BMX_H.xpt.gz"))
    assert read(table, None, "BMXBMI >= 30").tally.read == 9813


def test_workbook_with_a_title_and_several_sheets(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Notes").write(0, 0, "About")
        sheet = book.add_worksheet("Data")
        rows = [
            ["Loans"],
            [],
            ["g", "d", "x"],
            ["NA", 1, 1e-12],
            [],
            ["b", "NA", 2],
            ["b", 0, 1 / 8],
        ]
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row)
    with pytest.raises(OptionError, match=r"'Notes', 'Data'.*`sheet`"):
        open_table(path)
    data = read(path, covariates=["x"], options={"sheet": "Data"})
    assert counted(data.cases, GROUP, "x") == {("NA", 1e-12): 1, ("b", 0.125): 1}
    assert (data.tally.read, data.tally.blank_decision) == (3, 1)


@pytest.mark.parametrize("name", [name for name in FILES if name != "folder"])
@pytest.mark.parametrize("content", [b"", b"\x00\xff\x1f" * 50])
def test_a_damaged_file_gets_a_message(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(EvenhandError):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [("t.xlsx", "python_calamine", "excel"), ("t.sav", "pyreadstat", "stats")],
)
def test_a_missing_reader_names_its_extra(name, module, extra, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    (tmp_path / name).touch()
    with pytest.raises(MissingExtraError, match=f"'{extra}' extra"):
        open_table(tmp_path / name)


def test_what_is_no_table(tmp_path):
    (tmp_path / "notes.doc").touch()
    for source, error, message in [
        (tmp_path / "absent.csv", FileError, "no file"),
        (tmp_path / "notes.doc", FileError, "must end in"),
        (tmp_path, FileError, "no Parquet files"),
        ([1, 2], OptionError, "not list"),
        (pl.DataFrame({"g": ["a"], "d": [1]}).clear(), TableError, "no rows"),
        (pl.DataFrame({"g": [["a"]], "d": [1]}), TableError, "numbers or labels"),
    ]:
        with pytest.raises(error, match=message):
            read(source)


def test_a_folder_of_versioned_files_is_refused(tmp_path):
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(FileError, match="deleted rows"):
        open_table(tmp_path)


def test_fingerprints(tmp_path):
    path = held_as("table.csv", people(), tmp_path)
    assert open_table(path).fingerprint() == hashlib.sha256(path.read_bytes()).hexdigest()
    assert open_table(people()).fingerprint() is None
    folder = open_table(held_as("folder", people(), tmp_path))
    before = folder.fingerprint()
    held_as("folder", people(seed=1), tmp_path)
    assert folder.fingerprint() != before


def test_a_csv_file_needs_neither_pandas_nor_arrow(tmp_path):
    script = (
        "import sys; from evenhand.table import Layout, load, open_table;"
        "load(open_table(sys.argv[1]), Layout(('race',), covariates=('age', 'sex')));"
        "print({'pandas', 'pyarrow', 'scipy'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, held_as("table.csv", people(), tmp_path)]
    assert subprocess.check_output(command, text=True).strip() == "set()"
