"""The choices that settle what a table leaves ambiguous."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from evenhand.errors import OptionError

UNDECIDED = "undecided"
"""The `decimal` of a file that does not show its decimal mark, so that `9,000` is ambiguous."""


@dataclass(frozen=True)
class ReadOptions:
    """None is needed until a message asks for it."""

    encoding: str | None = None
    """The encoding of a file that is not UTF-8, such as "cp1252"."""
    sheet: str | None = None
    """The sheet to read, in a workbook with several."""
    decimal: str | None = None
    """The decimal mark of numbers written as text: "." or ","."""
    blanks: tuple[str, ...] = ()
    """Values to read as blank: "-99" in every column, or "score=-99" in one.

    "age=" says that every value of `age` is real, apart from any named for that very column.
    A mapping such as `{"score": [-99], "age": []}` is turned into these items.
    """
    categorical: tuple[str, ...] = ()
    """Columns to read as labels, whatever they hold."""
    ignore_case: bool = False
    """Read labels that differ only in case, spacing or a full stop as one."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ",", UNDECIDED):
            raise OptionError(f"`decimal` must be '.' or ',', not {self.decimal!r:.60}.")
        object.__setattr__(self, "blanks", _blank_items(self.blanks))
        object.__setattr__(self, "categorical", _texts(self.categorical))

    def blanks_by_column(self, columns: Collection[str]) -> dict[str | None, list[str]]:
        """The values named for each of a table's columns, and under None those for all."""
        named: dict[str | None, list[str]] = {None: []}
        for item in self.blanks:
            # A column's name may hold "=" itself, so the longest name is tried first.
            cuts = [place for place, mark in enumerate(item) if mark == "="][::-1]
            cut = next((place for place in cuts if item[:place].strip() in columns), None)
            if cut is None:
                named[None].append(item)
            else:
                named.setdefault(item[:cut].strip(), []).append(item[cut + 1 :].strip())
        return named


def _blank_items(given: object) -> tuple[str, ...]:
    if not isinstance(given, Mapping):
        return _texts(given)
    return tuple(
        f"{str(column).strip()}={value}"
        for column, values in given.items()
        for value in _texts(values) or ("",)
    )


def _texts(given: object) -> tuple[str, ...]:
    """One value or several, as text."""
    if given is None:
        return ()
    values = [given] if isinstance(given, str) or not isinstance(given, Iterable) else given
    return tuple(str(value).strip() for value in values)
