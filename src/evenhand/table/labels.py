"""Decide, from its distinct values, how a column is to be read."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from evenhand.arrays import Floats
from evenhand.condition import Condition, meaning
from evenhand.errors import LimitError, TableError, listed
from evenhand.table.cases import Column
from evenhand.table.field import MARKERS, Field

MAX_LEVELS = 1_000

_CODE = re.compile(r"0[0-9]+(\.[0-9]+)?")
_FORMATTED = re.compile(r"[-+\u2212]?[$€£]?\s?[0-9][0-9.,'\s]*[%$€£]?")
_TOTALS = frozenset(["total", "totals", "subtotal", "grand total"])
# Words that may be an answer or may stand for the lack of one.
_DOUBTFUL = frozenset(["none", "missing", "unknown", "?", "-", "--"])

# Each program has its own spelling of a Boolean.
_TRUTHS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}


@dataclass(frozen=True)
class Reading:
    """How one column's stored values become a `Column`."""

    field: Field
    codes: Mapping[str, float] | None = None
    """The code of each stored text that is not blank. None for a column of numbers."""
    levels: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()

    def __call__(self, values: pl.Series) -> Column:
        if self.codes is None:
            return Column(self.field.numbers(values))
        return Column(look_up(values, self.codes), self.levels)


def look_up(values: pl.Series, codes: Mapping[str, float]) -> Floats:
    """The code of each value, by its text, and NaN for any other."""
    places = values.cast(pl.String).cast(pl.Enum(list(codes)), strict=False).to_physical()
    known = np.fmin(places.to_numpy(), len(codes), dtype=np.float64)
    return np.asarray(np.take([*codes.values(), np.nan], known.astype(np.int64)), np.float64)


def labels_of(field: Field, values: pl.Series) -> dict[str, str]:
    """The label of each stored text that is not blank."""
    stored = values.unique().cast(pl.String)
    pairs = zip(stored.to_list(), field.tidy(stored).to_list(), strict=True)
    blanks = {None, *field.blank_labels}
    return {text: _TRUTHS.get(label, label) for text, label in pairs if label not in blanks}


def folded(label: str) -> str:
    """What a label shares with the other ways in which people type it."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".\0")


def refuse_totals(field: Field, labels: Iterable[str]) -> None:
    """A row that sums other rows would count their people twice."""
    totals = sorted({label for label in labels if folded(label) in _TOTALS})
    if totals and field.name not in field.options.categorical:
        raise TableError(
            f"{field.name!r} holds {listed(totals)}, which looks like a sum of other rows. "
            "Remove those rows or, if it is a true label, name the column in `categorical`."
        )


def one_spelling(
    field: Field, labels: Mapping[str, str], known: Iterable[str] = ()
) -> dict[str, str]:
    """Merge labels that differ only in case, where that is evident or asked for."""
    mergeable = field.options.ignore_case or _is_yes_or_no(labels.values())
    chosen = {folded(label): label for label in known if mergeable}
    # Prefer White to white, and white to WHITE.
    for label in sorted(set(labels.values()), key=lambda it: (it.isupper(), len(it), it)):
        first = chosen.setdefault(folded(label), label)
        if first != label and not mergeable and field.name not in field.options.categorical:
            raise TableError(
                f"{field.name!r} holds {listed([first, label])}, which differ only in case, "
                "spacing or a full stop. Set `ignore_case` to read them as one, or name the "
                "column in `categorical` to keep them apart."
            )
    return {text: chosen[folded(label)] if mergeable else label for text, label in labels.items()}


def read_covariate(field: Field, values: pl.Series) -> Reading:
    """Numbers where every value is one, else sorted levels."""
    if field.is_categorical:
        return _read_levels(field, values)
    numbers = field.numbers(values)
    if np.isinf(numbers).any():
        raise TableError(f"{field.name!r} holds an infinite value. Correct it or leave it blank.")
    if not field.is_text:
        return Reading(field)
    strays = set(labels_of(field, values.filter(np.isnan(numbers))).values())
    words = sorted(strays - markers(strays))
    if not words:
        return Reading(field, notes=_blanks_note(field, strays))
    if all(map(_CODE.fullmatch, words)):
        return _read_levels(field, values)
    if not np.isnan(numbers).all() or all(map(_FORMATTED.fullmatch, words)):
        raise not_numbers(
            field, words, "To read every value as a label, name the column in `categorical`."
        )
    return _read_levels(field, values)


def read_sides(field: Field, condition: Condition, values: pl.Series) -> tuple[Condition, Reading]:
    """Settle a condition that names values, and code its adverse side as 1."""
    labels = labels_of(field, values)
    named = {value.casefold() for value in condition.values}
    blanks = {label for label in markers(labels.values()) if label.casefold() not in named}
    answers = sorted(set(labels.values()) - blanks)
    if answers:
        condition = condition.settle(answers)
    sides = {label: float(condition.holds(label)) for label in answers}
    doubtful = [
        label for label in answers if sides[label] and label.casefold() in _DOUBTFUL - named
    ]
    if doubtful:
        raise TableError(
            f"'{condition}' would count {listed(doubtful)} as adverse. If that is meant, list the "
            f'adverse values: "{field.name} in a,b". If it means no value, name it in `blanks`.'
        )
    codes = {text: sides[label] for text, label in labels.items() if label in sides}
    return condition, Reading(field, codes, notes=_blanks_note(field, blanks))


def check_strays(field: Field, condition: Condition, strays: pl.Series) -> tuple[str, ...]:
    """Allow only blanks beside the numbers that a threshold compares. Returns notes."""
    labels = set(labels_of(field, strays).values())
    if words := sorted(labels - markers(labels)):
        advice = f'To compare labels, list the adverse ones: "{condition.name} in a,b".'
        raise not_numbers(field, words, advice)
    return _blanks_note(field, labels)


def not_numbers(field: Field, words: Sequence[str], advice: str) -> TableError:
    if any(_FORMATTED.fullmatch(word) and not _CODE.fullmatch(word) for word in words):
        remedy = (
            f"The decimal mark was taken to be {field.options.decimal or '.'!r}: set `decimal` if "
            "it is not, and save numbers without units or thousands separators."
        )
    else:
        remedy = "If that means no value, name it in `blanks`."
    return TableError(
        f"{field.name!r} holds text where numbers are expected: {listed(words, 4)}. "
        f"{remedy} {advice}"
    )


def too_many_levels(field: Field) -> LimitError:
    return LimitError(
        f"{field.name!r} holds more than {MAX_LEVELS:,} different labels, as a name or an ID "
        "would. Leave it out, or merge its labels into fewer."
    )


def has_codes(field: Field, values: pl.Series) -> bool:
    """Whether a value such as 007 makes labels of the column's numbers."""
    return any(map(_CODE.fullmatch, labels_of(field, values).values()))


def markers(labels: Iterable[str]) -> set[str]:
    """The labels that other programs write for a missing value."""
    return {label for label in labels if label.casefold() in MARKERS}


def kept_note(field: Field, labels: Iterable[str]) -> tuple[str, ...]:
    """Say so where a label such as NA was taken at its word."""
    if not (kept := sorted(markers(labels))):
        return ()
    return (
        f"In {field.name!r}, {listed(kept)} was read as a label. "
        "If it means no value, name it in `blanks`.",
    )


def _read_levels(field: Field, values: pl.Series) -> Reading:
    labels = labels_of(field, values)
    blanks = markers(labels.values())
    answers = set(labels.values()) - blanks
    if not (_is_yes_or_no(answers) or all(label.isdigit() for label in answers)):
        blanks = set()
    labels = one_spelling(field, {text: it for text, it in labels.items() if it not in blanks})
    levels = tuple(sorted(set(labels.values())))
    if len(levels) > MAX_LEVELS:
        raise too_many_levels(field)
    place = {level: float(index) for index, level in enumerate(levels)}
    codes = {text: place[label] for text, label in labels.items()}
    notes = _blanks_note(field, blanks) + kept_note(field, levels)
    return Reading(field, codes, levels or None, notes)


def _is_yes_or_no(labels: Iterable[str]) -> bool:
    return all(meaning(label) in (0.0, 1.0) for label in labels)


def _blanks_note(field: Field, blanks: Collection[str]) -> tuple[str, ...]:
    return (f"In {field.name!r}, {listed(sorted(blanks))} was read as blank.",) if blanks else ()
