"""Put each value of a column on one side of a condition, or ask where that would be a guess."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import narwhals as nw
import numpy as np
import polars as pl

from evenhand.arrays import Bools, Floats
from evenhand.condition import Condition, as_number, meaning
from evenhand.errors import TableError, listed
from evenhand.table.cases import DECISION
from evenhand.table.engine import Block
from evenhand.table.field import Field
from evenhand.table.labels import (
    Coding,
    blanks_note,
    folded,
    how_to_settle,
    labels_of,
    markers,
    not_numbers,
    refuse_unknown_codes,
)
from evenhand.table.query import HIGH, LOW, STRAYS, Query, people_in
from evenhand.table.records import people_by_label
from evenhand.table.unknowns import SENTINELS, far_sentinels, means_unknown, unknown_codes

SideNames = Sequence[str | None]
"""What a message calls the side that meets the condition, and the other. None is for a side that
is left out, as blanks are, so that a doubtful value there does no harm."""

_YES_AND_NO = ({"yes", "no"}, {"y", "n"}, {"true", "false"}, {"t", "f"})


def learn_sides(
    query: Query, role: str, cells: Block, among: Bools, names: SideNames, is_filter: bool = False
) -> tuple[Condition, Coding]:
    """Settle the condition of a role from some of the table's cells, and code its side as 1."""
    condition = query.layout.conditions[role]
    field = query.fields[condition.name]
    if not condition.is_threshold:
        values, people = cells[role].filter(among), people_in(cells)[among]
        return read_sides(field, condition, values, people, names, is_filter)
    strays = cells.get(STRAYS[role], pl.Series([None] * len(among), dtype=pl.String))
    notes = _check_strays(field, condition, strays.filter(among))
    ends = cells[LOW[role]].filter(among).min(), cells[HIGH[role]].filter(among).max()
    suspect = any(isinstance(end, float) and field.restore(end) in SENTINELS for end in ends)
    if (suspect or unknown_codes(field)) and not (field.all_real or field.is_date):
        _check_sentinels(query, field, condition, names)
    return condition, Coding(field, {"false": 0.0, "true": 1.0}, notes=notes)


def read_sides(
    field: Field,
    condition: Condition,
    values: pl.Series,
    people: Floats,
    names: SideNames = ("adverse", "not adverse"),
    is_filter: bool = False,
) -> tuple[Condition, Coding]:
    """Settle a condition that names values. Only a filter may name a code that no row has."""
    condition = replace(condition, values=tuple(map(field.label_for, condition.values)))
    labels = _spelled_as_named(field, condition, labels_of(field, values))
    blanks = set() if field.all_real else markers(labels.values())
    blanks = {label for label in blanks if not condition.names(label)}
    labels = {text: label for text, label in labels.items() if label not in blanks}
    sizes = people_by_label(labels, values, people)
    doubtful = [] if field.all_real else _doubtful(field, condition, sizes)
    if condition.operator is None and doubtful:
        raise TableError(
            f"{field.name!r} holds {listed(doubtful)}, which is neither a yes nor a no. "
            f"{how_to_settle(field, doubtful, blanks)} Unless the rest are yes and no, say too "
            f'which are adverse, in this form: "{field.name} in a,b".'
        )
    unused = _unused_codes(field, condition, sizes) if is_filter else []
    if sizes:
        condition = condition.settle(sorted([*sizes, *unused]))
    _refuse_doubtful(field, condition, doubtful, names, blanks)
    sides = {label: float(condition.holds(label)) for label in sizes}
    codes = {text: sides[label] for text, label in labels.items()}
    notes = blanks_note(field, blanks)
    if unused:
        notes += (f"'{condition}' names {listed(unused)}, which no row has.",)
    return condition, Coding(field, codes, notes=notes)


def _unused_codes(field: Field, condition: Condition, labels: Collection[str]) -> list[str]:
    """The codes that a condition names and no row has, where the column holds codes.

    A word that no row has may be misspelt, and so may 7 where the column has 007.
    """
    held = {float(label) for label in labels if _is_code(label)}
    return [
        value
        for value in condition.values
        if (value in field.value_labels.values() and value not in labels)
        or (held and _is_code(value) and float(value) not in held)
    ]


def _is_code(label: str) -> bool:
    return label.isdecimal() or as_number(label) is not None


def _spelled_as_named(
    field: Field, condition: Condition, labels: Mapping[str, str]
) -> dict[str, str]:
    """`Denied.` must not fall on the other side from `Denied` unless the user says so."""
    named = {folded(value): value for value in condition.values if folded(value)}
    variants = {
        label: named[folded(label)]
        for label in set(labels.values())
        if folded(label) in named and not condition.names(label)
    }
    if field.options.ignore_case:
        return {text: variants.get(label, label) for text, label in labels.items()}
    if variants and not (field.all_real or field.name in field.options.categorical):
        raise TableError(
            f"{field.name!r} holds {listed(sorted(variants))}, which '{condition}' misses only by "
            "spacing or a full stop. Set `ignore_case` to read them as one, or name the column in "
            "`categorical` to keep them apart."
        )
    return dict(labels)


def _doubtful(field: Field, condition: Condition, people: Mapping[str, float]) -> list[str]:
    """The labels that somebody holds, that the condition does not name, and that may be blanks."""
    codes = {label: code for code, label in field.value_labels.items()}
    suspects = {label for label in people if means_unknown(label)}
    suspects |= _third_values(condition, people)
    suspects |= _sentinels({label: size for label, size in people.items() if label not in codes})
    # "Refused" is an ordinary decision as code 2, and no answer as code 9.
    suspects |= {field.value_labels[it] for it in unknown_codes(field) if float(it) in SENTINELS}
    return sorted(it for it in suspects if people.get(it) and not condition.names(it))


def _third_values(condition: Condition, labels: Collection[str]) -> set[str]:
    """What else a column of yes and no holds."""
    words = {label.casefold() for label in labels}
    thirds = {label for label in labels if meaning(label) not in (0.0, 1.0)}
    if any(pair <= words for pair in _YES_AND_NO):
        return thirds
    # 0 and 1 may also begin a count or a list of codes, unless 1 alone is set against the rest.
    numbers = {as_number(label) for label in labels} - {None}
    asks_yes_or_no = all(meaning(value) in (0.0, 1.0) for value in condition.values)
    is_count = len(numbers) > 3 or (2.0 in numbers and not condition.names("1"))
    return thirds if {0.0, 1.0} <= numbers and asks_yes_or_no and not is_count else set()


def _sentinels(people: Mapping[str, float]) -> set[str]:
    numbers = {label: it for label in people if (it := as_number(label)) is not None}
    sentinels = {it: people[label] for label, it in numbers.items() if it in SENTINELS}
    others = set(numbers.values()) - SENTINELS
    far: Collection[float]
    if not others and len(numbers) < len(people):
        far = sentinels.keys() - {7.0, 8.0, 9.0}  # Among words, -999 is far from everything.
    else:
        far = far_sentinels(sentinels, others, all(it.is_integer() for it in numbers.values()))
    return {label for label, number in numbers.items() if number in far}


def _refuse_doubtful(
    field: Field,
    condition: Condition,
    doubtful: Sequence[str],
    names: SideNames,
    blanks: Collection[str] = (),
) -> None:
    for meets, name in zip((True, False), names, strict=True):
        if name and (values := [it for it in doubtful if condition.holds(it) == meets]):
            raise TableError(
                f"'{condition}' would count {listed(values)} as {name}, though it may only stand "
                f"for a missing value. {how_to_settle(field, values, sorted(blanks))}"
            )


def _check_strays(field: Field, condition: Condition, strays: pl.Series) -> tuple[str, ...]:
    """Allow only blanks beside the numbers that a threshold compares. Returns notes."""
    if not field.is_text:
        return ()
    stored = strays.unique()
    # A number that is blank in another spelling, as -99.50 is for -99.5, is no stray.
    words = stored.filter(np.isnan(replace(field, blanks=()).numbers(stored)))
    labels = set(labels_of(field, words).values())
    if others := sorted(labels - markers(labels)):
        advice = f'To compare labels, list them: "{condition.name} in a,b".'
        raise not_numbers(field, others, advice)
    return blanks_note(field, labels)


def _check_sentinels(query: Query, field: Field, condition: Condition, names: SideNames) -> None:
    """One more pass, made only where an extreme of the score looks like a sentinel."""
    labelled = {float(code): code for code in unknown_codes(field)}
    number, role = field.number(), DECISION
    keys = {
        role: field.side(condition),
        "code": nw.when(number.is_in(sorted({*SENTINELS, *labelled}))).then(number),
        "whole": number.abs().clip(upper_bound=1e15).floor() == number.abs(),
    }
    layout = replace(query.layout, decision=condition, outcome=None)
    cells = replace(query, layout=layout).cells(keys) or {}
    codes, people = cells["code"].to_numpy(), people_in(cells)
    held = (people > 0) & cells[role].is_not_null().to_numpy()
    coded = held & ~np.isnan(codes)
    sizes = dict(zip(codes[coded].tolist(), people[coded].tolist(), strict=True))
    refuse_unknown_codes(field, [code for value, code in labelled.items() if value in sizes])
    ends = pl.concat([cells[it[role]].filter(held & ~coded) for it in (LOW, HIGH)])
    others = [field.restore(end) for end in ends if math.isfinite(end)]
    far = far_sentinels(sizes, others, cells["whole"].filter(held).all())
    _refuse_doubtful(field, condition, [f"{value:.15g}" for value in far], names)
