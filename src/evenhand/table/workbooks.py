"""Open a sheet of an Excel or OpenDocument workbook."""

import zipfile
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, iterparse

import narwhals as nw
import polars as pl

from evenhand.errors import MissingExtraError, OptionError, TableError, listed, unknown
from evenhand.table.cells import Converted, Form, as_text, copied_column, text_column, typed_column
from evenhand.table.engine import Frame
from evenhand.table.field import PADDING
from evenhand.table.header import HEAD_ROWS, find_header, header_notes
from evenhand.table.options import ReadOptions
from evenhand.table.source import Table, column_names

Place = tuple[int, int]
"""A cell's row and column on its sheet, counted from 0."""

_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def open_workbook(path: Path, options: ReadOptions) -> Table:
    rows, merges = _read_sheet(path, options.sheet)
    start = find_header(path.name, [[as_text(it) or "" for it in row] for row in rows[:HEAD_ROWS]])
    shared_numbers = _fill_merged(rows, [it for it in merges if it[0][0] > start])
    # A table need not start in column A.
    left = next(
        place for place in range(len(rows[0])) if any(it[place] is not None for it in rows[start:])
    )
    header = tuple(as_text(cell) or "" for cell in rows[start][left:])
    places = {name: place for place, name in enumerate(column_names(header), left)}
    body = [row for row in rows[start + 1 :] if not all(map(_is_empty, row))]

    def cells(name: str) -> list[Any]:
        if (row := shared_numbers.get(places[name])) is not None:
            raise TableError(
                f"The column {name!r} of {path.name} has a number in merged cells, from row "
                f"{row + 1}. It may hold for each row or for all together. Unmerge the cells, "
                "and give each row its own value."
            )
        return [row[places[name]] for row in body]

    @cache
    def column(name: str) -> pl.Series:
        values = cells(name)
        typed = typed_column(name, values)
        if typed is None or typed.dtype in (pl.Time, pl.Duration):
            return text_column(name, values, options.decimal)
        return typed

    def read(columns: Sequence[str]) -> Frame:
        return nw.from_native(pl.LazyFrame([column(name) for name in dict.fromkeys(columns)]))

    def copy(form: Form) -> pl.LazyFrame:
        return pl.LazyFrame([copied_column(path.name, it, cells(it), form) for it in places])

    notes = header_notes(start)
    return Converted(path.name, header, read, options, (path,), notes=notes, copy=copy)


def _read_sheet(
    path: Path, wanted: str | None
) -> tuple[list[list[Any]], list[tuple[Place, Place]]]:
    """The cells from A1 on, with errors as their text, and the corners of each merged range."""
    try:
        import python_calamine as calamine
    except ImportError:
        raise MissingExtraError(f"Reading {path.name}", "excel") from None
    is_ods = path.suffix.lower() == ".ods"
    with calamine.CalamineWorkbook.from_path(path) as book:
        if wanted is not None and wanted not in book.sheet_names:
            raise OptionError(unknown("sheet", str(wanted), book.sheet_names))
        sheets = (
            book.get_sheet_by_name(name, load_merged_cells=not is_ods)
            for name in (book.sheet_names if wanted is None else [wanted])
        )
        filled = [sheet for sheet in sheets if sheet.height]
    if not filled:
        raise TableError(f"{path.name} is empty.")
    if len(filled) > 1:
        names = listed([sheet.name for sheet in filled])
        raise OptionError(f"{path.name} has the sheets {names}. Choose one with `sheet`.")
    (sheet,) = filled
    rows = [
        [cell.value if isinstance(cell, calamine.CellError) else cell for cell in row]
        for row in sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    ]
    return rows, list(_ods_merges(path, sheet.name)) if is_ods else sheet.merged_cell_ranges


def _ods_merges(path: Path, sheet: str) -> Iterator[tuple[Place, Place]]:
    """Calamine does not report these. See OpenDocument 1.3, part 3, section 9.1."""

    def number(element: Element, of: str) -> int:
        return int(element.get(f"{_ODS}number-{of}", 1))

    is_wanted, down = False, 0
    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as content:
        for event, element in iterparse(content, events=("start", "end")):
            if (event, element.tag) == ("start", f"{_ODS}table"):
                is_wanted, down = element.get(f"{_ODS}name") == sheet, 0
            elif (event, element.tag) == ("end", f"{_ODS}table-row"):
                across = 0
                for cell in element if is_wanted else ():
                    if (span := number(cell, "rows-spanned")) > 1:
                        yield (down, across), (down + span - 1, across)
                    across += number(cell, "columns-repeated")
                down += number(element, "rows-repeated")
                element.clear()


def _fill_merged(rows: list[list[Any]], merges: Sequence[tuple[Place, Place]]) -> dict[int, int]:
    """Give a merged value to each row that it spans.

    Returns the first row of a merged number in each column that has one. Repeating such a number
    could count the same people twice.
    """
    shared_numbers: dict[int, int] = {}
    for (top, place), (bottom, _) in merges:
        if not (below := rows[top + 1 : bottom + 1]) or place >= len(rows[top]):
            continue
        if type(rows[top][place]) in (int, float):
            shared_numbers.setdefault(place, top)
        for row in below:
            if not all(map(_is_empty, row)):
                row[place] = rows[top][place]
    return shared_numbers


def _is_empty(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip(PADDING))
