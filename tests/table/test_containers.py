"""The same cells give the same result in every container, and no row is lost or doubled."""

import csv
import datetime as dt
import io
import json
import os
import zipfile

import duckdb
import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import python_calamine
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from evenhand.errors import EvenhandError, FileError, TableError
from evenhand.table import DECISION, GROUP, ReadOptions, open_table, write_with_column
from evenhand.table.options import UNDECIDED
from evenhand.table.panics import panics_unprinted
from tests.support.tables import counted, read


def rows_of(source, **options):
    return open_table(source, ReadOptions(**options)).query().to_native().collect().rows()


def saved(folder, text, name="t.csv"):
    (folder / name).write_bytes(text.encode())
    return folder / name


def copied(source, out):
    """Write the table with one more column, and return the text or frame without that column."""
    write_with_column(open_table(source), "new", nw.lit(True), out)
    if out.suffix == ".parquet":
        return pl.read_parquet(out).drop("new")
    with out.open(newline="", encoding="utf-8") as file:
        return [row[:-1] for row in csv.reader(file)] if out.suffix == ".csv" else file.read()


def workbook(folder, rows, merges=()):
    formats = {dt.date: "yyyy-mm-dd", dt.time: "hh:mm", dt.timedelta: "[h]:mm"}
    with xlsxwriter.Workbook(folder / "t.xlsx") as book:
        sheet = book.add_worksheet()
        for merge in merges:
            sheet.merge_range(merge, "")
        for down, row in enumerate(rows):
            for across, cell in enumerate(row):
                if cell == "#DIV/0!":
                    sheet.write_formula(down, across, "=1/0", None, cell)
                elif type(cell) in formats:
                    style = book.add_format({"num_format": formats[type(cell)]})
                    sheet.write_datetime(down, across, cell, style)
                elif cell is not None:
                    sheet.write(down, across, cell)
    return folder / "t.xlsx"


@pytest.mark.parametrize(
    "notes",
    [
        ["5'10\"", "6'1\"", "5'4\""],
        ["5'10\"", "x", "y"],
        ['"Bud" Smith', "x", 'the "best"'],
    ],
)
@pytest.mark.parametrize("separator", ",\t")
def test_a_quote_inside_a_cell_is_text(notes, separator, tmp_path):
    rows = [("a", str(place), note) for place, note in enumerate(notes)]
    text = "".join(separator.join(row) + "\n" for row in [("g", "d", "note"), *rows])
    assert rows_of(saved(tmp_path, text)) == rows


@pytest.mark.parametrize(
    "body",
    [
        'a,1,",x\nb,0,new,x\nb,1,",x\n',
        'a,1,x,"\nb,0,x,"\n',
        'a,1,x,"Big Joe\nb,0,x,y\nb,1,x,5\'10"\n',
        'a,",",1\n',
        'a,1,x,"never closed\nb,0,x,y\n',
        'a,1,x,"open\nb,0,"quoted",y\n',
        '"a",1,x,"say "no" twice"\n',
    ],
)
@pytest.mark.parametrize("before", [1, 300])
def test_a_quote_that_would_swallow_cells_is_named(body, before, tmp_path):
    path = saved(tmp_path, "g,d,x,y\n" + "a,0,x,y\n" * before + body)
    with pytest.raises(TableError, match=f"Line {before + 2} of t.csv has a stray quote"):
        rows_of(path)


@given(st.lists(st.text(alphabet='ab ,"\n', max_size=8), min_size=1, max_size=5))
def test_quoted_text_comes_back_whole_or_is_refused(tmp_path_factory, notes):
    rows = [("a", "1", "plain")] * 6 + [("b", "0", f"<{note}>") for note in notes]
    csv.writer(text := io.StringIO()).writerows([("g", "d", "note"), *rows])
    path = saved(tmp_path_factory.getbasetemp(), text.getvalue())
    try:
        assert rows_of(path) == rows
    except TableError:
        assert any("\n" in note and note.count(",") >= 2 for note in notes)


def test_a_space_before_a_quoted_cell(tmp_path):
    assert rows_of(saved(tmp_path, 'g, "d"\na, "1, 2"\n')) == [("a", "1, 2")]


@pytest.mark.parametrize("text", ["g\td\n1\ta\t1\n2\tb\t0\n", '"g" "d"\n"1" "a" 1\n"2" "b" 0\n'])
def test_row_names_as_r_writes_them(text, tmp_path):
    data = read(saved(tmp_path, text, "t.txt"))
    assert counted(data.cases, GROUP, DECISION) == {("a", "adverse"): 1, ("b", "not adverse"): 1}
    assert "row names" in data.notes[0]


@pytest.mark.parametrize(
    ("text", "mark"),
    [
        ("g;n\na;9,000\nb;500\n", UNDECIDED),
        ("g\tn\na\t47.102\nb\t5\n", UNDECIDED),
        ("g\tn\n" + "a\t47.102\n" * 300 + "b\t0.125\n", "."),
        ("g;n\r\n" + "a;9,000\r\n" * 300 + "b;1234,567\r\n", ","),
        ("g,n\na,47.102\n", "."),
    ],
    ids=range(5),
)
def test_only_the_file_settles_its_decimal_mark(text, mark, tmp_path):
    assert open_table(saved(tmp_path, text)).options.decimal == mark


def test_a_zip_file_holds_one_table(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "t.csv.zip", "w") as archive:
        archive.writestr("t.csv", "\ufeffg,d\na,1\n")
        archive.writestr("__MACOSX/._t.csv", "")
    assert rows_of(path) == [("a", "1")]
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("more.csv", "g,d\nb,0\n")
    with pytest.raises(FileError, match=r"holds 't\.csv', 'more\.csv'"):
        open_table(path)
    with pytest.raises(FileError, match="Cannot unpack"):
        open_table(saved(tmp_path, "not a zip", "bad.zip"))


@pytest.mark.parametrize("word", ["None", "#DIV/0!"])
def test_a_word_among_a_workbook_s_numbers_is_asked_about(word, tmp_path):
    path = workbook(tmp_path, [["g", "months"], ["a", word], ["a", 3], ["b", 9]])
    with pytest.raises(EvenhandError, match=word):
        read(path, decision="months >= 6")
    assert read(path, decision="months >= 6", options={"blanks": word}).tally.used == 2


def test_a_workbook_s_cells_are_copied_as_they_stand(tmp_path):
    day, noon, wait = dt.date(2021, 3, 1), dt.time(12, 30), dt.timedelta(hours=27)
    rows = [
        ["g", "d", "whole", "day", "time", "mixed", "wait", "other"],
        ["a", 1, 101, day, noon, 1.2345678912e-05, wait, "#DIV/0!"],
        ["NA", 0, 12345678901234, day, noon, "007", "open", True],
    ]
    path = workbook(tmp_path, rows)
    assert read(path).tally.used == 2
    assert copied(path, tmp_path / "out.csv")[1:] == [
        ["a", "1", "101", "2021-03-01", "12:30:00", "1.2345678912e-05", "27:00:00", "#DIV/0!"],
        ["NA", "0", "12345678901234", "2021-03-01", "12:30:00", "007", "open", "TRUE"],
    ]
    with pytest.raises(TableError, match=r"'mixed' .* several kinds"):
        copied(path, tmp_path / "out.parquet")
    kept = copied(workbook(tmp_path, [row[:5] for row in rows]), tmp_path / "out.parquet")
    assert kept.rows() == [tuple(row[:5]) for row in rows[1:]]
    assert kept["whole"].dtype == pl.Int64


def test_a_merged_label_holds_for_its_rows_and_a_merged_count_is_refused(tmp_path):
    rows = [["g", "d", "n"], ["a", 1, 50], [None, 0, None], ["b", 0, 7]]
    path = workbook(tmp_path, rows, merges=["A2:A3", "C2:C3"])
    assert counted(read(path).cases, GROUP) == {"a": 2, "b": 1}
    with pytest.raises(TableError, match=r"'n' .* merged cells, from row 2"):
        read(path, counts="n")


def test_merged_cells_in_opendocument(tmp_path):
    def cell(text, rows=1):
        return (
            f'<table:table-cell office:value-type="string" table:number-rows-spanned="{rows}">'
            f"<text:p>{text}</text:p></table:table-cell>"
        )

    margin = '<table:table-cell table:number-columns-repeated="2"/>'
    rows = [
        cell("g") + cell("d"),
        cell("a", 2) + cell("1"),
        "<table:covered-table-cell/>" + cell("0"),
    ]
    spaces = " ".join(
        f'xmlns:{it}="urn:oasis:names:tc:opendocument:xmlns:{it}:1.0"'
        for it in ("office", "table", "text")
    )
    with zipfile.ZipFile(path := tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><table:table table:name="s">'
            f'<table:table-row table:number-rows-repeated="3">{margin}</table:table-row>'
            + "".join(f"<table:table-row>{margin}{row}</table:table-row>" for row in rows)
            + "</table:table></office:document-content>",
        )
    assert rows_of(path) == [("a", "1"), ("a", "0")]


def test_a_reader_s_panic_is_one_quiet_message(tmp_path, monkeypatch, capfd):
    class Panicking:
        @staticmethod
        def from_path(path):
            pl.Series([99_999_999]).cast(pl.Date).cast(pl.String)

    monkeypatch.setattr(python_calamine, "CalamineWorkbook", Panicking)
    with pytest.raises(TableError, match="its reader cannot take"):
        open_table(saved(tmp_path, "", "t.xlsx"))
    assert capfd.readouterr().err == ""


def test_only_a_panic_is_kept_from_standard_error(tmp_path, capfd):
    far = pl.DataFrame({"day": pl.Series([99_999_999]).cast(pl.Date)})
    with pytest.raises(EvenhandError):
        copied(far, tmp_path / "out.csv")
    with panics_unprinted():
        os.write(2, b"a warning")
    assert capfd.readouterr().err == "a warning"


def test_a_date_beyond_the_calendar_stays_a_number(tmp_path, capfd):
    frame = pd.DataFrame({"far": [20_000, 99_999_999], "near": [1, 2]})
    formats = dict.fromkeys(frame, "%td")
    pyreadstat.write_dta(frame, str(tmp_path / "t.dta"), variable_format=formats)
    assert rows_of(tmp_path / "t.dta") == [
        (20_000, dt.date(1960, 1, 2)),
        (99_999_999, dt.date(1960, 1, 3)),
    ]
    assert capfd.readouterr().err == ""


def test_declared_missing_values_are_blank_but_keep_their_codes_in_a_copy(tmp_path):
    labels = {"ill": {0: "no", 9: "Refused"}}
    frame = pd.DataFrame({"g": ["a", "b"], "ill": [0, 9]})
    pyreadstat.write_sav(
        frame, str(tmp_path / "t.sav"), variable_value_labels=labels, missing_ranges={"ill": [9]}
    )
    assert open_table(tmp_path / "t.sav").value_labels == {"ill": {"0": "no", "9": "Refused"}}
    assert rows_of(tmp_path / "t.sav") == [("a", 0), ("b", None)]
    assert copied(tmp_path / "t.sav", tmp_path / "out.csv")[1:] == [["a", "0"], ["b", "9"]]
    frame["ill"] = pd.Series([0.5, "a"], dtype=object)
    pyreadstat.write_dta(frame, str(tmp_path / "t.dta"), missing_user_values={"ill": ["a"]})
    assert rows_of(tmp_path / "t.dta") == [("a", 0.5), ("b", None)]
    assert copied(tmp_path / "t.dta", tmp_path / "out.csv")[1:] == [["a", "0.5"], ["b", ".a"]]


def test_single_precision_is_copied_as_it_was_typed(tmp_path):
    pd.DataFrame({"x": np.float32([5.7])}).to_stata(tmp_path / "t.dta", write_index=False)
    assert copied(tmp_path / "t.dta", tmp_path / "out.csv") == [["x"], ["5.7"]]


def test_the_encoding_of_sas_and_portable_files(tmp_path):
    frame, path = pd.DataFrame({"G": ["a"]}), tmp_path / "t.xpt"
    pyreadstat.write_xport(frame, str(path), column_labels=["Level (?g/L)"])
    path.write_bytes(path.read_bytes().replace(b"(?g", b"(\xb5g"))
    with pytest.raises(FileError, match="`encoding`"):
        open_table(path)
    pyreadstat.write_por(frame, str(tmp_path / "t.por"))
    for name in ("t.xpt", "t.por"):
        assert rows_of(tmp_path / name, encoding="cp1252") == [("a",)]


def test_json_lines_are_copied_as_written(tmp_path):
    lines = [
        '{"id":9007199254740993,"m":1,"x":1.10,"o":{"a":1}}',
        '{ "id": 1.5, "m": "x\\"y", "o": {"b": [2]} }',
    ]
    path = saved(tmp_path, "\r\n\r\n".join(lines), "t.jsonl")
    assert copied(path, tmp_path / "out.jsonl").splitlines() == [
        line[:-1] + ',"new":true}' for line in lines
    ]
    assert copied(path, tmp_path / "out.csv")[1:] == [
        ["9007199254740993", "1", "1.10", '{"a": 1}'],
        ["1.5", 'x"y', "", '{"b": [2]}'],
    ]
    with pytest.raises(TableError, match=r"'id' .* several kinds"):
        copied(path, tmp_path / "out.parquet")


@pytest.mark.parametrize(
    "values", [[1, "x"], [True, 2], [[1], ["x"]], [{"a": 1}, {"a": "x"}], [1, [1]]]
)
def test_json_values_of_several_kinds_matter_only_to_a_typed_copy(values, tmp_path):
    text = "".join(
        json.dumps({"g": g, "d": 1, "m": m}) + "\n" for g, m in zip("ab", values, strict=True)
    )
    path = saved(tmp_path, text, "t.jsonl")
    assert read(path, decision="d > 0").tally.used == 2
    with pytest.raises(TableError, match=r"'m' .* several kinds"):
        copied(path, tmp_path / "out.parquet")


def test_a_pandas_frame_is_copied_with_its_types(tmp_path):
    day = dt.datetime(2021, 3, 1, 9, 30)
    frame = pd.DataFrame(
        {" at ": [day, None], "x": [1.5, None], "id": pd.Series([1, 2], dtype=object)}
    )
    kept = copied(frame, tmp_path / "out.parquet")
    assert kept.to_dicts() == [{" at ": day, "x": 1.5, "id": 1}, {" at ": None, "x": None, "id": 2}]


@pytest.mark.parametrize(
    ("values", "name"), [([np.inf], "out.jsonl"), ([b"\xff"], "out.jsonl"), ([b"\xff"], "out.csv")]
)
def test_what_a_format_cannot_keep_is_refused(values, name, tmp_path):
    with pytest.raises(FileError, match=r"cannot keep .* of 'x'"):
        copied(pl.DataFrame({"x": values}), tmp_path / name)


def part(folder, name, **columns):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    pl.DataFrame(columns).write_parquet(folder / name)


def test_only_folders_below_the_one_named_are_columns(tmp_path):
    folder = tmp_path / "x=9" / "data"
    part(folder, "zip=02134/year=2020/p.parquet", x=[1])
    part(folder, "zip=a%2Fb/year=__HIVE_DEFAULT_PARTITION__/p.parquet", x=[2])
    expected = [{"x": 1, "zip": "02134", "year": 2020}, {"x": 2, "zip": "a/b", "year": None}]
    assert copied(folder, tmp_path / "out.parquet").to_dicts() == expected
    assert rows_of(folder / "zip=02134/year=2020/p.parquet") == [(1,)]


def test_every_file_of_a_folder_is_read_once_or_named(tmp_path):
    folder = tmp_path / "data"
    for place, name in enumerate(["a.parquet", "b.parquet.gzip", "c.parq", "../linked/000"]):
        part(folder, name, x=[place])
    (folder / "_SUCCESS").touch()
    (folder / "README.md").touch()
    (folder / "latest.parquet").symlink_to(folder / "a.parquet")
    (folder / "more").symlink_to(tmp_path / "linked")
    assert rows_of(folder) == [(0,), (1,), (2,), (3,)]
    assert "'README.md'" in open_table(folder).notes[0]
    before = open_table(folder).fingerprint()
    part(folder, "c.parq", x=[7])
    assert open_table(folder).fingerprint() != before
    saved(folder, "x\n4\n", "late.csv")
    with pytest.raises(FileError, match=r"rows of 'late\.csv'"):
        open_table(folder)


def test_parts_may_differ_in_their_types_and_unused_columns(tmp_path):
    folder = tmp_path / "data"
    part(folder, "a.parquet", g=["a"], n=np.int32([1]), x=np.float32([5.7]), odd=[[1]])
    part(folder, "b.parquet", x=[5.6], n=[2**40], g=["b"], odd=["x"], extra=[1])
    data = read(folder, decision="x >= 5.7", covariates=["n"])
    assert counted(data.cases, DECISION, "n") == {("adverse", 1): 1, ("not adverse", 2**40): 1}
    with pytest.raises(TableError, match="several kinds"):
        copied(folder, tmp_path / "out.parquet")


def test_duckdb_finds_the_nan_that_parquet_s_statistics_hide(tmp_path):
    frame = pd.DataFrame({"g": ["a", "a", "b"], 'x"': [1.0, 9.0, 9.0]})
    table = pl.from_pandas(frame).with_columns(x=pl.Series([1.0, np.nan, 9.0]))
    table.write_parquet(path := tmp_path / "t.parquet", use_pyarrow=True)
    data = read(duckdb.read_parquet(str(path)), decision="x >= 6")
    assert counted(data.cases, DECISION) == {"adverse": 1, "not adverse": 1}
