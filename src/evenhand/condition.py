"""The adverse side of a column or node: `flagged`, `score >= 5`, `grade in D,E`."""

import csv
import math
import operator
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from evenhand.errors import OptionError, listed, unknown

ORDERINGS: dict[str, Callable[[Any, Any], Any]] = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
}
NUMBER = r"[+-]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_DAY_OF_YEAR = (
    r"(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31"
)
_MULTIPLE_OF_4 = r"(?:0[48]|[2468][048]|[13579][26])"
_LEAP_YEAR = rf"(?:[0-9]{{2}}{_MULTIPLE_OF_4}|{_MULTIPLE_OF_4}00)"
_CLOCK = r"(?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:\.[0-9]+)?)?"
_ZONE = r"(?:Z|[+-][01][0-9](?::?[0-5][0-9])?)"
DATE = rf"(?:[0-9]{{4}}-(?:{_DAY_OF_YEAR})|{_LEAP_YEAR}-02-29)(?:[T ]{_CLOCK}{_ZONE}?)?"
"""A day of the calendar in ISO 8601, with or without a time and its offset from UTC."""
DAY = 86_400
"""In seconds."""
JOINER = " & "
"""Between the columns of an intersection, and between its labels."""
MAX_CONDITION_CHARACTERS = 5_000

_OPERATOR = re.compile(r"==|!=|>=|<=|[=<>≥≤≠]|(?<=\s)(?:not\s+)?in(?=[\s(\[{])", re.IGNORECASE)
_SPELLINGS = {"==": "=", "≥": ">=", "≤": "<=", "≠": "!="}
_OPPOSITES = {"=": "!=", "in": "not in", ">=": "<", "<=": ">"}
_OPPOSITES |= {opposite: symbol for symbol, opposite in _OPPOSITES.items()}
_NUMBER = re.compile(NUMBER)
_DATE = re.compile(DATE)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_QUANTILE = r"median|p(?:[1-9][0-9]?(?:\.[0-9]+)?|0\.[0-9]*[1-9])"
_RESOLVED = re.compile(rf"(.+) \(({_QUANTILE})\)")
_TRUTH = dict.fromkeys(["yes", "y", "true", "t"], 1.0) | dict.fromkeys(
    ["no", "n", "false", "f"], 0.0
)
# F and N can each mean "no", but side by side they are two grades or codes.
_RIVAL_LETTERS = ({"f", "n"}, {"t", "y"})


def as_number(label: str) -> float | None:
    """The number that a label spells. A code such as 007 spells none."""
    number = float(label) if _NUMBER.fullmatch(label.strip()) else math.nan
    return number if math.isfinite(number) else None


def as_seconds(label: str) -> int | None:
    """The whole seconds from the start of 1970, in UTC, to the date that a label spells."""
    if not _DATE.fullmatch(label) or label.startswith("0000"):
        return None
    moment = datetime.fromisoformat(label)
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(seconds=1)


def date_text(days: float) -> str:
    """A date that was read as days since 1970, in ISO 8601. Midnight is left off."""
    import numpy as np

    moment = str(np.datetime64(round(days * DAY), "s"))
    return moment.removesuffix("T00:00:00").replace("T", " ")


def meaning(label: str) -> float | str:
    """What two spellings of one value share: `1.0`, `1`, ` Yes` and `TRUE` all mean 1."""
    word = label.strip().casefold()
    number = as_number(word)
    return _TRUTH.get(word, word) if number is None else number


def _alike(label: str, other: str) -> bool:
    """Whether two labels spell one value."""
    letters = {label.strip().casefold(), other.strip().casefold()}
    return meaning(label) == meaning(other) and letters not in _RIVAL_LETTERS


@dataclass(frozen=True)
class Condition:
    """A test on one column or node. Without an operator, the adverse side is yet to be settled."""

    name: str
    operator: str | None = None
    values: tuple[str, ...] = ()
    quantile: str | None = None
    """`median` or a percentile such as `p90`. `values` is empty until a table resolves it."""

    def __str__(self) -> str:
        if self.operator is None:
            return self.name
        compared = ", ".join(self.values)
        if self.quantile:
            compared = f"{compared} ({self.quantile})" if compared else self.quantile
        return f"{self.name} {self.operator} {compared}"

    @property
    def is_threshold(self) -> bool:
        return self.operator in ORDERINGS

    @property
    def is_dated(self) -> bool:
        """Whether it is a threshold at a date."""
        return self.is_threshold and any(as_seconds(it) is not None for it in self.values)

    @property
    def threshold(self) -> float | None:
        """The number compared with, if there is one."""
        return as_number(self.values[0]) if self.is_threshold and self.values else None

    @property
    def unresolved_share(self) -> float | None:
        """The probability of a quantile whose value is yet to be found."""
        if self.quantile is None or self.values:
            return None
        return 0.5 if self.quantile == "median" else float(self.quantile[1:]) / 100

    def opposite(self) -> "Condition":
        """The settled condition that holds for every other value that is not blank."""
        return replace(self, operator=_OPPOSITES[str(self.operator)])

    def names(self, label: str) -> bool:
        """Whether the label is one of those listed, however it is spelled."""
        return any(_alike(label, value) for value in self.values)

    def holds(self, label: str) -> bool:
        """Whether a value that is not blank lies on the adverse side of a settled condition."""
        if self.operator in ORDERINGS:
            number = as_number(label)
            if number is None:
                raise OptionError(
                    f"'{self}' compares numbers, but {self.name!r} holds {listed([label])}. "
                    f'Correct that value, or list the adverse ones: "{self.name} in a,b".'
                )
            return bool(ORDERINGS[self.operator](number, self.threshold))
        return self.names(label) == (self.operator in ("=", "in"))

    def settle(self, labels: Sequence[str]) -> "Condition":
        """Check the condition against the values that occur; name the adverse side if evident."""
        meanings = {meaning(label) for label in labels}
        if self.operator is None:
            letters = {label.strip().casefold() for label in labels}
            if not meanings <= {0.0, 1.0} or any(pair <= letters for pair in _RIVAL_LETTERS):
                raise OptionError(self._which_are_adverse(labels))
            adverse = sorted(label.strip() for label in labels if meaning(label) == 1.0)
            return Condition(self.name, "=", (adverse[-1] if adverse else "1",))
        if self.operator not in ORDERINGS:
            for value in self.values:
                # A column of nothing but "no" may still be asked about "yes".
                opposite = {meaning(value), *meanings} == {0.0, 1.0} and len(meanings) == 1
                if not (opposite or any(_alike(label, value) for label in labels)):
                    raise OptionError(unknown(f"{self.name!r} value", value, sorted(labels)))
        return self

    def _which_are_adverse(self, labels: Sequence[str]) -> str:
        ordered = sorted(labels, key=lambda label: (as_number(label) or 0.0, label))
        graded = len(ordered) > 2 and all(
            as_number(label) is not None or as_seconds(label) is not None for label in ordered
        )
        example = f">= {ordered[len(ordered) // 2]}" if graded else f"= {ordered[0]}"
        return (
            f"Which values of {self.name!r} are adverse? It holds {listed(ordered)}. "
            f'Say so in this form: "{self.name} {example}".'
        )


def parse_condition(text: str, names: Collection[str], kind: str = "column") -> Condition:
    """Read a condition on one of `names`, which may hold spaces and operators themselves."""
    if not isinstance(text, str) or len(text) > MAX_CONDITION_CHARACTERS:
        raise OptionError(
            f'Expected a {kind} or a short test such as "score >= 5", not {text!r:.60}.'
        )
    if (whole := _unquote(text)) in names:
        return Condition(whole)
    splits = list(_OPERATOR.finditer(text))
    for split in reversed(splits):
        if (name := _unquote(text[: split.start()])) in names:
            symbol = " ".join(split.group().lower().split())
            found = _condition(name, _SPELLINGS.get(symbol, symbol), text[split.end() :].strip())
            if kind != "column" and (found.quantile or found.is_dated):
                raise OptionError(f"'{found}' needs a table. Compare a {kind} with a number.")
            return found
    raise OptionError(unknown(kind, _unquote(text[: splits[0].start()] if splits else text), names))


def split_list(text: str) -> list[str]:
    """The items of a list with commas. One that holds a comma is in double quotes, as in CSV."""
    return next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])


def join_list(items: Iterable[str]) -> str:
    """The inverse of `split_list`."""
    return ",".join(
        '"{}"'.format(item.replace('"', '""')) if {",", '"'} & set(item) else item for item in items
    )


def _condition(name: str, symbol: str, rest: str) -> Condition:
    values = [_unquote(rest)]
    if symbol in ("in", "not in"):
        inner = rest[1:-1] if rest[:1] + rest[-1:] in ("()", "[]", "{}") else rest
        values = [_unquote(item) for item in split_list(inner)]
    if not values or not all(values):
        raise OptionError(f"A value is missing after '{name} {symbol}'.")
    if symbol in ORDERINGS:
        return _threshold(name, symbol, values[0])
    return Condition(name, symbol, tuple(values))


def _threshold(name: str, symbol: str, value: str) -> Condition:
    if re.fullmatch(_QUANTILE, value.lower()):
        return Condition(name, symbol, (), value.lower())
    quantile = None
    if resolved := _RESOLVED.fullmatch(value):
        value, quantile = resolved.groups()
    if as_number(value) is None and as_seconds(value) is None:
        raise OptionError(
            f"'{name} {symbol}' needs a number such as 5.7, a date such as 2020-01-31, "
            f"median, or a percentile such as p90, not {listed([value])}."
        )
    return Condition(name, symbol, (value,), quantile)


def _unquote(text: str) -> str:
    text = text.strip()
    quoted = len(text) > 1 and text[0] + text[-1] in ("''", '""', "``", "\u201c\u201d")
    return text[1:-1] if quoted else text


def match_label(label: object, labels: Sequence[str]) -> str:
    """The one of `labels` that a user means by `label`: 1.0 finds `1`, and True finds `true`."""
    text = str(label).strip()
    if text in labels:
        return text
    alike = [other for other in labels if Condition("group", "=", (text,)).holds(other)]
    if len(alike) != 1:
        raise OptionError(unknown("group", text, labels))
    return alike[0]


def match_group(
    label: object, groups: Sequence[str], value_labels: Sequence[Mapping[str, str]]
) -> str:
    """`match_label`, where a code may stand for its value label in each of the group's columns."""
    text = str(label).strip()
    parts = text.split(JOINER)
    if text not in groups and len(parts) == len(value_labels):
        pairs = zip(parts, value_labels, strict=True)
        text = JOINER.join(labels.get(part.removesuffix(".0"), part) for part, labels in pairs)
    return match_label(text, groups)
