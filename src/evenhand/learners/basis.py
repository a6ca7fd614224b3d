"""Basis expansions. A column is cut into bins, and a basis function is a value for each bin."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evenhand.arrays import Floats, Ints, indicator
from evenhand.table.cases import Cases, Column

Shapes = NDArray[np.float32]
"""Basis functions, shape (functions, bins)."""

BINS = 1024
"""Quantile bins of a number. A cut-off is located to a thousandth of the people."""
WAVES = 12
"""The cosine series ends at the term before this one."""
SHAPES_IN_PRODUCTS, LEVELS_IN_PRODUCTS = 4, 40
"""How many of a column's functions may interact. These bound the cost of the search."""
MANY_LEVELS = 64
"""Beyond this, labels are random intercepts, whose cost does not grow with their number."""

BINNED = "\0bins of "
"""Before a column's key, the key of its bins among prepared cases."""


def bins_of(cases: Cases, key: str) -> Ints:
    """Each prepared case's bin of one column."""
    return cases[BINNED + key].astype(np.int64)


def bins_under(
    cases: Cases, keys: Iterable[str], settings: Sequence[Mapping[str, float]]
) -> dict[str, Ints]:
    """The bins of some columns: shape (settings, 1) where the settings hold one, else (cases,)."""
    return {
        key: np.array([[int(setting[key])] for setting in settings])
        if key in settings[0]
        else bins_of(cases, key)
        for key in keys
    }


@dataclass(frozen=True)
class Basis:
    edges: Floats | None
    """Between the bins of a number. The last bin of any column holds its blanks."""
    main: Shapes
    """In every model: a straight line, or each level unless there are `many_labels`."""
    curves: Shapes
    """A parabola and cosines of the ranks, orthonormal to the line and to each other."""
    factors: Shapes
    """Standardized shapes that may enter products."""
    ranks: Floats
    """Of each bin, from 0 to 1. That of the blanks is above 1, if there are any."""

    @property
    def size(self) -> int:
        """The number of bins."""
        return len(self.ranks)

    @property
    def many_labels(self) -> bool:
        return self.edges is None and not len(self.main)

    def parts(self, count: int) -> Ints:
        """For each bin, which of about `count` equally full runs it is in. Labels stay apart."""
        runs = (self.ranks * count).astype(int) if self.edges is not None else self.ranks
        return np.cumsum(np.diff(runs, prepend=runs[0]) > 0)

    def bins(self, values: Floats) -> Ints:
        codes = values if self.edges is None else places(self.edges, values)
        return np.where(np.isnan(values), self.size - 1, codes).astype(np.int64)


def places(edges: Floats, values: Floats) -> Ints:
    """`np.searchsorted`, which is three times as quick with the values in order, sort included."""
    order, found = np.argsort(values), np.empty(len(values), np.int64)
    found[order] = np.searchsorted(edges, values[order])
    return found


def make_basis(column: Column, people: Floats) -> Basis:
    """The basis of a column whose cases stand for `people`, shape (cases,)."""
    if column.levels is None:
        return _of_numbers(column.values, people)
    count = len(column.levels) + 1
    share = np.bincount(np.nan_to_num(column.values, nan=count - 1).astype(int), people, count)
    share = share / share.sum()
    common = np.argsort(-share, kind="stable")[: np.count_nonzero(share)]
    shown = common[1:] if len(common) == 2 else common[: MANY_LEVELS + 1]
    levels = indicator(np.arange(count) == shown[:, None])
    factors = _standardized(levels[:LEVELS_IN_PRODUCTS], share)
    main = levels[: 0 if len(levels) > MANY_LEVELS else None]
    return _basis(None, main, levels[:0], factors, np.cumsum(share))


def _of_numbers(values: Floats, people: Floats) -> Basis:
    known = ~np.isnan(values)
    distinct, index = np.unique(values[known], return_inverse=True)
    mass = np.bincount(index, people[known], len(distinct))
    ranks = (np.cumsum(mass) - mass / 2) / max(mass.sum(), np.finfo(float).tiny)
    _, starts, bins = np.unique((ranks * BINS).astype(int), return_index=True, return_inverse=True)
    weight = np.bincount(bins, mass, len(starts))
    centre, rank = (
        np.bincount(bins, mass / weight[bins] * x).astype(float) for x in (distinct, ranks)
    )
    share = np.append(weight, people[~known].sum()) / people.sum()
    shapes = np.pad(_shapes(centre, rank, share[:-1]), ((0, 0), (0, 1)))
    blank = np.eye(1, len(share), len(share) - 1)[: int(share[-1] > 0)]
    factors = np.vstack([shapes[:SHAPES_IN_PRODUCTS], _standardized(blank, share)])
    ranks = np.append(rank, 2 if len(blank) else rank[-1])
    edges = distinct[starts[1:] - 1] / 2 + distinct[starts[1:]] / 2
    return _basis(edges, np.vstack([shapes[:1], blank]), shapes[1:], factors, ranks)


def _shapes(centre: Floats, rank: Floats, share: Floats) -> Floats:
    """x, x^2 and cos(k pi rank), orthonormalized in that order under the bins' `share`s.

    Arguments have shape (bins,). Functions that too few bins cannot tell apart are dropped.
    """
    if len(centre) < 2:
        return np.zeros((0, len(centre)))
    low, high = np.interp([0.02, 0.98], rank, centre)
    # A wild outlier must not squeeze everybody else into one point.
    reach = (high - low) or np.ptp(centre)
    line = np.clip((centre - low) / reach, -1, 2)
    raw = np.vstack(
        [np.ones_like(line), line, line**2, np.cos(np.outer(np.arange(1, WAVES), np.pi * rank))]
    )
    orthogonal, triangle = np.linalg.qr((raw * np.sqrt(share)).T)
    distinct = np.abs(np.diagonal(triangle)) > 1e-9
    shapes: Floats = (orthogonal.T / np.sqrt(share))[distinct][1:]
    return shapes


def _standardized(indicators: Floats, share: Floats) -> Floats:
    """(indicator - mean) / sd. The variance is floored, so that no rare level has high leverage."""
    mean = indicators @ share
    varies = (mean > 0) & (mean < 1 - 1e-12)
    mean = mean[varies, None]
    scaled: Floats = (indicators[varies] - mean) / np.sqrt(np.maximum(mean * (1 - mean), 0.02))
    return scaled


def _basis(
    edges: Floats | None, main: Floats, curves: Floats, factors: Floats, ranks: Floats
) -> Basis:
    main32, curves32, factors32 = (it.astype(np.float32) for it in (main, curves, factors))
    return Basis(edges, main32, curves32, factors32, ranks)
