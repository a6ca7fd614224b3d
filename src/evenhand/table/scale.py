"""A score as an ordered scale, and the places at which to cut it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from evenhand.arrays import Floats
from evenhand.condition import as_number, match_label
from evenhand.errors import OptionError, TableError, listed
from evenhand.table.cases import Cases
from evenhand.table.dataset import Dataset, Layout
from evenhand.table.labels import markers
from evenhand.table.loading import load
from evenhand.table.source import Table

PARTS = 20
"""A number with many values is cut at every fifth percentile."""
MOST_NUMBERS, MOST_TIERS = 25, 40
"""Up to so many values, a score is cut at each. Loan grades A1 to G5 are 35 tiers."""
ROUNDING_SLACK = 0.1
"""A cut may move by this share of one part, to become a rounder number."""


@dataclass(frozen=True)
class Scale:
    """A score's *severity* rises towards its adverse end: it is the number, minus it, or a rank."""

    name: str
    adverse: Literal["high", "low"] = "high"
    tiers: tuple[str, ...] = ()
    """The labels that occur, from the least adverse to the most. Empty for a number."""
    ranks: tuple[float, ...] = ()
    """Each tier's place in the user's order."""

    @staticmethod
    def of_tiers(name: str, labels: Collection[str], order: Sequence[str]) -> "Scale":
        """`order` must place every label. It may name tiers that nobody has."""
        if not order:
            raise OptionError(
                f"The score {name!r} holds labels, whose order is not known: "
                f"{listed(sorted(labels))}. List them in `order`, the least adverse first."
            )
        if repeated := sorted({tier for tier in order if order.count(tier) > 1}):
            raise OptionError(f"`order` names {listed(repeated)} twice.")
        ranks = {}
        for label in sorted(labels):
            try:
                ranks[label] = float(order.index(match_label(label, order)))
            except OptionError:
                if not markers([label]):
                    raise OptionError(
                        f"The score {name!r} holds {listed([label])}, which `order` leaves out. "
                        "Give it a place there, or name it in `blanks` if it means no score."
                    ) from None
        tiers = sorted(ranks, key=ranks.__getitem__)
        return Scale(name, "high", tuple(tiers), tuple(map(ranks.__getitem__, tiers)))

    @property
    def sign(self) -> int:
        return -1 if self.adverse == "low" else 1

    def severity_of(self, label: str) -> float:
        """NaN for a label that is neither a tier nor a number."""
        if self.tiers:
            return self.ranks[self.tiers.index(label)] if label in self.tiers else np.nan
        return np.nan if (number := as_number(label)) is None else self.sign * number

    def severity(self, cases: Cases) -> Floats:
        column = cases.columns[self.name]
        if column.levels is None:
            return self.sign * column.values
        by_level = np.array([*map(self.severity_of, column.levels), np.nan])
        return by_level[np.nan_to_num(column.values, nan=-1).astype(np.int64)]

    def cuts(self, severity: Floats, weight: Floats) -> tuple[float, ...]:
        """The severities from which on the score counts as adverse, in rising order."""
        values, sizes = distinct(severity, weight)
        if len(values) < 2:
            raise TableError(f"The score {self.name!r} has fewer than two values, so no cut-off.")
        if len(values) <= (MOST_TIERS if self.tiers else MOST_NUMBERS):
            return tuple(values[1:].tolist())
        return cut_points(values, sizes, PARTS, rounded=not self.tiers)

    def cut_off(self, cut: float) -> float | str:
        """A severity as the user knows it."""
        return self.tiers[self.ranks.index(cut)] if self.tiers else self.sign * cut + 0.0

    def condition(self, cut: float) -> str:
        """The decision that a severity of at least `cut` is adverse, as a user would write it."""
        if not self.tiers:
            return f"{self.name} {'>=' if self.sign > 0 else '<='} {written(self.sign * cut)}"
        worse = (tier for tier, rank in zip(self.tiers, self.ranks, strict=True) if rank >= cut)
        # All are quoted, since a list that begins and ends with a bracket would lose them.
        quoted = ('"{}"'.format(tier.replace('"', '""')) for tier in worse)
        return f"{self.name} in {','.join(quoted)}"


def read_column(table: Table, name: str, layout: Layout, seed: int) -> Dataset:
    """One column with the layout's counts and weights: its values, or a sample if they are many."""
    return load(
        table, Layout(covariates=(name,), counts=layout.counts, weights=layout.weights), seed
    )


def as_labels(table: Table, name: str) -> Table:
    """The table, with a column to be read as labels whatever it holds."""
    options = table.options
    return replace(table, options=replace(options, categorical=(*options.categorical, name)))


def holds_dates(dataset: Dataset) -> bool:
    """Of the column that `read_column` read."""
    return any(it.role == "covariate" and it.kind == "date" for it in dataset.columns)


def distinct(values: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """The values that are not blank, in rising order, and the weight of each."""
    known = ~np.isnan(values)
    found, index = np.unique(values[known], return_inverse=True)
    return found, np.bincount(index, weight[known]).astype(np.float64)


def cut_points(
    values: Floats, sizes: Floats, parts: int, rounded: bool = True
) -> tuple[float, ...]:
    """The starts of all parts but the first, where more than `parts` sorted values are shared out.

    No value counts for more than one part, so that a common one, such as a bail of 0, leaves the
    other parts to the rest.
    """
    for _ in range(10 * parts):  # Capping a size lowers the cap, so this is iterated.
        sizes = np.minimum(sizes, sizes.sum() / parts)
    below = np.concatenate([[0], np.cumsum(sizes)]) / sizes.sum() * parts
    starts = np.unique(np.abs(below[1:-1, None] - np.arange(1, parts)).argmin(axis=0) + 1)

    def roundest(start: int) -> float:
        candidates = (float(f"{values[start]:.{digits}g}") for digits in range(1, 18))
        return next(
            it
            for it in candidates
            if values[0] < it <= values[-1]
            and abs(below[np.searchsorted(values, it)] - below[start]) <= ROUNDING_SLACK
        )

    return tuple(sorted({roundest(it) if rounded else float(values[it]) for it in starts}))


def written(number: float) -> str:
    return repr(float(number) + 0.0).removesuffix(".0")
