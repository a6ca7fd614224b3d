"""The smooth learner: additive where that is enough, with products and cut-offs where it is not.

A penalized logistic model starts from straight lines and levels. Score tests on its residuals then
bring in curves, cut-offs and products of columns, in the manner of MARS (Friedman 1991), and last
random intercepts for grids of columns.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from evenhand.arrays import Floats, Ints, totals
from evenhand.learners.basis import Basis, bins_of, bins_under
from evenhand.learners.cells import Setting
from evenhand.learners.folds import CASE
from evenhand.learners.logistic import logistic
from evenhand.learners.smooth.intercepts import (
    Grid,
    Intercepts,
    candidate_grids,
    cells_of,
    variance_component_z,
)
from evenhand.learners.smooth.penalized import PenalizedLogistic
from evenhand.learners.smooth.terms import Term, TermSearch, curve_statistic, design
from evenhand.learners.training import Training
from evenhand.table.cases import GROUP, OUTCOME, Cases

_ROUNDS, _MOST_FURTHER_TERMS, _MOST_GRIDS, _COLUMNS_SEARCHED = 8, 32, 3, 50
"""These bound the cost. What needs more terms is better left to boosted trees."""
_CRITICAL_Z = 3.0
"""For a grid: one-sided p = 0.001, for each of a few dozen."""


@dataclass(frozen=True, eq=False)
class Smooth:
    """logit E[t | x] = b_0 + sum_j b_j term_j(x) + random intercepts + held-out shift."""

    terms: tuple[Term, ...]
    coefficients: Floats
    """The intercept, then those of the terms in order."""
    intercepts: tuple[Intercepts, ...]
    shifts: NDArray[np.float32]
    """By `CASE`: what leaving a fitted case out does to its log odds. The first and last are 0."""
    roughness: float
    """The share of the additive model's loss that further terms took away, if a cut-off or a grid
    is among them. Products alone are smooth."""

    @staticmethod
    def constant(mean: float) -> "Smooth":
        odds = (mean + 1e-12) / (1 - mean + 1e-12)
        return Smooth((), np.log([odds]), (), np.zeros(1, np.float32), 0.0)

    def additive_part(self, bases: Mapping[str, Basis]) -> "Smooth":
        """Only the lines, levels, curves and labels, for a fit `like` it."""
        terms = (it for it in self.terms if len(it) == 1)
        kept = (it for it in terms if it[0][1] is bases[it[0][0]].main or len(it[0][1]) > 1)
        return replace(self, terms=tuple(kept), intercepts=())

    def can_shrink_to(self, keys: Collection[str]) -> bool:
        """Whether the other columns have only their first terms, whose loss needs no new search."""
        others = Counter(key for term in self.terms for key, _ in term if key not in keys)
        in_grids = any(key not in keys for it in self.intercepts for key in it.grid)
        return not in_grids and all(terms == 1 for terms in others.values())

    def __call__(self, cases: Cases, settings: Sequence[Setting] = ({},)) -> Floats:
        keys = {key for term in self.terms for key, _ in term}
        bins = bins_under(cases, keys.union(*(it.grid for it in self.intercepts)), settings)
        # What no setting changes is summed once, and not for each setting.
        shared = self.shifts.take(cases[CASE].astype(np.int64), mode="clip") + self.coefficients[:1]
        own = np.zeros((len(settings), len(cases)))
        for value in self._parts(bins):
            total = shared if value.ndim == 1 else own
            total += value
        return logistic(own + shared)

    def _parts(self, bins: Mapping[str, Ints]) -> Iterable[Floats]:
        start = 1
        for (key, shapes), *others in self.terms:
            value = (self.coefficients[start : start + len(shapes)] @ shapes).take(bins[key])
            for other, shape in others:
                value = value * shape[0].take(bins[other])
            yield value
            start += len(shapes)
        for it in self.intercepts:
            yield it.effects.take(cells_of(it.grid, bins))


def fit_smooth(
    bases: Mapping[str, Basis], training: Training, like: Sequence[Smooth], undersmooth: bool
) -> tuple[Smooth, Floats]:
    """The fit, and its held-out predictions for the training cases, shape (cases,).

    The search for terms is most of the work, and is spared where fits `like` this one have done it.
    """
    training, case = training.without_folds()
    bins = {key: bins_of(training.cases, key) for key in bases}
    fit = PenalizedLogistic(training)
    labels = [key for key, basis in bases.items() if basis.many_labels]
    for key in labels:
        fit.add_intercepts({key: np.arange(bases[key].size)}, bins[key])
    if like and all(it.can_shrink_to(bases) for it in like):
        terms = _add(fit, _terms_of(like, bases), bins)
        additive_loss, has_cut = fit.loss, False
        grids = [it.grid for each in like for it in each.intercepts]
        grids = [grid for grid in grids if len(grid) > 1 or not grid.keys() & labels]
    else:
        terms = _add(fit, [((key, it.main),) for key, it in bases.items() if len(it.main)], bins)
        search = TermSearch(_screened(fit, bases, bins, terms), bins, fit)
        if curves := search.curves():
            terms += _add(fit, curves, bins)
        additive_loss, most = fit.loss, len(terms) + _MOST_FURTHER_TERMS
        for _ in range(_ROUNDS):
            if len(terms) >= most or not (new := search.further_terms()):
                break
            terms += _add(fit, new, bins)
        has_cut = search.has_cut
        grids = list(candidate_grids(_by_importance(bases, terms, fit), len(training.target)))
    _add_grids(fit, grids, bins)
    roughness = 1 - fit.loss / additive_loss if has_cut or len(fit.intercepts) > len(labels) else 0
    if undersmooth:
        fit.undersmooth()
    shift, number = fit.held_out_shift(), training.cases[CASE].astype(np.int64)
    smooth = Smooth(
        tuple(terms),
        fit.coefficients,
        tuple(fit.intercepts),
        totals(number, shift, number.max() + 2).astype(np.float32),
        roughness,
    )
    return smooth, logistic(fit.logit + shift)[case]


def _add(fit: PenalizedLogistic, terms: list[Term], bins: Mapping[str, Ints]) -> list[Term]:
    """Refit with some more terms, which are returned."""
    fit.add_blocks([design(term, bins) for term in terms])
    fit.optimize()
    return terms


def _screened(
    fit: PenalizedLogistic,
    bases: Mapping[str, Basis],
    bins: Mapping[str, Ints],
    terms: Sequence[Term],
) -> Mapping[str, Basis]:
    """The columns with the most effect of their own, straight or curved (Fan and Lv 2008)."""
    if len(bases) <= _COLUMNS_SEARCHED:
        return bases
    effect = dict.fromkeys(bases, 0.0) | {
        term[0][0]: it for term, it in zip(terms, _importance(fit), strict=True)
    }
    score, curvature = fit.score.astype(np.float64), fit.curvature.astype(np.float64)
    for key, basis in bases.items():
        by_bin = (totals(bins[key], it, basis.size) for it in (score, curvature))
        effect[key] += math.inf if key in (GROUP, OUTCOME) else curve_statistic(basis, *by_bin)
    kept = set(sorted(effect, key=effect.__getitem__)[-_COLUMNS_SEARCHED:])
    return {key: basis for key, basis in bases.items() if key in kept}


def _add_grids(fit: PenalizedLogistic, grids: Sequence[Grid], bins: Mapping[str, Ints]) -> None:
    """Forward selection of random intercepts."""
    left = [(grid, cells_of(grid, bins)) for grid in grids]
    for _ in range(min(_MOST_GRIDS, len(grids))):
        score = fit.score.astype(np.float64)
        z = [variance_component_z(cell, score, fit.training) for _, cell in left]
        if max(z) < _CRITICAL_Z:
            break
        fit.add_intercepts(*left.pop(int(np.argmax(z))))
        fit.optimize()


def _importance(fit: PenalizedLogistic) -> Floats:
    """For each term, the sum of b^2 H over its coefficients: about the deviance it explains."""
    return totals(fit.block, fit.coefficients**2 * np.diagonal(fit.hessian))[1:]


def _by_importance(
    bases: Mapping[str, Basis], terms: Sequence[Term], fit: PenalizedLogistic
) -> dict[str, Basis]:
    """The covariates: those of many labels, then the others by the importance of their terms."""
    covariates = (key for key in bases if key not in (GROUP, OUTCOME))
    by_column = {key: math.inf if bases[key].many_labels else 0.0 for key in covariates}
    for term, amount in zip(terms, _importance(fit), strict=True):
        for key in by_column.keys() & dict(term):
            by_column[key] += amount
    return {key: bases[key] for key in sorted(by_column, key=lambda key: -by_column[key])}


def _terms_of(fits: Sequence[Smooth], keys: Collection[str]) -> list[Term]:
    """Each term of these fits once, if it reads only `keys`."""
    distinct = {
        frozenset((key, shapes.tobytes()) for key, shapes in term): term
        for fit in fits
        for term in fit.terms
        if all(key in keys for key, _ in term)
    }
    return list(distinct.values())
