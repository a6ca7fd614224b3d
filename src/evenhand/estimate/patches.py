"""Voids that no single covariate shows, such as everyone whose two scores are alike.

A learner can miss one altogether. So each pair of numbers is laid out as a grid, in which an arm
must not leave more cells empty than its fitted chances allow.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from evenhand.arrays import Bools, Floats, Ints, divide, totals
from evenhand.estimate.overlap import Arms, too_many_empty
from evenhand.learners.basis import BINS
from evenhand.learners.smooth import bins_of
from evenhand.table.cases import Cases

MOST_COLUMNS = 8
_PEOPLE_A_CELL = 8
_FEWEST_PARTS, _MOST_PARTS = 4, 64
_TRUST_IN_THE_FIT = 0.75


@dataclass(frozen=True, eq=False)
class Patch:
    """Where in the grid of two columns one arm has no overlap."""

    arm: int
    parts: Mapping[str, Ints]
    """For each of the two, the part that each of its bins is in."""
    lacking: Bools

    def holds(self, cases: Cases) -> Bools:
        places = (part[bins_of(cases, key)] for key, part in self.parts.items())
        return np.asarray(self.lacking[*places])


def find_patches(arms: Arms) -> Iterator[Patch]:
    weight, bases = arms.fits.weight, arms.fits.prepare.bases
    numbers = {key: bins for key, bins in arms.bins.items() if bases[key].edges is not None}
    if len(numbers) < 2:
        return
    units = arms.one_person * np.max([arms.clumping[key] for key in numbers], axis=0)
    for arm, (own, could, are) in enumerate(arms):
        among = np.flatnonzero(could * weight)
        foretold = (own * could * weight)[among] / units[arm]
        count = min(math.isqrt(int(foretold.sum() / _PEOPLE_A_CELL)), _MOST_PARTS)
        if count < _FEWEST_PARTS:
            continue
        members = np.flatnonzero(are[among])
        bins = _least_even({key: values[among] for key, values in numbers.items()}, members)
        parts = {key: _parts(values, count) for key, values in bins.items()}
        places = {key: parts[key][values] for key, values in bins.items()}
        for first, second in combinations(places, 2):
            cell = places[first] * count + places[second]
            expected = totals(cell, _TRUST_IN_THE_FIT * foretold, count**2)
            empty = np.bincount(cell[members], minlength=count**2) == 0
            if too_many_empty(expected, empty):
                lacking = _with_edge(expected.reshape(count, -1), empty.reshape(count, -1))
                yield Patch(arm, {key: parts[key] for key in (first, second)}, lacking)


def _least_even(bins: Mapping[str, Ints], members: Ints) -> Mapping[str, Ints]:
    """The columns along which the members are spread least like everyone."""

    def unevenness(key: str) -> float:
        place = _parts(bins[key], 8)[bins[key]]
        everyone, own = (np.bincount(it, minlength=8) for it in (place, place[members]))
        return float(divide(own**2, everyone, otherwise=0.0).sum())

    if len(bins) <= MOST_COLUMNS:
        return bins
    return {key: bins[key] for key in sorted(bins, key=unevenness)[-MOST_COLUMNS:]}


def _parts(bins: Ints, count: int) -> Ints:
    """Equally full runs of bins."""
    cases = np.bincount(bins, minlength=BINS + 1)
    parts: Ints = np.minimum((np.cumsum(cases) - cases // 2) * count // len(bins), count - 1)
    return parts


def _with_edge(expected: Floats, empty: Bools) -> Bools:
    """The cells that are hardly empty by chance, and their neighbours, which may be partly void."""
    doubted = empty & (expected > 0.5)
    return _around(doubted & ((expected > _PEOPLE_A_CELL) | (_around(doubted) > 1))) > 0


def _around(cells: Bools) -> Ints:
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(cells, 1), (3, 3))
    return np.asarray(windows.sum(axis=(-2, -1)))
