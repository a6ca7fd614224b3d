"""What is left of some columns once others are held fixed.

Discrete columns are held fixed exactly, by centring within their strata. Continuous ones are
regressed out with curves and products: one least-squares fit serves every column tested against
the same node, which a graph with thousands of pairs needs.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np
from numpy.typing import NDArray

from evenhand.arrays import Floats, Ints, divide
from evenhand.learners.basis import make_basis
from evenhand.learners.cells import Cells
from evenhand.table.cases import Cases, Column

FEW_VALUES = 10
PEOPLE_A_STRATUM = 10
ENOUGH_PEOPLE = 1_000
MOST_LEVELS = 12
MOST_TERMS = 200
NEIGHBOURS = 4

_ROUNDING = 1e-7
_FAR = 1e3
_SLOW_WAVES = 3
_AT_ONCE = 4096


@dataclass(frozen=True)
class Shapes:
    """Functions of one column, each a row with a value for every case."""

    tested: Floats
    """Its commonest levels, or a line and a parabola."""
    curves: NDArray[np.float32]
    place: Floats
    """The logit of each value's rank, which spreads any tail evenly."""
    is_continuous: bool

    @staticmethod
    def of(column: Column, people: Floats) -> "Shapes":
        basis = make_basis(column, people)
        bins = basis.bins(column.values)
        continuous = basis.edges is not None and len(basis.edges) >= FEW_VALUES
        tested = basis.factors[: 2 if continuous else MOST_LEVELS]
        curves = basis.curves[1:] if continuous else basis.curves[:0]
        distinct, rank = np.unique(column.values, return_inverse=True)
        place = np.log((rank + 1) / (len(distinct) - rank))
        tested, curves = tested.take(bins, axis=1), curves.take(bins, axis=1)
        return Shapes(tested.astype(np.float64), curves, place, continuous)

    def take(self, index: Ints) -> "Shapes":
        tested, curves = self.tested.take(index, axis=1), self.curves.take(index, axis=1)
        return Shapes(tested, curves, self.place[index], self.is_continuous)


@dataclass(frozen=True)
class Held:
    """Some columns held fixed, on cases in which none of them is blank."""

    cases: Cases
    strata: Ints
    terms: Floats
    """Centred in each stratum. Empty where all is counted."""
    whitening: Floats
    """Its rows combine the terms into ones that are orthonormal under the weights."""
    neighbours: tuple[Ints, Ints] | None
    """Each case's point among the held columns, and each point's nearest others."""

    @staticmethod
    def of(cases: Cases, shapes: Mapping[str, Shapes]) -> "Held | None":
        """None where the people are too few to learn how the continuous columns act."""
        cells, strata = Cells.of(cases, list(shapes))
        nothing = np.empty((0, len(cases))), np.empty((0, 0))
        smooth = [shape for shape in shapes.values() if shape.is_continuous]
        if not smooth or cells.count * PEOPLE_A_STRATUM <= cases.people.sum():
            return Held(cases, strata, *nothing, None)
        if cases.people.sum() < min(20 * 2 ** len(smooth), ENOUGH_PEOPLE):
            return None
        discrete = [name for name, shape in shapes.items() if not shape.is_continuous]
        strata = Cells.of(cases, discrete)[1]
        room = max(min(MOST_TERMS, len(cases) // PEOPLE_A_STRATUM), len(smooth))
        terms = _terms(smooth, [shapes[name] for name in discrete], room)
        for term, means in zip(terms, _means(terms, strata, cases.weight), strict=True):
            term -= means[strata]
        spread, axes = np.linalg.eigh(_gram(terms, cases.weight))
        kept = spread > _ROUNDING * cases.weight.sum()
        whitening = (axes[:, kept] / np.sqrt(spread[kept])).T
        return Held(cases, strata, terms, whitening, _neighbours(strata, smooth))

    @property
    def is_exact(self) -> bool:
        return self.neighbours is None

    def means(self, values: Floats) -> Floats:
        """Each row's mean in the stratum of each case."""
        return _means(values, self.strata, self.cases.weight).take(self.strata, axis=1)

    def residuals(self, values: Floats) -> Floats:
        left = values - self.means(values)
        if len(self.whitening):
            explained = (left * self.cases.weight) @ self.terms.T @ self.whitening.T
            left -= explained @ self.whitening @ self.terms
        left[np.abs(left) < _ROUNDING] = 0
        return left

    def nearby(self, residuals: Floats) -> Floats:
        """The mean residual of similar people, who share whatever the regression missed."""
        if self.neighbours is None:
            return np.zeros_like(residuals)
        point, nearest = self.neighbours
        means = _means(residuals, point, self.cases.weight)
        total = sum(means.take(others, axis=1) for others in nearest.T)
        return np.asarray(np.take(total, point, axis=1) / nearest.shape[1])

    def shrinkage(self) -> Floats:
        """The factor by which fitting has made each case's squared residual too small."""
        cases, strata = self.cases, self.strata
        if cases.cluster is None:
            squares = np.bincount(strata, cases.weight_squares)
        else:
            clusters = np.unique(cases.cluster, return_inverse=True)[1]
            units, unit = np.unique(strata * len(cases) + clusters, return_inverse=True)
            squares = np.bincount(units // len(cases), np.bincount(unit, cases.weight) ** 2)
        own_share = divide(squares, np.bincount(strata, cases.weight) ** 2)[strata]
        return np.maximum(1 - own_share - len(self.whitening) / len(cases), 0.5)


def _neighbours(strata: Ints, smooth: Sequence[Shapes]) -> tuple[Ints, Ints]:
    from scipy.spatial import KDTree

    axes = [strata * _FAR, *(it.place for it in smooth)]
    # Two points that differ hardly ever agree in a sum of irrational multiples.
    sums = sum(axis * np.sqrt(number + np.pi) for number, axis in enumerate(axes))
    first, point = np.unique(sums, return_index=True, return_inverse=True)[1:]
    points = np.column_stack(axes)[first]
    others = range(2, min(NEIGHBOURS + 1, len(points)) + 1) or [1]
    # In many dimensions the nearest are costly to find, and hardly nearer than the rest.
    slack = max(0.5, len(smooth) / 4 - 0.5)
    nearest = KDTree(points, balanced_tree=False).query(points, list(others), slack, workers=-1)[1]
    return point, np.asarray(nearest, np.int64)


def _gram(terms: Floats, weight: Floats) -> Floats:
    """A few cases at a time, which keeps them in the processor's cache."""
    gram = np.zeros((len(terms), len(terms)))
    for start in range(0, len(weight), _AT_ONCE):
        scaled = terms[:, start : start + _AT_ONCE] * np.sqrt(weight[start : start + _AT_ONCE])
        gram += scaled @ scaled.T
    return gram


def _terms(smooth: Sequence[Shapes], discrete: Sequence[Shapes], room: int) -> Floats:
    """As many as there is room for, the plainest first."""
    lines, parabolas = ([it.tested[degree] for it in smooth] for degree in range(2))
    levels = [level for it in discrete for level in it.tested]
    slow = [wave for it in smooth for wave in it.curves[:_SLOW_WAVES]]
    fast = [wave for it in smooth for wave in it.curves[_SLOW_WAVES:]]
    products: list[tuple[NDArray[np.floating], ...]] = [
        *((it,) for it in lines + parabolas),
        *combinations(lines, 2),
        *((it,) for it in slow),
        *((line, level) for line in lines for level in levels),
        *((it,) for it in fast),
        *((parabola, other) for parabola in parabolas for other in lines + levels),
        *combinations(parabolas, 2),
        *islice(combinations(lines, 3), room),
    ]
    terms = np.ones((min(room, len(products)), len(lines[0])))
    for term, factors in zip(terms, products, strict=False):
        for factor in factors:
            term *= factor
    return terms


def _means(values: Floats, index: Ints, weight: Floats) -> Floats:
    totals = np.bincount(index, weight)
    sums = [np.bincount(index, row * weight) for row in values]
    return np.reshape(sums, (len(values), len(totals))) / totals
