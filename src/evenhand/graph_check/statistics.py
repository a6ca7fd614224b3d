"""Tests of conditional independence, from the products of two columns' residuals.

Shah and Peters (2020), "The hardness of conditional independence testing and the generalised
covariance measure"; taken in subgroups of the population too, so that opposite dependences do not
cancel, as in Scheidegger, Hörrmann and Bühlmann (2022), "The weighted generalised covariance
measure". One pair's statistics are joined by Bonferroni's inequality.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.arrays import Bools, Floats, divide
from evenhand.graph_check.residuals import Conditioning, Expansion
from evenhand.table.cases import Cases

LEAST_BIAS = 0.01
"""A convention: after a regression, a partial correlation below this is never evidence."""
BIAS_FACTOR = 4.0
"""Neighbours' residuals show only part of a regression's misfit. Chosen by simulation."""
MOST_SUBGROUPS = 12


@dataclass(frozen=True)
class Dependence:
    effect: float
    """The partial correlation of the two functions of the columns that show it most clearly."""
    z_score: float
    """That correlation in standard errors."""
    p_value: float
    upper_limit: float
    """Two standard errors above the largest correlation in the whole population."""
    comparisons: int


def dependences(
    cases: Cases,
    expansions: Mapping[str, Expansion],
    firsts: Sequence[str],
    second: str,
    given: Sequence[str],
) -> list[Dependence | None]:
    """Test each of `firsts` against `second`, on the cases in which none of the columns is blank.

    None where the data cannot show a dependence. Cases come in the order of their clusters.
    """
    names = [*firsts, second, *given]
    complete = np.flatnonzero(~np.any([np.isnan(cases[name]) for name in names], axis=0))
    if len(complete) < 2 or not len(expansions[second].tested):
        return [None] * len(firsts)
    if len(complete) < len(cases):
        cases = cases.take(complete)
        expansions = {name: expansions[name].take(complete) for name in names}
    conditioning = Conditioning.of(cases, {name: expansions[name] for name in given})
    if conditioning is None:
        return [None] * len(firsts)
    own = conditioning.residuals(np.concatenate([expansions[name].tested for name in firsts]))
    other = conditioning.residuals(expansions[second].tested)
    bias_bounds = _bias_bounds(conditioning, own, other)
    subgroups = list(_subgroups(conditioning, [expansions[name] for name in given]))
    correlations, errors = _correlations(
        conditioning, own, other - conditioning.neighbour_means(other), subgroups
    )
    ends = np.cumsum([len(expansions[name].tested) for name in firsts])[:-1]
    by_column = (np.split(it, ends, axis=-1) for it in (correlations, errors, bias_bounds))
    return list(map(_dependence, *by_column))


def _bias_bounds(conditioning: Conditioning, own: Floats, other: Floats) -> Floats:
    """The residual correlation that misfit alone could cause, by row of `other` and of `own`.

    It is the product of the two regressions' errors (Shah and Peters 2020), each judged
    by the correlation of its residuals with their neighbours'.
    """
    if conditioning.is_exact:
        return np.zeros((len(other), len(own)))

    def neighbour_correlation(rows: Floats) -> Floats:
        weight = conditioning.cases.weight
        return divide((rows * conditioning.neighbour_means(rows)) @ weight, rows**2 @ weight, 0.0)

    # Fitting biases that correlation downwards. Every tenth term estimates by how much.
    terms, fitted = len(conditioning.whitening), 0.0
    if terms:
        some = conditioning.whitening[::10] @ conditioning.terms
        residual_freedom = max(len(conditioning.cases) - terms, 1)
        fitted = neighbour_correlation(some).mean() * terms / residual_freedom
    misfit = [np.maximum(neighbour_correlation(rows) + fitted, 0) for rows in (other, own)]
    return LEAST_BIAS + BIAS_FACTOR * np.sqrt(np.outer(*misfit))


def _subgroups(conditioning: Conditioning, given: Sequence[Expansion]) -> Iterator[Bools]:
    """Everyone; then the largest strata, and the two sides of each conditioning column."""
    everyone = np.ones(len(conditioning.cases), bool)
    yield everyone
    sizes = np.bincount(conditioning.strata, conditioning.cases.people)
    if len(sizes) > 1:
        yield from (
            conditioning.strata == it for it in np.argsort(-sizes, kind="stable")[:MOST_SUBGROUPS]
        )
    if len(given) > 1 or any(column.is_continuous for column in given):
        for column in given[:MOST_SUBGROUPS]:
            for side in column.tested[:1] > 0:
                yield from (side, ~side)


def _correlations(
    conditioning: Conditioning, own: Floats, other: Floats, subgroups: Sequence[Bools]
) -> tuple[Floats, Floats]:
    """Correlations and their standard errors, by subgroup, row of `other` and row of `own`.

    A variance is the largest of three: the sandwich, the cluster-robust sandwich, and that under
    independence. A sandwich is too small where two rare levels happen never to meet, and the last
    where they do.
    """
    cases, squares = conditioning.cases, own**2
    inside = np.array(subgroups, np.float64)
    masked = (inside[:, None] * other).reshape(-1, len(cases))
    one_less_leverage = conditioning.one_less_leverage()
    scale = masked**2 * cases.weight_squares / one_less_leverage
    typical = ((inside * _typical_squares(cases, inside))[:, None] * other**2).reshape(scale.shape)
    expected = conditioning.means(squares).T
    variance = np.max([scale @ squares.T, scale @ expected, typical @ expected], axis=0)
    if cases.cluster is not None:
        starts = np.flatnonzero(np.append(True, cases.cluster[1:] != cases.cluster[:-1]))
        for row, product in enumerate(masked * cases.weight / np.sqrt(one_less_leverage)):
            totals = np.add.reduceat(own * product, starts, axis=1)
            variance[row] = np.maximum(variance[row], (totals**2).sum(axis=1))
    shape = len(subgroups), len(other), len(own)
    spread = np.sqrt(
        ((inside * cases.weight) @ squares.T)[:, None] * (other**2 @ cases.weight)[:, None]
    )
    covariance = ((masked * cases.weight) @ own.T).reshape(shape)
    return divide(covariance, spread, 0.0), divide(np.sqrt(variance).reshape(shape), spread, 0.0)


def _typical_squares(cases: Cases, inside: Floats) -> Floats:
    """Expected squared weights. A subgroup may lack heavy people by chance, so each gains four."""
    usual = cases.weight_squares.sum() / cases.people.sum()
    added = 4 * ((cases.weight_squares / cases.people).max() - usual)
    spread = divide(added, inside @ cases.weight, 0.0)[:, None]
    return np.asarray(cases.weight * (cases.weight_squares.sum() / cases.weight.sum() + spread))


def _dependence(correlations: Floats, errors: Floats, bias_bounds: Floats) -> Dependence | None:
    if not errors.any():
        return None
    size, counts = np.abs(correlations), np.count_nonzero(errors, axis=(1, 2))
    # The whole population gets half of the level, and its subgroups share the rest.
    bonferroni = np.full(len(counts), 2 * counts[1:].sum())
    bonferroni[0] = counts[0] * (2 if counts[1:].any() else 1)
    excess_z = divide(np.maximum(size - bias_bounds, 0), errors, 0.0).max(axis=(1, 2))
    p_values = [
        math.erfc(z / math.sqrt(2)) * max(n, 1) for z, n in zip(excess_z, bonferroni, strict=True)
    ]
    z_scores = divide(size, errors, 0.0)
    clearest = np.argmax(z_scores)
    return Dependence(
        effect=float(size.flat[clearest]),
        z_score=float(z_scores.flat[clearest]),
        p_value=min(1.0, *p_values),
        upper_limit=float((size + 2 * errors)[0].max()),
        comparisons=int(counts.sum()),
    )
