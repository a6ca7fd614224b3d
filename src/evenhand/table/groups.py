"""Which groups there are, and which of them each row is in."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from evenhand.arrays import Bools, Floats, Ints
from evenhand.condition import JOINER, match_group
from evenhand.errors import LimitError, TableError, listed
from evenhand.table.cases import Column
from evenhand.table.engine import Block
from evenhand.table.field import Field
from evenhand.table.labels import folded, kept_note, labels_of, look_up, markers, one_spelling
from evenhand.table.unknowns import means_unknown

MAX_GROUPS = 200
OTHERS = "(others)"


@dataclass(frozen=True)
class Grouping:
    labels: Mapping[str, Mapping[str, str]]
    """For each of the group's columns, the label of each stored text."""
    parts: Mapping[str, tuple[str, ...]]
    """The compared groups, largest first, each with its label in each column."""
    people: Floats
    largest_undecided: float
    """The people of the largest group that would be compared, had any of them a decision."""
    levels: tuple[str, ...]
    pooled: bool
    """Whether the last level stands for all groups that are not compared."""
    notes: tuple[str, ...]
    value_labels: tuple[Mapping[str, str], ...]

    def __call__(self, block: Block) -> Column:
        codes = {label: index for index, label in enumerate(self.levels)}
        kinds, kind = _combinations(self.labels, block)
        coded = [codes.get(JOINER.join(parts), len(codes) - 1) for parts in kinds]
        return Column(np.array([*coded, np.nan])[kind], self.levels)


def group_labels(fields: Sequence[Field], block: Block) -> dict[str, dict[str, str]]:
    return {it.name: one_spelling(it, labels_of(it, block[it.name])) for it in fields}


def has_group(labels: Mapping[str, Mapping[str, str]], block: Block) -> Bools:
    return _combinations(labels, block)[1] >= 0


def find_groups(
    fields: Sequence[Field],
    labels: Mapping[str, Mapping[str, str]],
    block: Block,
    people: Floats,
    decided: Bools,
    wanted: Sequence[str] | None,
) -> Grouping:
    """Rank the groups by their `people` in the rows that are `decided`."""
    kinds, kind = _combinations(labels, block)
    rows, everyone, counted = (
        np.bincount(kind + 1, it, len(kinds) + 1)[1:] for it in (None, people, people * decided)
    )
    totals = {kinds[place]: float(counted[place]) for place in np.flatnonzero(rows)}
    sizes = {parts: size for parts, size in totals.items() if size > 0}
    # Rounding keeps the order of summation from breaking a tie.
    ranked = sorted(sizes, key=lambda parts: (-float(f"{sizes[parts]:.12g}"), parts))
    found = _join(ranked)
    value_labels = tuple(field.value_labels for field in fields)
    chosen = set(found)
    if wanted is not None:
        chosen = {match_group(it, list(found), value_labels) for it in wanted}
    check_group_count(list(labels), len(chosen))
    if len(chosen) < 2:
        raise TableError(
            f"Two or more groups of {JOINER.join(labels)!r} are needed for a comparison, "
            f"but there is only {listed(chosen) or 'none'}."
        )
    compared = {label: parts for label, parts in found.items() if label in chosen}
    notes = [
        note
        for field, own in zip(fields, zip(*compared.values(), strict=True), strict=True)
        for note in kept_note(field, markers(own) | set(filter(means_unknown, own)))
    ]
    if absent := sorted(JOINER.join(parts) for parts in totals.keys() - sizes.keys()):
        notes.append(f"Left out, for want of anyone with a decision: {listed(absent)}.")
    # A formula may sum over every group, so the others are pooled only where they are too many.
    others = [label for label in found if label not in chosen]
    pooled = len(found) > MAX_GROUPS
    return Grouping(
        labels,
        compared,
        np.array([sizes[parts] for parts in compared.values()]),
        float(everyone[counted == 0].max(initial=0)) if wanted is None else 0.0,
        (*compared, *([OTHERS] if pooled else others)),
        pooled,
        tuple(notes),
        value_labels,
    )


def count_groups(fields: Sequence[Field], block: Block) -> int:
    labels = {field.name: labels_of(field, block[field.name]) for field in fields}
    alike = {
        name: {text: folded(it) for text, it in texts.items()} for name, texts in labels.items()
    }
    kind = _combinations(alike, block)[1]
    return int(np.count_nonzero(np.bincount(kind + 1)[1:]))


def check_group_count(columns: Sequence[str], count: int) -> None:
    if count > MAX_GROUPS:
        raise LimitError(
            f"{JOINER.join(columns)!r} gives more than the limit of {MAX_GROUPS} groups, as an ID "
            "or a measurement would. Choose another column, or name a few in `groups`."
        )


def _combinations(
    labels: Mapping[str, Mapping[str, str]], block: Block
) -> tuple[list[tuple[str, ...]], Ints]:
    """Combinations of the columns' labels, and each row's place among them, or -1 for a blank."""
    (kinds, kind), *others = (_places(texts, block[name]) for name, texts in labels.items())
    for names, place in others:
        known = (kind >= 0) & (place >= 0)
        pairs, index = np.unique((kind * len(names) + place)[known], return_inverse=True)
        kinds = [kinds[pair // len(names)] + names[pair % len(names)] for pair in pairs.tolist()]
        kind = np.full(len(known), -1)
        kind[known] = index
    return kinds, kind


def _places(texts: Mapping[str, str], values: pl.Series) -> tuple[list[tuple[str, ...]], Ints]:
    places = {label: place for place, label in enumerate(dict.fromkeys(texts.values()))}
    found = look_up(values, {text: places[label] for text, label in texts.items()})
    return [(label,) for label in places], np.fmax(found, -1).astype(np.int64)


def _join(groups: Sequence[tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    labels = [JOINER.join(parts) for parts in groups]
    if shared := [label for label, times in Counter(labels).items() if times > 1]:
        raise TableError(
            f"Different groups would all be called {listed(shared[:1])}. "
            f"Rename the labels that hold {JOINER!r}."
        )
    return dict(zip(labels, groups, strict=True))
