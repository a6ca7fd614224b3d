"""Plain text: users' words made harmless, wrapped paragraphs and aligned tables."""

import re
import shutil
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

WIDEST = 100
NARROWEST = 40

# Controls, line separators, overrides of the writing direction, and what UTF-8 or XML cannot hold.
_HARMFUL = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]",
)

# The blocks that Unicode reserves for right-to-left scripts.
_LETTER = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]"
_RIGHT_TO_LEFT = re.compile(f"{_LETTER}+(?:[- _./\u200c\u200d]{_LETTER}+)*")
# A terminal may draw Unicode's isolates as boxes, so there a left-to-right mark does their work.
_MARK = "\u200e"
ISOLATES = "\u2068", "\u2069"


class Cell(NamedTuple):
    """A value with a lesser remark, such as its interval."""

    text: str
    detail: str = ""


@dataclass(frozen=True)
class Table:
    """Text in rows, for the terminal and the page alike. The first column names the row."""

    head: Sequence[str | Cell]
    rows: Sequence[Sequence[str | Cell]]
    title: str = ""
    numeric: Sequence[int] = ()
    """The columns that are aligned to the right."""

    def cells(self) -> list[list[Cell]]:
        """The head, then the rows."""
        return [
            [cell if isinstance(cell, Cell) else Cell(cell) for cell in row]
            for row in (self.head, *self.rows)
        ]


def printable(text: str, *, keep_lines: bool = False) -> str:
    """Spell out, as `\\x1b`, each character that a terminal would obey instead of showing."""
    if keep_lines:
        return "\n".join(map(printable, text.split("\n")))
    return _HARMFUL.sub(lambda found: ascii(found[0])[1:-1], text)


def isolated(text: str, start: str = _MARK, end: str = _MARK) -> str:
    """Fence in each right-to-left name, which would reverse the signs and arrows beside it."""
    return text if text.isascii() else _RIGHT_TO_LEFT.sub(lambda name: start + name[0] + end, text)


def screen_width(width: int | None = None) -> int:
    """The width to write for: the one given, or else the terminal's."""
    return max(width or min(shutil.get_terminal_size((WIDEST, 0)).columns, WIDEST), NARROWEST)


def columns_of(text: str) -> int:
    """How many columns a text takes. A Chinese character takes two, and an accent none."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def wrap(text: str, width: int, first: str = "") -> list[str]:
    """A paragraph as lines. `first` opens the first line, and the others are indented to match."""
    text = printable(text)
    for characters in range(width, len(first) + 4, -1):
        lines = textwrap.wrap(
            text,
            characters,
            initial_indent=first,
            subsequent_indent=" " * len(first),
            break_on_hyphens=False,
        )
        if all(columns_of(line) <= width for line in lines):
            break
    return list(map(isolated, lines))


def series(items: Iterable[str], most: int = 6, last: str = "and") -> str:
    """`a, b and c`, or `a, b and 48 more`."""
    names = list(items)
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def text_table(table: Table, width: int | None = None) -> list[str]:
    """A table as aligned lines that fit the width.

    A row's name that leaves no room gets a line of its own. If the other columns do not fit
    either, each row becomes a paragraph.
    """
    width = screen_width(width)
    names, *others = _columns(table)
    taken = sum(columns_of(column[0]) for column in others)
    longest = max(map(columns_of, names))
    space = "  " if longest + taken + 2 * len(others) <= width else " "
    room = width - taken - len(space) * len(others)
    lines = wrap(table.title, width)
    if room < 2:
        return lines + _as_paragraphs(table, width)
    room = max((size for size in map(columns_of, names) if size <= room), default=2)
    for name, *values in zip(names, *others, strict=True):
        if columns_of(name) > room:
            lines += wrap(name, width)
            name = ""
        lines.append(space.join([_padded(name, room), *values]).rstrip())
    return lines


def _as_paragraphs(table: Table, width: int) -> list[str]:
    head, *rows = table.cells()
    lines = []
    for name, *cells in rows:
        values = (
            f"{heading.text}: {cell.text}" + f" ({cell.detail})" * bool(cell.detail)
            for heading, cell in zip(head[1:], cells, strict=True)
            if cell.text
        )
        lines += wrap(name.text, width) + wrap("; ".join(values), width, first="  ")
    return lines


def _columns(table: Table) -> list[list[str]]:
    """The names, then the other columns padded, with each detail aligned beside its value."""
    names, *others = zip(*table.cells(), strict=True)
    columns = [[isolated(printable(cell.text)) for cell in names]]
    for index, cells in enumerate(others, start=1):
        texts, right = [cell.text for cell in cells], index in table.numeric
        details = _aligned([cell.detail and f"({cell.detail})" for cell in cells])
        if not any(cell.detail for cell in cells[1:]):
            columns.append(_aligned(texts, right))
        elif cells[0].detail:
            columns += [_aligned(texts, right), details]
        else:
            values = zip(_aligned(texts[1:], right), details[1:], strict=True)
            columns.append(_aligned([texts[0], *map(" ".join, values)]))
    return columns


def _aligned(texts: list[str], right: bool = False) -> list[str]:
    texts = [isolated(printable(text)) for text in texts]
    size = max(map(columns_of, texts))
    return [_padded(text, size, right) for text in texts]


def _padded(text: str, size: int, right: bool = False) -> str:
    padding = " " * (size - columns_of(text))
    return padding + text if right else text + padding
