"""Open CSV and TSV files as spreadsheets and statistics packages save them.

Every cell is read as text. What a column holds is decided later, from all of its values.
"""

import csv
import gzip
import io
import re
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import islice
from pathlib import Path
from typing import IO

import narwhals as nw
import polars as pl

from evenhand.errors import FileError, OptionError, listed
from evenhand.table.engine import Frame
from evenhand.table.header import HEAD_ROWS, find_header, header_notes, without_empty_rows
from evenhand.table.options import UNDECIDED, ReadOptions
from evenhand.table.quoting import Dialect
from evenhand.table.source import Table, column_names, is_packed, suffix_of

SUFFIXES = (".csv", ".tsv", ".tab", ".txt")
SEPARATORS = "\t;,|"
HEAD_CHARACTERS = 1_000_000
IN_MEMORY_BYTES = 64_000_000

# A number whose mark cannot be a thousands separator, as that of 1.234 or 1,234 can.
_FRACTION = r"-?(?:(?:0[0-9]*|[0-9]{4,})MARK[0-9]+|[0-9]+MARK(?:[0-9]{1,2}|[0-9]{4,}))"
_WITH_COMMA = re.compile(r"-?[0-9]+,[0-9]{3}")
_ROW_NAMES = "The header is one name short, so the first column was read as row names, as R writes."


def open_delimited(path: Path, options: ReadOptions) -> Table:
    with _text(path, options) as file:
        head = file.read(HEAD_CHARACTERS).removeprefix("\ufeff")
    lines = list(islice(io.StringIO(head, newline=""), HEAD_ROWS))
    separator = _separator(lines)
    rows = _rows(lines, separator)
    start = find_header(path.name, list(rows.values()))
    header, *body = list(rows.values())[start:]
    ends = [0, *rows]
    notes = header_notes(ends[start])
    # The last row of a head that was cut short may be incomplete.
    if _has_row_names(header, body[:-1] if len(head) >= HEAD_CHARACTERS - 1 else body):
        header, notes = ["", *header], (*notes, _ROW_NAMES)
    # Some programs end each row but the header with a separator.
    spare = max((len(row) for row in body if not "".join(row[len(header) :]).strip()), default=0)
    names = column_names(header + [""] * (spare - len(header)))
    padded = bool(re.search(f'{re.escape(separator)} +"', "".join(lines[ends[start] :][:2])))
    dialect = Dialect(separator, len(names), padded)
    below = _Body(path, options, dialect, ends[start + 1], lines[ends[start + 1] - 1][-1])

    @cache
    def query() -> Frame:
        frame = below.scan(names)
        is_compressed = is_packed(path) or _is_zip(path)
        if path.stat().st_size <= IN_MEMORY_BYTES / (10 if is_compressed else 1):
            frame = frame.collect().lazy()
        return nw.from_native(without_empty_rows(frame))

    return Table(
        path.name,
        tuple(header),
        lambda _: query(),
        replace(options, decimal=options.decimal or below.decimal_mark(body)),
        (path,),
        separator=separator,
        notes=notes,
    )


@dataclass(frozen=True)
class _Body:
    """The lines of a file below its header."""

    path: Path
    options: ReadOptions
    dialect: Dialect
    skipped: int
    line_end: str

    def scan(self, names: Sequence[str]) -> pl.LazyFrame:
        scan = partial(
            pl.scan_csv,
            has_header=False,
            separator=self.dialect.separator,
            schema=dict.fromkeys(names, pl.String),
            missing_columns="insert",
            raise_if_empty=False,
            glob=False,
        )
        if self.line_end != "\r" and self.dialect.is_regular(self._lines()):
            return scan(self._utf8, skip_lines=self.skipped)
        # The tidy copy has no name, and so lasts only as long as Polars holds it.
        with (
            _text(self.path, self.options) as file,
            tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as copy,
        ):
            lines = islice(file, self.skipped, None)
            rows = self.dialect.rows(lines, self.path.name, self.skipped + 1)
            csv.writer(copy, delimiter=self.dialect.separator).writerows(rows)
            copy.seek(0)
            return scan(copy)

    def decimal_mark(self, head: Sequence[Sequence[str]]) -> str:
        """The mark of the fractions in the first rows or, failing any, in the whole file."""
        separator = self.dialect.separator
        fractions = {mark: _FRACTION.replace("MARK", f"[{mark}]") for mark in ".,"}
        cells = {cell.strip() for row in head for cell in row}
        marks = [it for it in ".," if any(re.fullmatch(fractions[it], cell) for cell in cells)]
        if not marks and separator != ",":
            edge = pl.escape_regex(separator)
            found = self._lines().select(
                pl.first()
                .str.contains(f'(?:^|{edge})[ "]*{it}[ "]*(?:$|{edge}|\r)')
                .any()
                .alias(mark)
                for mark, it in fractions.items()
            )
            marks = [it.name for it in found.collect(engine="streaming") if it.item()]
        if len(marks) == 1:
            return marks[0]
        # Between commas a point is a decimal mark, unless a quoted 9,000 puts that in doubt.
        if separator == "," and ("." in marks or not any(map(_WITH_COMMA.fullmatch, cells))):
            return "."
        return UNDECIDED

    def _lines(self) -> pl.LazyFrame:
        lines = pl.scan_lines(self._utf8, glob=False)
        return lines if self.line_end == "\r" else lines.slice(self.skipped)

    @cached_property
    def _utf8(self) -> Path | bytes:
        if not self.options.encoding and not _is_zip(self.path):
            return self.path
        with _text(self.path, self.options) as file:
            return file.read().encode()


@contextmanager
def _text(path: Path, options: ReadOptions) -> Iterator[IO[str]]:
    try:
        with ExitStack() as stack:
            file = stack.enter_context(_unpacked(path, stack))
            yield io.TextIOWrapper(file, options.encoding or "utf-8", newline="")
    except LookupError:
        raise OptionError(f"There is no encoding {options.encoding!r}. Try cp1252.") from None
    except UnicodeError:
        raise FileError(
            f"{path.name} is not {options.encoding or 'UTF-8'} text. Save it as UTF-8, or name "
            "its `encoding`: Excel on Windows writes cp1252, or utf-16 for Unicode text."
        ) from None
    # The zipfile module raises a RuntimeError for a password or a method that it lacks.
    except (EOFError, zlib.error, zipfile.BadZipFile, RuntimeError) as error:
        raise FileError(f"Cannot unpack {path.name}: {error}.") from None


def _is_zip(path: Path) -> bool:
    return suffix_of(path) == ".zip"


def _unpacked(path: Path, stack: ExitStack) -> IO[bytes]:
    if not _is_zip(path):
        return gzip.open(path) if is_packed(path) else path.open("rb")  # type: ignore[return-value]
    archive = stack.enter_context(zipfile.ZipFile(path))
    # macOS adds hidden files of its own to an archive.
    files = [it.filename for it in archive.infolist() if not it.is_dir()]
    files = [name for name in files if not Path(name).name.startswith(".")]
    if len(files) != 1 or Path(files[0]).suffix.lower() not in (*SUFFIXES, ""):
        raise FileError(
            f"A zip file must hold one CSV or TSV file, and {path.name} holds "
            f"{listed(files) or 'nothing'}. Unpack it, and give the table's own file."
        )
    return archive.open(files[0])


def _separator(lines: Sequence[str]) -> str:
    best = max(SEPARATORS, key=lambda separator: _fit(_rows(lines, separator)))
    # R's write.table puts spaces between its quoted names.
    return " " if lines and re.fullmatch(r'"[^"]*"( "[^"]*")+\s*', lines[0]) else best


def _rows(lines: Sequence[str], separator: str) -> dict[int, list[str]]:
    """Each row under the number of the line on which it ends."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    rows = {}
    with suppress(csv.Error):  # A cell too long for this reader only shortens the look.
        for row in reader:
            rows[reader.line_num] = row
    return rows


def _fit(rows: dict[int, list[str]]) -> tuple[int, int]:
    """How many rows a separator cuts into the same number of cells, and that number."""
    widths = Counter(len(row) for row in rows.values() if len(row) > 1)
    return max(((times, width) for width, times in widths.items()), default=(0, 0))


def _has_row_names(header: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Whether every row starts with a name of its own, for which the header has no cell."""
    rows = [row for row in body if row]
    return (
        {len(row) for row in rows} == {len(header) + 1}
        and any(row[-1].strip() for row in rows)
        and len({row[0] for row in rows}) == len(rows)
    )
