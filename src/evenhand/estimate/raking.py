"""Weights that make the rows with a decision stand for all, where blanks follow a confounder.

Such blanks bias no risk at any value of the confounder, but they change the population that the
risks are averaged over. Raking (Deming and Stephan 1940) restores each confounder's distribution.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.arrays import Bools, Floats, divide, totals
from evenhand.table.cases import DECISION, Cases
from evenhand.table.levels import Levels

LEAST_SHIFT = 0.01
"""In total variation. Less moves a gap by under a hundredth of its range over the confounder."""
LEAST_DECIDED = 0.01
"""A share of a bin. Fewer are stray entries, which cannot stand for the rest."""
_BINS, _SWEEPS = 20, 20
"""These bound the work. Five bins already remove nine tenths of a shift (Cochran 1968)."""
_EXPONENT = 5.0
"""A chi-square exceeds k + 2 sqrt(k x) + 2 x with probability under exp(-x) (Laurent and
Massart 2000). That needs no distribution function, and so no import of SciPy."""


@dataclass(frozen=True, eq=False)
class Raking:
    """Holds no data, so that it can travel to where the rows are."""

    margins: tuple[Levels, ...]
    factors: tuple[Floats, ...]
    undecided: tuple[Bools, ...]
    """Like `factors`, for each margin's bins. The last is the blanks', and is left as it is."""

    @staticmethod
    def of(cases: Cases, confounders: Sequence[str]) -> "Raking | None":
        """`DECISION` marks the rows without one. None where they follow no confounder."""
        margins = [it for name in confounders if _is_shifted(cases, it := _binned(cases, name))]
        if not margins:
            return None
        decided = cases[DECISION] == 0
        undecided = [
            _by_bin(cases, it, decided) < LEAST_DECIDED * _by_bin(cases, it, True) for it in margins
        ]
        factors = [np.ones(len(it)) for it in undecided]
        raking = Raking(tuple(margins), tuple(factors), tuple(undecided))
        cases = cases.take(~raking.is_undecided(cases))
        weight, bins = cases.weight * (cases[DECISION] == 0), [it.index(cases) for it in margins]
        wanted = [_by_bin(cases, it, True) for it in margins]
        for _ in range(_SWEEPS):
            for index, whole, factor in zip(bins, wanted, factors, strict=True):
                held = totals(index, weight, len(whole))[:-1]
                # Only the proportions are matched, so the rows with a blank keep their share.
                step = np.append(divide(whole[:-1] * held.sum(), held * whole.sum(), 1.0), 1.0)
                weight = weight * step[index]
                factor *= step
        return raking

    def __call__(self, cases: Cases) -> Cases:
        each = (it[bins.index(cases)] for bins, it in zip(self.margins, self.factors, strict=True))
        return cases.reweighted(np.prod([*each], axis=0))

    def is_undecided(self, cases: Cases) -> Bools:
        """Who is of a kind that hardly ever has a decision, and so cannot be stood for."""
        each = zip(self.margins, self.undecided, strict=True)
        return np.asarray(np.any([it[bins.index(cases)] for bins, it in each], axis=0))


def _binned(cases: Cases, name: str) -> Levels:
    column = cases.columns[name]
    if column.levels is not None:
        return Levels(name, "labels", False, column.levels)
    known = cases.take(cases.complete([name]))
    starts, place = np.unique(known[name], return_inverse=True)
    if len(starts) > _BINS:
        below = np.cumsum(totals(place, known.weight))
        ends = np.unique(np.searchsorted(below, below[-1] * np.arange(1, _BINS) / _BINS))
        # A value that many share, such as an income of 0, is then a bin of its own.
        common = ends[np.diff(below, prepend=0)[ends] > below[-1] / _BINS]
        starts = starts[np.unique(np.r_[0, common, ends + 1].clip(0, len(starts) - 1))]
    return Levels(name, "bands", True, tuple(map(str, starts)), tuple(starts[1:].tolist()))


def _by_bin(cases: Cases, bins: Levels, among: Bools | bool, squares: bool = False) -> Floats:
    """With 0 for a blank confounder: it is often blank because the decision is."""
    weight = (cases.weight_squares if squares else cases.weight) * among
    return np.append(totals(bins.index(cases), weight, len(bins.labels) + 1)[:-1], 0.0)


def _is_shifted(cases: Cases, bins: Levels) -> bool:
    """Whether those with a decision differ from everyone, by enough and beyond chance."""
    whole, decided = _by_bin(cases, bins, True), _by_bin(cases, bins, cases[DECISION] == 0)
    share = float(divide(decided.sum(), whole.sum(), otherwise=0.0))
    residual, freedom = decided - share * whole, np.count_nonzero(whole) - 1
    if np.abs(residual).sum() / 2 <= LEAST_SHIFT * decided.sum():
        return False
    variance = share * (1 - share) * _by_bin(cases, bins, True, squares=True)
    statistic = divide(residual**2, variance, otherwise=0.0).sum()
    return bool(statistic > freedom + 2 * math.sqrt(freedom * _EXPONENT) + 2 * _EXPONENT)
