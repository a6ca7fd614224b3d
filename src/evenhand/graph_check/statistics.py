"""Tests of conditional independence, from the products of two columns' residuals.

Shah and Peters (2020), "The hardness of conditional independence testing and the generalised
covariance measure"; taken in parts of the population too, so that opposite dependences do not
cancel, as in Scheidegger, Hörrmann and Bühlmann (2022), "The weighted generalised covariance
measure". One pair's statistics are joined by Bonferroni's inequality.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.arrays import Bools, Floats, divide
from evenhand.graph_check.residuals import Held, Shapes
from evenhand.table.cases import Cases

LEAST_ALLOWANCE = 0.01
MISSED_FOR_EACH_SEEN = 4.0
"""Neighbours show only part of what a regression missed. Chosen by simulation."""
MOST_PARTS = 12


@dataclass(frozen=True)
class Dependence:
    effect: float
    """The partial correlation of the two functions of the columns that show it most clearly."""
    strength: float
    """That correlation in standard errors."""
    p_value: float
    largest: float
    """Two standard errors above the largest correlation in the whole population."""
    comparisons: int


def dependences(
    cases: Cases,
    shapes: Mapping[str, Shapes],
    firsts: Sequence[str],
    second: str,
    given: Sequence[str],
) -> list[Dependence | None]:
    """Test each of `firsts` against `second`, on the cases in which none of the columns is blank.

    None where the data cannot show a dependence. Cases come in the order of their clusters.
    """
    names = [*firsts, second, *given]
    complete = np.flatnonzero(~np.any([np.isnan(cases[name]) for name in names], axis=0))
    if len(complete) < 2 or not len(shapes[second].tested):
        return [None] * len(firsts)
    if len(complete) < len(cases):
        cases, shapes = cases.take(complete), {it: shapes[it].take(complete) for it in names}
    held = Held.of(cases, {name: shapes[name] for name in given})
    if held is None:
        return [None] * len(firsts)
    own = held.residuals(np.concatenate([shapes[name].tested for name in firsts]))
    other = held.residuals(shapes[second].tested)
    allowances = _allowances(held, own, other)
    parts = list(_parts(held, [shapes[name] for name in given]))
    correlations, errors = _correlations(held, own, other - held.nearby(other), parts)
    ends = np.cumsum([len(shapes[name].tested) for name in firsts])[:-1]
    by_column = (np.split(it, ends, axis=-1) for it in (correlations, errors, allowances))
    return list(map(_judged, *by_column))


def _allowances(held: Held, own: Floats, other: Floats) -> Floats:
    """The correlation that two regressions could leave by their own fault.

    It is large only where both missed something, which shows as residuals like their neighbours'.
    """
    if held.is_exact:
        return np.zeros((len(other), len(own)))

    def likeness(rows: Floats) -> Floats:
        return divide(
            (rows * held.nearby(rows)) @ held.cases.weight, rows**2 @ held.cases.weight, 0.0
        )

    # Fitting a smooth term leaves neighbours a little unlike. A tenth of the terms show how much.
    terms, fitted = len(held.whitening), 0.0
    if terms:
        some = held.whitening[::10] @ held.terms
        fitted = likeness(some).mean() * terms / max(len(held.cases) - terms, 1)
    missed = [np.maximum(likeness(rows) + fitted, 0) for rows in (other, own)]
    return LEAST_ALLOWANCE + MISSED_FOR_EACH_SEEN * np.sqrt(np.outer(*missed))


def _parts(held: Held, given: Sequence[Shapes]) -> Iterator[Bools]:
    """Everyone; then the largest strata, and the two sides of each column that is held fixed."""
    everyone = np.ones(len(held.cases), bool)
    yield everyone
    sizes = np.bincount(held.strata, held.cases.people)
    if len(sizes) > 1:
        yield from (held.strata == it for it in np.argsort(-sizes, kind="stable")[:MOST_PARTS])
    if len(given) > 1 or any(shape.is_continuous for shape in given):
        for shape in given[:MOST_PARTS]:
            for side in shape.tested[:1] > 0:
                yield from (side, ~side)


def _correlations(
    held: Held, own: Floats, other: Floats, parts: Sequence[Bools]
) -> tuple[Floats, Floats]:
    """Correlations and their standard errors, by part, row of `other` and row of `own`.

    A variance is the largest of three: as seen, as seen by cluster, and as expected. The seen one
    is too small where two rare levels happen never to meet, and the expected one where they do.
    """
    cases, squares = held.cases, own**2
    inside = np.array(parts, np.float64)
    probes = (inside[:, None] * other).reshape(-1, len(cases))
    shrinkage = held.shrinkage()
    scale = probes**2 * cases.weight_squares / shrinkage
    typical = ((inside * _typical_squares(cases, inside))[:, None] * other**2).reshape(scale.shape)
    expected = held.means(squares).T
    variance = np.max([scale @ squares.T, scale @ expected, typical @ expected], axis=0)
    if cases.cluster is not None:
        starts = np.flatnonzero(np.append(True, cases.cluster[1:] != cases.cluster[:-1]))
        for row, probe in enumerate(probes * cases.weight / np.sqrt(shrinkage)):
            totals = np.add.reduceat(own * probe, starts, axis=1)
            variance[row] = np.maximum(variance[row], (totals**2).sum(axis=1))
    shape = len(parts), len(other), len(own)
    spread = np.sqrt(
        ((inside * cases.weight) @ squares.T)[:, None] * (other**2 @ cases.weight)[:, None]
    )
    covariance = ((probes * cases.weight) @ own.T).reshape(shape)
    return divide(covariance, spread, 0.0), divide(np.sqrt(variance).reshape(shape), spread, 0.0)


def _typical_squares(cases: Cases, inside: Floats) -> Floats:
    """Squared weights for parts that may by chance lack the heavy ones: four of those are added."""
    usual = cases.weight_squares.sum() / cases.people.sum()
    added = 4 * ((cases.weight_squares / cases.people).max() - usual)
    spread = divide(added, inside @ cases.weight, 0.0)[:, None]
    return np.asarray(cases.weight * (cases.weight_squares.sum() / cases.weight.sum() + spread))


def _judged(correlations: Floats, errors: Floats, allowances: Floats) -> Dependence | None:
    if not errors.any():
        return None
    size, counts = np.abs(correlations), np.count_nonzero(errors, axis=(1, 2))
    # The whole population gets half of the level, and its parts share the rest.
    shares = np.full(len(counts), 2 * counts[1:].sum())
    shares[0] = counts[0] * (2 if counts[1:].any() else 1)
    beyond = divide(np.maximum(size - allowances, 0), errors, 0.0).max(axis=(1, 2))
    chances = [math.erfc(z / math.sqrt(2)) * max(n, 1) for z, n in zip(beyond, shares, strict=True)]
    strengths = divide(size, errors, 0.0)
    clearest = np.argmax(strengths)
    return Dependence(
        effect=float(size.flat[clearest]),
        strength=float(strengths.flat[clearest]),
        p_value=min(1.0, *chances),
        largest=float((size + 2 * errors)[0].max()),
        comparisons=int(counts.sum()),
    )
