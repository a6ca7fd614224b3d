"""Tell where the rows of a delimited file end, when its quotes do not all follow RFC 4180.

Polars takes every quote for the start or end of quoted text. That is right, and quick, where each
line is one well-formed row. Any other file is gone through row by row with the `csv` module.
"""

import csv
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from evenhand.errors import TableError

LONGEST_CELL = 2**31 - 1


@dataclass(frozen=True)
class Dialect:
    separator: str
    width: int
    """The number of cells in a full row."""
    padded: bool
    """Whether spaces come between a separator and an opening quote."""

    def is_regular(self, lines: pl.LazyFrame) -> bool:
        """Whether each line is one row, no wider than the header, and full if it has quotes."""
        line, mark = pl.first(), pl.escape_regex(self.separator)
        bare = f'[^"{mark}]*'

        def is_row_of(cell: str) -> pl.Expr:
            return line.str.contains(f"^(?:{cell})(?:{mark}(?:{cell}))*$")

        # Counting cells is slow, so it is left for lines with a separator between quotes.
        pieces = line.str.count_matches(self.separator, literal=True) + 1
        others = lines.filter((pieces > self.width) | ~is_row_of(f'(?:"{bare}")+|{bare}'))
        cells = (self.separator + line).str.count_matches(f'{mark}(?:"[^"]*")*')
        regular = is_row_of(f'(?:"[^"]*")+|{bare}') & (cells == self.width)
        return bool(others.select(regular.all()).collect(engine="streaming").item())

    def rows(self, lines: Iterable[str], name: str, number: int) -> Iterator[list[str]]:
        """The cells of each row. `number` is that of the first line in the file called `name`."""
        csv.field_size_limit(LONGEST_CELL)
        taken: list[str] = []

        def recorded() -> Iterator[str]:
            for line in lines:
                taken.append(line.rstrip("\r\n"))
                yield line

        reader = csv.reader(
            recorded(), delimiter=self.separator, skipinitialspace=self.padded, strict=True
        )
        while True:
            try:
                row = next(reader, None)
            except csv.Error:
                if (row := self._unquoted(taken)) is None:
                    raise _stray_quote(name, number) from None
            if row is None:
                return
            if (len(taken) > 1 or len(row) < self.width) and self._swallows_cells(taken):
                raise _stray_quote(name, number)
            if len(row) > self.width and "".join(row[self.width :]).strip():
                raise TableError(
                    f"Line {number:,} of {name} has more cells than the header. "
                    "Quote any text that holds the separator."
                )
            yield row[: self.width]
            number += len(taken)
            taken.clear()

    def _unquoted(self, lines: Sequence[str]) -> list[str] | None:
        """A full row whose quotes are only text, as in `"Bud" Smith`."""
        cells = lines[0].split(self.separator)
        is_quoted = any(len(it) > 1 and it[0] == it[-1] == '"' for it in map(str.strip, cells))
        return cells if len(lines) == 1 and len(cells) == self.width and not is_quoted else None

    def _swallows_cells(self, lines: Sequence[str]) -> bool:
        """Whether the lines of one quoted row would each be a full row but for the quotes.

        Two lines of prose can look so by their commas, but prose has no tab or lone quote.
        """
        pieces = [line.split(self.separator) for line in lines if line.strip()]
        if not pieces or any(len(cells) < self.width for cells in pieces):
            return False
        return len(pieces) > 2 or self.separator == "\t" or '"' in map(str.strip, pieces[0])


def _stray_quote(name: str, line: int) -> TableError:
    return TableError(
        f'Line {line:,} of {name} has a stray quote ("), which would join the cells or rows after '
        'it into one. Remove it, or put its cell in quotes and double it, as in "5\'10""".'
    )
