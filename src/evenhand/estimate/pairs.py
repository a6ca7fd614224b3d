"""Pairs of people, one from each of two interventional populations, and means over them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.arrays import Floats, Ints, divide, totals
from evenhand.learners.cells import Cells, well_filled
from evenhand.table.cases import DECISION, GROUP, Cases

MOST_MATCHED = 4
"""Covariates. A few thousand people have close matches in no more dimensions than this."""
PEOPLE_IN_BLOCK = 16
"""Of the smaller group. Closer matches would give each person the same partner every time."""


@dataclass(frozen=True)
class Pairs:
    cases: Ints
    """Shape (2, pairs): the case from the first population, and that from the second."""
    units: Ints
    """Likewise, the person or cluster, between which the sample is independent."""
    signs: Floats
    """Shape (pairs,), with mean 1. They are all 1 unless a weight is negative."""

    def mean(self, values: Floats) -> Floats:
        """Shape (rows, pairs) to (rows,)."""
        return np.asarray(values @ self.signs / len(self.signs))

    def variance(self, values: Floats) -> Floats:
        """Of `mean`, from sampling the people and from drawing the pairs. Shape (rows,).

        Two pairs are dependent if they share a unit (Aronow, Samii and Assenova 2015). With d the
        centred values, D_u their sum over the pairs with unit u, and D_uv over those with u and v:

            (sum_u D_u^2 - sum_(u != v) D_uv^2) / pairs^2,   and at least sum d^2 / pairs^2
        """
        low, high = np.sort(self.units, axis=0)
        apart, count = low != high, len(low)
        unit = np.unique(np.concatenate([low, high[apart]]), return_inverse=True)[1]
        dyad = np.unique(unit[:count][apart] * len(unit) + unit[count:], return_inverse=True)[1]
        variances = []
        for d in (values - self.mean(values)[:, None]) * self.signs:
            by_unit, by_dyad = totals(unit, np.append(d, d[apart])), totals(dyad, d[apart])
            variances.append(max(by_unit @ by_unit - by_dyad @ by_dyad, d @ d))
        return np.array(variances) / count**2


def draw_pairs(
    cases: Cases, weights: Floats, alike: Sequence[str], count: int, random: np.random.Generator
) -> Pairs:
    """Draw from each population by its `weights`, shape (2, cases), and match on `alike`.

    Matching only reorders the draws, so each side keeps its distribution however poor the matches.
    """
    drawn = np.array([systematic(np.abs(it) * cases.weight, count, random) for it in weights])
    drawn = random.permuted(drawn, axis=1)
    signs = np.sign(np.take_along_axis(weights, drawn, axis=1))
    # Signed draws differ in their covariates until they cancel, so they are left independent.
    if alike and (signs > 0).all():
        people = min(cases.people[it != 0].sum() for it in weights)
        depth = int(np.log2(max(min(people, count) / PEOPLE_IN_BLOCK, 1)))
        keys = _matching_keys(cases, alike, depth)
        drawn = np.array([_in_blocks(side, keys, random) for side in drawn])
    product = signs.prod(axis=0)
    return Pairs(drawn, _units(cases, drawn, random), divide(product, product.mean()))


def systematic(weight: Floats, count: int, random: np.random.Generator) -> Ints:
    """Draws in proportion to `weight`, each within 1 of its expected number (Madow 1949)."""
    order = random.permutation(np.flatnonzero(weight))
    ends = np.cumsum(weight[order])
    marks = (np.arange(count) + random.random()) * (ends[-1] / count)
    return np.asarray(order[np.minimum(np.searchsorted(ends, marks), len(order) - 1)])


def _matching_keys(cases: Cases, alike: Sequence[str], depth: int) -> list[Floats]:
    """The cell, if cells are counted. Else, in turn, the covariates that explain most."""
    if well_filled(cases, [*alike, GROUP]):
        return [Cells.of(cases, alike)[1].astype(np.float64)]
    keys, explained = [], []
    decision = cases[DECISION] - np.average(cases[DECISION], weights=cases.weight)
    for name in alike:
        key = np.unique(np.nan_to_num(cases[name], nan=np.inf), return_inverse=True)[1]
        is_number = cases.columns[name].levels is None
        bins = key * min(10, key.max() + 1) // (key.max() + 1) if is_number else key
        sums, sizes = totals(bins, decision * cases.weight), totals(bins, cases.weight)
        explained.append(divide(sums**2, sizes, otherwise=0.0).sum())
        keys.append(key.astype(np.float64))
    chosen = np.argsort(explained, kind="stable")[::-1][:MOST_MATCHED]
    return [keys[chosen[step % len(chosen)]] for step in range(depth)]


def _in_blocks(drawn: Ints, keys: Sequence[Floats], random: np.random.Generator) -> Ints:
    """Sort by the first key, each half by the second, each quarter by the third: a k-d tree.

    Both sides are cut at the same ranks, so draws in the same place are alike.
    """
    places = np.arange(len(drawn))
    for depth, key in enumerate(keys):
        drawn = drawn[np.lexsort((key[drawn], (places << depth) // len(drawn)))]
    if len(keys) > 1:
        drawn = drawn[np.lexsort((random.random(len(drawn)), (places << len(keys)) // len(drawn)))]
    return drawn


def _units(cases: Cases, drawn: Ints, random: np.random.Generator) -> Ints:
    """A draw from a case is one of its people, who are as many as their effective size."""
    if cases.cluster is not None:
        return cases.cluster[drawn]
    sizes = np.round(divide(cases.weight**2, cases.weight_squares, otherwise=1.0))
    people = np.clip(sizes, 1, 1e9).astype(np.int64)
    return np.asarray((np.cumsum(people) - people)[drawn] + random.integers(people[drawn]))
