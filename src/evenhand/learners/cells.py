"""The counted estimator's regression: the mean of each cell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.arrays import Bools, Floats, Ints, divide, totals
from evenhand.table.cases import GROUP, OUTCOME, Cases

Setting = Mapping[str, float]

THIN_CELL = 10
"""People. The usual rule of thumb for a cell's mean and variance to be estimable."""
MOST_IN_THIN_CELLS = 0.05
"""The share of people whose stratum may be thin in an arm that stands for them."""
FEW_STRATA, MANY_STRATA = 8, 200
"""With few strata a learner has nothing to pool. Among many, it must tell which are void.
Neither excuses a cell of a few clusters: its mean absorbs their variance."""
GROUP_WORTH_LEARNING = 200
"""People. A smaller group's interval is wide whichever way it is estimated."""


@dataclass(frozen=True)
class Cells:
    """Numbers the combinations of some columns that occur. Any other gets the number `count`."""

    steps: tuple[tuple[str, Floats, Ints], ...]
    """Each column with its values, and the combinations that occur up to it."""
    count: int

    @staticmethod
    def of(cases: Cases, keys: Sequence[str]) -> tuple["Cells", Ints]:
        """The cells of these columns, and each case's cell, shape (cases,)."""
        steps, count, index = [], 1, np.zeros(len(cases), np.int64)
        for key in keys:
            values, codes = np.unique(_comparable(cases[key]), return_inverse=True)
            combinations, index = np.unique(index * len(values) + codes, return_inverse=True)
            steps.append((key, values, combinations))
            count = len(combinations)
        return Cells(tuple(steps), count), index

    def find(self, cases: Cases, settings: Sequence[Setting]) -> Ints:
        """The cell of each case under each setting, shape (settings, cases)."""
        index = np.zeros((len(settings), len(cases)), np.int64)
        occurs = np.ones(index.shape, bool)
        for key, values, combinations in self.steps:
            held = key in settings[0]
            wanted = np.array([[s[key]] for s in settings]) if held else _comparable(cases[key])
            codes = np.minimum(np.searchsorted(values, wanted), len(values) - 1)
            combination = index * len(values) + codes
            index = np.minimum(np.searchsorted(combinations, combination), len(combinations) - 1)
            occurs &= (values[codes] == wanted) & (combinations[index] == combination)
        return np.where(occurs, index, self.count)


def _comparable(values: Floats) -> Floats:
    return np.where(np.isnan(values), np.inf, values)


@dataclass(frozen=True, eq=False)
class CellMeans:
    """The saturated regression: sum(w t) / sum(w) within each cell."""

    cells: Cells
    means: Floats
    sizes: Floats
    """Each cell's effective sample size, sum(w)^2 / sum(w^2) (Kish 1965)."""
    otherwise: "CellMeans | float"
    """What stands in for an empty cell. Its users widen their intervals for doing so."""

    @staticmethod
    def fit(
        cells: Cells,
        index: Ints,
        target: Floats,
        weight: Floats,
        weight_squares: Floats,
        otherwise: "CellMeans | float",
    ) -> "CellMeans":
        def total(values: Floats) -> Floats:
            return totals(index, values, cells.count + 1)

        weights = total(weight)
        sizes = divide(weights**2, total(weight_squares), otherwise=0.0)
        return CellMeans(cells, divide(total(weight * target), weights), sizes, otherwise)

    def __call__(self, cases: Cases, settings: Sequence[Setting] = ({},)) -> Floats:
        means: Floats = self.means[self.cells.find(cases, settings)]
        if not (empty := np.isnan(means)).any():
            return means
        fallback = self.otherwise(cases, settings) if callable(self.otherwise) else self.otherwise
        return np.where(empty, fallback, means)


def well_filled(cases: Cases, keys: Sequence[str]) -> bool:
    """Whether counting these columns' cells loses next to nothing against a learner.

    Every arm needs enough people in the strata of nearly all those whose risk it stands for: each
    group in those of everyone, and its innocent and its guilty in those of that group.
    """
    covariates = [key for key in keys if key not in (GROUP, OUTCOME)]
    if len(cases) > FEW_STRATA**2 and any(_mostly_distinct(cases, key) for key in covariates):
        return False
    strata, stratum = Cells.of(cases, covariates)
    if strata.count <= (FEW_STRATA if cases.cluster is None else 1):
        return True
    if strata.count * THIN_CELL * (1 - MOST_IN_THIN_CELLS) > cases.people.sum():
        return False
    everyone = np.ones(len(cases), bool)
    groups = [everyone]
    if GROUP in keys:
        each = (cases[GROUP] == group for group in np.unique(cases[GROUP]))
        groups = [it for it in each if cases.people[it].sum() >= GROUP_WORTH_LEARNING] or groups
    arms = [(group, everyone) for group in groups]
    if OUTCOME in keys:
        arms += [(group & (cases[OUTCOME] == y), group) for group in groups for y in (0, 1)]
    cluster = None if cases.cluster is None else np.unique(cases.cluster, return_inverse=True)[1]

    def units(among: Bools) -> Floats:
        """The independent units in each stratum: its clusters, or else its people."""
        if cluster is None:
            return totals(stratum[among], cases.people[among], strata.count)
        pairs = np.unique(cluster[among] * strata.count + stratum[among])
        return totals(pairs % strata.count, np.ones(len(pairs)), strata.count)

    def is_filled(arm: Bools, population: Bools) -> bool:
        size = units(arm)
        if strata.count <= MANY_STRATA:
            # A cell that should be full and is empty shows a lack of overlap, which needs no model.
            share = cases.people[arm].sum() / cases.people[population].sum()
            excused = size == 0 if cluster is not None else True
            size = np.maximum(size, excused * share * units(population))
        in_thin = size[stratum[population]] < THIN_CELL
        return bool(np.average(in_thin, weights=cases.people[population]) <= MOST_IN_THIN_CELLS)

    return all(is_filled(*it) for it in arms if it[0].any())


def _mostly_distinct(cases: Cases, key: str) -> bool:
    column = cases.columns[key]
    return column.levels is None and len(np.unique(column.values)) > cases.people.sum() / 2
