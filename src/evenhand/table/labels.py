"""Decide, from its distinct values, how a column is to be read."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import narwhals as nw
import numpy as np
import polars as pl

from evenhand.arrays import Floats
from evenhand.condition import as_seconds, meaning
from evenhand.errors import LimitError, TableError, listed
from evenhand.table.cases import Column
from evenhand.table.engine import Frame, collect
from evenhand.table.field import MARKERS, Field
from evenhand.table.unknowns import unknown_codes

MAX_LEVELS = 100_000

_FIRST_VALUES = 1_000
_FEW_VALUES = 300
"""Python looks up this many in the time that Polars takes to start a query."""

_CODE = re.compile(r"0[0-9]+(\.[0-9]+)?")
_FORMATTED = re.compile(r"[-+\u2212]?[$€£]?\s?[0-9][0-9.,'\s]*[%$€£]?")
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
# A date in some other form than ISO 8601. 01/02/2024 is in January or in February.
_LOCAL_DATE = re.compile(
    r"(?:[0-9]{1,2}([-/.])[0-9]{1,2}\1[0-9]{4}|[0-9]{1,2}/[0-9]{1,2}/[0-9]{2}"
    r"|[0-9]{4}([-/.])[0-9]{1,2}\2[0-9]{1,2}"
    rf"|(?:[0-9]{{1,2}}[- ]?{_MONTH}[- ]?|{_MONTH} [0-9]{{1,2}},? )(?:[0-9]{{2}}){{1,2}})"
    r"(?:[T :].*)?"
)
_AS_LABELS = "To read every value as a label, name the column in `categorical`."

# Each program has its own spelling of a Boolean.
_TRUTHS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}


@dataclass(frozen=True)
class Coding:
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
    if len(values) <= _FEW_VALUES:
        return np.array([codes.get(it, np.nan) for it in values.cast(pl.String).to_list()], float)
    places = values.cast(pl.String).cast(pl.Enum(list(codes)), strict=False).to_physical()
    known = np.fmin(places.to_numpy(), len(codes), dtype=np.float64)
    return np.asarray(np.take([*codes.values(), np.nan], known.astype(np.int64)), np.float64)


def labels_of(field: Field, values: pl.Series) -> dict[str, str]:
    """The label of each stored text that is not blank."""
    return {
        text: _label(field, code)
        for text, code in codes_of(field, values).items()
        if code not in field.blank_codes
    }


def all_labels_of(field: Field, values: pl.Series) -> dict[str, str]:
    """The label of each stored text, blank or not."""
    return {text: _label(field, code) for text, code in codes_of(field, values).items()}


def codes_of(field: Field, values: pl.Series) -> dict[str, str]:
    """The tidy form of each stored text, before any value label takes its place."""
    stored = (values if len(values) <= _FEW_VALUES else values.unique()).cast(pl.String)
    tidy = stored if values.dtype.is_integer() else field.tidy(stored)
    codes = dict(zip(stored.to_list(), tidy.to_list(), strict=True))
    codes.pop(None, None)
    return codes


def _label(field: Field, code: str) -> str:
    label = field.value_labels.get(code) or code
    return _TRUTHS.get(label, label)


def folded(label: str) -> str:
    """What a label shares with the other ways in which people type it."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".\0")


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


def read_covariate(field: Field, values: pl.Series) -> Coding:
    """Numbers where every value is a number or every value a date, else sorted levels."""
    if field.is_categorical or is_fully_labelled(field, values):
        return _read_levels(field, values)
    numbers = field.numbers(values)
    if np.isinf(numbers).any():
        raise TableError(f"{field.name!r} holds an infinite value. Correct it or leave it blank.")
    if unknown := unknown_codes(field):
        refuse_unknown_codes(field, [it for it in unknown if (numbers == float(it)).any()])
    if not field.is_text:
        return Coding(field)
    strays = set(labels_of(field, values.filter(np.isnan(numbers))).values())
    words = sorted(strays - markers(strays))
    if not words:
        return Coding(field, notes=blanks_note(field, strays))
    if not field.is_date and _are_dates(words):
        return read_covariate(replace(field, spells_dates=True), values)
    if all(map(_CODE.fullmatch, words)) and not field.is_date:
        return _read_levels(field, values)
    misspelled = all(_FORMATTED.fullmatch(it) or _LOCAL_DATE.fullmatch(it) for it in words)
    if misspelled or not np.isnan(numbers).all():
        raise not_numbers(field, words, _AS_LABELS)
    return _read_levels(field, values)


def with_dates(field: Field, frame: Frame) -> Field:
    """A field of text whose first values are dates, marked to be read so."""
    if not field.is_text:
        return field
    written = frame.select(field.text().alias("text")).filter(nw.col("text").str.contains("[0-9]"))
    first = labels_of(field, collect(written.head(_FIRST_VALUES)).to_series())
    return replace(field, spells_dates=_are_dates(first.values()))


def _are_dates(labels: Collection[str]) -> bool:
    """Whether most are. The rest are then faults, as words among numbers are."""
    return 2 * sum(as_seconds(label) is not None for label in labels) >= max(len(labels), 1)


def is_fully_labelled(field: Field, values: pl.Series) -> bool:
    if not field.value_labels:
        return False
    return set(codes_of(field, values).values()) - field.blank_codes <= field.value_labels.keys()


def refuse_unknown_codes(field: Field, codes: Sequence[str]) -> None:
    """A code labelled "Refused" is no amount."""
    if codes:
        raise TableError(
            f"{field.name!r} is a number, but its value {codes[0]} is labelled "
            f"{listed([field.value_labels[codes[0]]])}. {how_to_settle(field, codes)}"
        )


def how_to_settle(field: Field, doubtful: Sequence[str], blank: Iterable[str] = ()) -> str:
    """The two answers to a question about some values. `blank` are those blank already."""
    as_blank = " and ".join(f'"{field.name}={value[:60]}"' for value in doubtful[:4])
    kept = dict.fromkeys([*field.blanks, *blank, ""])
    as_real = " and ".join(f'"{field.name}={value}"' for value in kept)
    return (
        f"If that means no value, give `blanks` {as_blank}. If it is a real value, "
        f"give `blanks` {as_real}, which says that all other values of the column are real."
    )


def not_numbers(field: Field, words: Sequence[str], advice: str) -> TableError:
    if not field.is_date and _are_dates(words):
        remedy = "Those are dates: compare them with a date such as 2020-01-31."
    elif any(map(_LOCAL_DATE.fullmatch, words)):
        remedy = "Write dates as 2020-01-31, which leaves no doubt about the day and the month."
    elif not field.is_date and any(
        _FORMATTED.fullmatch(word) and not _CODE.fullmatch(word) for word in words
    ):
        mark = "," if field.options.decimal == "," else "."
        remedy = (
            f"The decimal mark was taken to be {mark!r}. Set `decimal` to the right one: the "
            "other mark may then set off thousands. Save numbers without units."
        )
    else:
        remedy = "If that means no value, name it in `blanks`."
    expected = "dates" if field.is_date else "numbers"
    return TableError(
        f"{field.name!r} holds text where {expected} are expected: {listed(words, 4)}. "
        f"{remedy} {advice}"
    )


def has_codes(field: Field, values: pl.Series) -> bool:
    """Whether a value such as 007 makes labels of the column's numbers."""
    return any(map(_CODE.fullmatch, labels_of(field, values).values()))


def markers(labels: Iterable[str]) -> set[str]:
    """The labels that other programs write for a missing value."""
    return {label for label in labels if label.casefold() in MARKERS}


def kept_note(field: Field, doubtful: Iterable[str]) -> tuple[str, ...]:
    """Say so where labels such as NA were taken at their word."""
    if field.all_real or not (kept := sorted(doubtful)):
        return ()
    return (
        f"In {field.name!r}, {listed(kept)} {'were each' if kept[1:] else 'was'} read as a label. "
        "If it means no value, name it in `blanks`.",
    )


def _read_levels(field: Field, values: pl.Series) -> Coding:
    labels = labels_of(field, values)
    blanks = markers(labels.values())
    answers = set(labels.values()) - blanks
    if field.all_real or not (_is_yes_or_no(answers) or all(map(str.isdigit, answers))):
        blanks = set()
    labels = one_spelling(field, {text: it for text, it in labels.items() if it not in blanks})
    levels = tuple(sorted(set(labels.values())))
    if len(levels) > MAX_LEVELS:
        raise LimitError(
            f"{field.name!r} holds more than {MAX_LEVELS:,} different labels. "
            "Merge them into broader ones, such as districts in place of addresses."
        )
    place = {level: float(index) for index, level in enumerate(levels)}
    codes = {text: place[label] for text, label in labels.items()}
    notes = blanks_note(field, blanks) + kept_note(field, markers(levels))
    return Coding(field, codes, levels or None, notes)


def _is_yes_or_no(labels: Iterable[str]) -> bool:
    return all(meaning(label) in (0.0, 1.0) for label in labels)


def blanks_note(field: Field, blanks: Collection[str]) -> tuple[str, ...]:
    return (f"In {field.name!r}, {listed(sorted(blanks))} was read as blank.",) if blanks else ()
