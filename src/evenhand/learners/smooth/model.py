"""The smooth learner: additive where that is enough, with products and cut-offs where it is not.

A penalized logistic model starts from straight lines and levels. Score tests on its residuals then
bring in curves, cut-offs and products of columns, in the manner of MARS (Friedman 1991).
"""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from evenhand.arrays import Floats, one_thread, totals
from evenhand.learners.basis import Basis, bins_of
from evenhand.learners.cells import Setting
from evenhand.learners.folds import FOLD, FOLDS
from evenhand.learners.logistic import logistic
from evenhand.learners.smooth.grids import CellEffects, GridSearch, possible_grids
from evenhand.learners.smooth.penalized import PenalizedLogistic
from evenhand.learners.smooth.terms import Term, TermSearch, design
from evenhand.table.cases import GROUP, OUTCOME, Cases

_ROUNDS = 9
"""Of forward selection. It bounds the cost: most searches end by themselves in two or three."""


@dataclass(frozen=True, eq=False)
class Smooth:
    """logit E[t | x] = b_0 + sum_j b_j term_j(x) + cell effects, with b from the case's fold."""

    terms: tuple[Term, ...]
    coefficients: Floats
    """Shape (folds, coefficients), each row fitted without its fold: the intercept comes first."""
    cell_effects: tuple[CellEffects, ...]

    def can_shrink_to(self, keys: Collection[str]) -> bool:
        """Whether the other columns have only their first terms, whose loss needs no new search."""
        others = Counter(key for term in self.terms for key, _ in term if key not in keys)
        in_grids = any(key not in keys for it in self.cell_effects for key in it.grid)
        return not in_grids and all(terms == 1 for terms in others.values())

    def __call__(self, cases: Cases, settings: Sequence[Setting] = ({},)) -> Floats:
        fold = cases[FOLD].astype(np.int64)
        bins = {
            key: np.array([[int(s[key])] for s in settings])
            if key in settings[0]
            else bins_of(cases, key)
            for key in {key for term in self.terms for key, _ in term}.union(
                *(it.grid for it in self.cell_effects)
            )
        }
        shared, own = self.coefficients[fold, 0], np.zeros((len(settings), len(cases)))
        start = 1
        for (key, shapes), *others in self.terms:
            by_fold = self.coefficients[:, start : start + len(shapes)] @ shapes
            value = by_fold.ravel()[fold * shapes.shape[1] + bins[key]]
            for other, shape in others:
                value = value * shape[0][bins[other]]
            total = shared if value.ndim == 1 else own
            total += value
            start += len(shapes)
        return logistic(own + sum((it(bins, fold) for it in self.cell_effects), shared))


def fit_smooth(
    bases: Mapping[str, Basis],
    cases: Cases,
    target: Floats,
    weight: Floats,
    relative_weight: Floats,
    like: Sequence[Smooth] = (),
) -> Smooth:
    """The cases come in the order of their folds, and a weight of 1 is worth one observation.

    The search for terms is most of the work, and is spared where fits `like` this one have done it.
    """
    bins = {key: bins_of(cases, key) for key in bases}
    starts = np.searchsorted(cases[FOLD], np.arange(FOLDS + 1)).tolist()
    cluster = None if cases.cluster is None else np.unique(cases.cluster, return_inverse=True)[1]
    fit = PenalizedLogistic(
        target, weight, relative_weight, [slice(*ends) for ends in pairwise(starts)], cluster
    )
    labels = {
        key: fit.add_labels(bins[key], basis.size)
        for key, basis in bases.items()
        if basis.many_labels
    }
    with one_thread():
        if like and all(it.can_shrink_to(bases) for it in like):
            terms = _terms_of(like, bins)
            fit.add([design(term, bins) for term in terms])
            grids = [it.grid for each in like for it in each.cell_effects]
        else:
            terms = _searched(TermSearch(bases, bins, fit))
            grids = list(possible_grids(_by_importance(bases, terms, fit), len(target)))
        by_fold = fit.without_each_fold()
        cells = GridSearch(bins, cases[FOLD].astype(np.int64), fit, by_fold)
        cells.add_labels({key: it.penalty for key, it in labels.items()}, bases)
        cells.add_best(grids)
    return Smooth(tuple(terms), by_fold, tuple(cells.found))


def _by_importance(
    bases: Mapping[str, Basis], terms: Sequence[Term], fit: PenalizedLogistic
) -> dict[str, Basis]:
    """The covariates, by the sum of b^2 H over the coefficients of their terms."""
    moved = totals(fit.block, fit.coefficients**2 * np.diag(fit.hessians.sum(axis=0)))[1:]
    covariates = (key for key in bases if key not in (GROUP, OUTCOME))
    by_column = {key: -math.inf if bases[key].many_labels else 0.0 for key in covariates}
    for term, amount in zip(terms, moved, strict=True):
        for key in by_column.keys() & dict(term):
            by_column[key] -= amount
    return {key: bases[key] for key in sorted(by_column, key=by_column.__getitem__)}


def _searched(search: TermSearch) -> list[Term]:
    terms, new = list[Term](), search.first_terms()
    for remaining in reversed(range(_ROUNDS)):
        search.fit.add([design(term, search.bins) for term in new])
        terms += new
        if not (remaining and (new := search.further_terms())):
            break
    return terms


def _terms_of(fits: Sequence[Smooth], keys: Collection[str]) -> list[Term]:
    """Each term of these fits once, if it reads only `keys`."""
    distinct = {
        frozenset((key, shapes.tobytes()) for key, shapes in term): term
        for fit in fits
        for term in fit.terms
        if all(key in keys for key, _ in term)
    }
    return list(distinct.values())
