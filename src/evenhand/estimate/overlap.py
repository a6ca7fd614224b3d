"""Overlap for learned regressions, which would otherwise extrapolate without a word."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand.arrays import Bools, Floats, Ints, divide, totals
from evenhand.learners.fitter import Fitter
from evenhand.learners.smooth import bins_of
from evenhand.table.cases import GROUP, OUTCOME

_EXPECTED_IN_A_RANGE = 10
_BEYOND_CHANCE = 8
_FAR_FEWER = 4
_RANGES = 32
_THIN_LABEL, _MOST_IN_THIN_LABELS = 3, 1 / 3


@dataclass(frozen=True, eq=False)
class Arms:
    """One intervention's arms, a row each: the fitted chance, who could be in it, and who is."""

    fits: Fitter
    given: Sequence[str]
    chance: Floats
    could: Floats
    are: Floats

    def __iter__(self) -> Iterator[tuple[Floats, Floats, Floats]]:
        return zip(*np.broadcast_arrays(self.chance, self.could, self.are), strict=True)

    @cached_property
    def bins(self) -> dict[str, Ints]:
        covariates = (key for key in self.given if key not in (GROUP, OUTCOME))
        return {key: bins_of(self.fits.cases, key) for key in covariates}

    @cached_property
    def one_person(self) -> Floats:
        """The usual weight in each arm."""
        squares = self.fits.cases.weight_squares * self.fits.scale**2
        return divide(self.are**2 @ squares, self.are @ self.fits.weight, otherwise=np.inf)

    @cached_property
    def clumping(self) -> dict[str, Floats]:
        """For each covariate and arm, how many people who are alike in it come or stay together.

        One person's twelve visits leave a gap in an arm as easily as one visit does.
        """
        cases = self.fits.cases
        if cases.cluster is None:
            return dict.fromkeys(self.bins, np.ones(len(self.are)))
        surprise = self.are - self.chance * self.could
        alone, found = surprise**2 @ cases.weight_squares, {}
        for key, bins in self.bins.items():
            basis = self.fits.prepare.bases[key]
            near = bins if basis.edges is None else bins * _RANGES // basis.size
            # A cluster's key is a hash, so this is one too.
            unit = np.unique(cases.cluster + near, return_inverse=True)[1]
            together = [(totals(unit, row * cases.weight) ** 2).sum() for row in surprise]
            found[key] = np.maximum(divide(together, alone, otherwise=1.0), 1)
        return found


def refuted_chance(arms: Arms) -> Floats:
    """For each arm, the fitted chance up to which it holds far fewer people than were foretold.

    A learner blurs the edge of a void that lies across several covariates, and this finds it.
    """
    units = arms.one_person * (np.median([*arms.clumping.values()], axis=0) if arms.bins else 1)
    found = []
    for (own, could, are), unit in zip(arms, units, strict=True):
        order = np.argsort(own)
        foretold, seen = (np.cumsum((it * arms.fits.weight)[order]) for it in (own * could, are))
        refuted = foretold > _FAR_FEWER * seen + _BEYOND_CHANCE * unit
        # People with the same chance stand or fall together.
        refuted &= np.diff(own[order], append=np.inf) > 0
        found.append(own[order][refuted].max(initial=0.0))
    return np.array(found)[:, None]


def find_voids(arms: Arms) -> Mapping[str, Bools]:
    """The levels and ranges of each covariate that each arm lacks, beyond chance."""
    fits, voids = arms.fits, {}
    for key, bins in arms.bins.items():
        basis = fits.prepare.bases[key]
        could, are = (
            np.array([totals(bins, row * fits.cases.people, basis.size) for row in rows])
            for rows in (arms.could * fits.scale, arms.are)
        )
        each = zip(*np.broadcast_arrays(could, are / arms.clumping[key][:, None]), strict=True)
        void = np.array([_void(could, are, basis.edges is not None) for could, are in each])
        if basis.edges is None and _mostly_thin(totals(bins, fits.cases.people)):
            void = are == 0
        if void.any():
            voids[key] = void
    return voids


def _mostly_thin(people: Floats) -> bool:
    """Whether labels hold too few people to show their effects, which would then confound."""
    return bool(people[people <= _THIN_LABEL].sum() > _MOST_IN_THIN_LABELS * people.sum())


def _void(could: Floats, are: Floats, ranged: bool) -> Bools:
    if not are.any():
        return np.zeros(len(are), bool)
    expected = could * are.sum() / could.sum()
    part = np.arange(len(are))
    if ranged:
        width = max(_EXPECTED_IN_A_RANGE, are.sum() / 200)
        part = ((np.cumsum(expected) - expected / 2) // width).astype(int)
        part[-1] = part[-2:].max() + 1
    expected, empty = totals(part, expected), totals(part, are) == 0
    void: Bools = (empty & too_many_empty(expected, empty))[part]
    return void


def too_many_empty(expected: Floats, empty: Bools) -> bool:
    """Whether more people are missing from the empty cells than chance allows."""
    by_chance = np.exp(-expected)
    excess = expected @ (empty - by_chance) - 3 * np.sqrt(expected**2 @ by_chance)
    return bool(excess > _BEYOND_CHANCE)
