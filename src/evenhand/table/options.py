"""The choices that settle what a table leaves ambiguous."""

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
    """Values to read as blank in every column, such as "-99" or "unknown"."""
    categorical: tuple[str, ...] = ()
    """Columns to read as labels, whatever they hold."""
    ignore_case: bool = False
    """Read labels that differ only in case, spacing or a full stop as one."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ",", UNDECIDED):
            raise OptionError(f"`decimal` must be '.' or ',', not {self.decimal!r:.60}.")
        for name in ("blanks", "categorical"):
            given = getattr(self, name)
            values = [given] if isinstance(given, str | int | float) else given or ()
            object.__setattr__(self, name, tuple(str(value).strip() for value in values))
