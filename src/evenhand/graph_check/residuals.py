"""The residuals of some columns given a conditioning set.

Discrete columns are conditioned on exactly, by centring within their strata. Continuous ones are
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
"""A number with no more distinct values is discrete."""
PEOPLE_A_STRATUM = 10
"""The customary ten observations for each parameter, be it a stratum's mean or a term."""
ENOUGH_PEOPLE = 1_000
"""For any number of continuous columns. For d of them, 20 * 2^d people are enough too."""
MOST_LEVELS, MOST_TERMS = 12, 200
"""The levels of a column that are tested, and the terms of a regression. These bound the cost."""
NEIGHBOURS = 4
"""The k of the nearest-neighbour mean of the residuals."""
_ROUNDING = 1e-7
_BETWEEN_STRATA = 1e3
"""A distance far beyond the logit of any rank, so that neighbours share a stratum if they can."""
_LOW_FREQUENCIES = 3
"""The cosines of a column that enter the regression before its interactions with levels."""
_CASES_A_BLOCK = 4096


@dataclass(frozen=True)
class Expansion:
    """Basis functions of one column, each array of shape (functions, cases)."""

    tested: Floats
    """Its commonest levels, or a line and a parabola."""
    curves: NDArray[np.float32]
    """Cosines of its ranks. Empty for a discrete column."""
    logit_rank: Floats
    """The logit of each value's rank, which spreads any tail evenly."""
    is_continuous: bool

    @staticmethod
    def of(column: Column, people: Floats) -> "Expansion":
        basis = make_basis(column, people)
        bins = basis.bins(column.values)
        continuous = basis.edges is not None and len(basis.edges) >= FEW_VALUES
        tested = basis.factors[: 2 if continuous else MOST_LEVELS]
        curves = basis.curves[1:] if continuous else basis.curves[:0]
        distinct, rank = np.unique(column.values, return_inverse=True)
        logit_rank = np.log((rank + 1) / (len(distinct) - rank))
        tested, curves = tested.take(bins, axis=1), curves.take(bins, axis=1)
        return Expansion(tested.astype(np.float64), curves, logit_rank, continuous)

    def take(self, index: Ints) -> "Expansion":
        tested, curves = self.tested.take(index, axis=1), self.curves.take(index, axis=1)
        return Expansion(tested, curves, self.logit_rank[index], self.is_continuous)


@dataclass(frozen=True)
class Conditioning:
    """The regression on a conditioning set, for cases in which none of its columns is blank."""

    cases: Cases
    strata: Ints
    terms: Floats
    """Centred in each stratum. Empty where all is counted."""
    whitening: Floats
    """Its rows combine the terms into ones that are orthonormal under the weights."""
    neighbours: tuple[Ints, Ints] | None
    """Each case's point in the conditioning set's space, and each point's nearest others."""

    @staticmethod
    def of(cases: Cases, expansions: Mapping[str, Expansion]) -> "Conditioning | None":
        """None where the people are too few to learn how the continuous columns act."""
        cells, strata = Cells.of(cases, list(expansions))
        no_terms = np.empty((0, len(cases))), np.empty((0, 0))
        continuous = [expansion for expansion in expansions.values() if expansion.is_continuous]
        if not continuous or cells.count * PEOPLE_A_STRATUM <= cases.people.sum():
            return Conditioning(cases, strata, *no_terms, None)
        if cases.people.sum() < min(20 * 2 ** len(continuous), ENOUGH_PEOPLE):
            return None
        discrete = [name for name, expansion in expansions.items() if not expansion.is_continuous]
        strata = Cells.of(cases, discrete)[1]
        most_terms = max(min(MOST_TERMS, len(cases) // PEOPLE_A_STRATUM), len(continuous))
        terms = _terms(continuous, [expansions[name] for name in discrete], most_terms)
        for term, means in zip(terms, _means(terms, strata, cases.weight), strict=True):
            term -= means[strata]
        eigenvalues, axes = np.linalg.eigh(_gram(terms, cases.weight))
        kept = eigenvalues > _ROUNDING * cases.weight.sum()
        whitening = (axes[:, kept] / np.sqrt(eigenvalues[kept])).T
        return Conditioning(cases, strata, terms, whitening, _neighbours(strata, continuous))

    @property
    def is_exact(self) -> bool:
        return self.neighbours is None

    def means(self, values: Floats) -> Floats:
        """Each row's mean in the stratum of each case."""
        return _means(values, self.strata, self.cases.weight).take(self.strata, axis=1)

    def residuals(self, values: Floats) -> Floats:
        residuals = values - self.means(values)
        if len(self.whitening):
            explained = (residuals * self.cases.weight) @ self.terms.T @ self.whitening.T
            residuals -= explained @ self.whitening @ self.terms
        residuals[np.abs(residuals) < _ROUNDING] = 0
        return residuals

    def neighbour_means(self, residuals: Floats) -> Floats:
        """The mean residual of similar people, who share whatever the regression missed."""
        if self.neighbours is None:
            return np.zeros_like(residuals)
        point, nearest = self.neighbours
        means = _means(residuals, point, self.cases.weight)
        total = sum(means.take(others, axis=1) for others in nearest.T)
        return np.asarray(np.take(total, point, axis=1) / nearest.shape[1])

    def one_less_leverage(self) -> Floats:
        """1 - h, by which fitting shrinks a squared residual, as in HC2 (MacKinnon and White 1985).

        The terms' share of h is taken to be equal for all cases, and h is capped at a half.
        """
        cases, strata = self.cases, self.strata
        if cases.cluster is None:
            squares = np.bincount(strata, cases.weight_squares)
        else:
            clusters = np.unique(cases.cluster, return_inverse=True)[1]
            units, unit = np.unique(strata * len(cases) + clusters, return_inverse=True)
            squares = np.bincount(units // len(cases), np.bincount(unit, cases.weight) ** 2)
        stratum_leverage = divide(squares, np.bincount(strata, cases.weight) ** 2)[strata]
        return np.maximum(1 - stratum_leverage - len(self.whitening) / len(cases), 0.5)


def _neighbours(strata: Ints, continuous: Sequence[Expansion]) -> tuple[Ints, Ints]:
    from scipy.spatial import KDTree

    axes = [strata * _BETWEEN_STRATA, *(it.logit_rank for it in continuous)]
    # Two points that differ hardly ever agree in a sum of irrational multiples.
    sums = sum(axis * np.sqrt(number + np.pi) for number, axis in enumerate(axes))
    first, point = np.unique(sums, return_index=True, return_inverse=True)[1:]
    points = np.column_stack(axes)[first]
    others = range(2, min(NEIGHBOURS + 1, len(points)) + 1) or [1]
    # In many dimensions the nearest are costly to find, and hardly nearer than the rest.
    slack = max(0.5, len(continuous) / 4 - 0.5)
    nearest = KDTree(points, balanced_tree=False).query(points, list(others), slack, workers=-1)[1]
    return point, np.asarray(nearest, np.int64)


def _gram(terms: Floats, weight: Floats) -> Floats:
    """X W X', summed over blocks of cases that fit in the processor's cache."""
    gram = np.zeros((len(terms), len(terms)))
    for start in range(0, len(weight), _CASES_A_BLOCK):
        block = slice(start, start + _CASES_A_BLOCK)
        scaled = terms[:, block] * np.sqrt(weight[block])
        gram += scaled @ scaled.T
    return gram


def _terms(
    continuous: Sequence[Expansion], discrete: Sequence[Expansion], most_terms: int
) -> Floats:
    """The regressors, the simplest first: powers, cosines and products. Shape (terms, cases)."""
    lines, parabolas = ([it.tested[degree] for it in continuous] for degree in range(2))
    levels = [level for it in discrete for level in it.tested]
    low_frequency = [cosine for it in continuous for cosine in it.curves[:_LOW_FREQUENCIES]]
    high_frequency = [cosine for it in continuous for cosine in it.curves[_LOW_FREQUENCIES:]]
    products: list[tuple[NDArray[np.floating], ...]] = [
        *((it,) for it in lines + parabolas),
        *combinations(lines, 2),
        *((it,) for it in low_frequency),
        *((line, level) for line in lines for level in levels),
        *((it,) for it in high_frequency),
        *((parabola, other) for parabola in parabolas for other in lines + levels),
        *combinations(parabolas, 2),
        *islice(combinations(lines, 3), most_terms),
    ]
    terms = np.ones((min(most_terms, len(products)), len(lines[0])))
    for term, factors in zip(terms, products, strict=False):
        for factor in factors:
            term *= factor
    return terms


def _means(values: Floats, index: Ints, weight: Floats) -> Floats:
    totals = np.bincount(index, weight)
    sums = [np.bincount(index, row * weight) for row in values]
    return np.reshape(sums, (len(values), len(totals))) / totals
