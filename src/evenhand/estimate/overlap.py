"""Overlap for learned regressions, which would otherwise extrapolate without a word."""

from collections.abc import Mapping, Sequence

import numpy as np

from evenhand.arrays import Bools, Floats, divide
from evenhand.estimate.fits import Fits
from evenhand.estimate.smooth import BINNED
from evenhand.table.cases import GROUP, OUTCOME

_LEAST_CAP = 20
_EXPECTED_IN_A_RANGE = 10
_BEYOND_CHANCE = 8
_FAR_FEWER = 4


def weight_cap(people: Floats) -> Floats:
    """How many times its average a weight may be (the bound of Gruber et al. 2022)."""
    return np.asarray(np.maximum(_LEAST_CAP, np.sqrt(people) * np.log1p(people) / 5))


def refuted_chance(fits: Fits, chance: Floats, before: Floats, after: Floats) -> Floats:
    """For each arm, the fitted chance up to which it holds far fewer people than were foretold.

    A learner blurs the edge of a void that lies across several covariates, and this finds it.
    """
    squares, found = fits.cases.weight_squares * fits.scale**2, []
    for own, could, are in zip(*np.broadcast_arrays(chance, before, after), strict=True):
        order = np.argsort(own)
        foretold, seen = (np.cumsum((it * fits.weight)[order]) for it in (own * could, are))
        one_person = divide(are**2 @ squares, seen[-1], otherwise=np.inf)
        refuted = foretold > _FAR_FEWER * seen + _BEYOND_CHANCE * one_person
        # People with the same chance stand or fall together.
        refuted &= np.diff(own[order], append=np.inf) > 0
        found.append(own[order][refuted].max(initial=0.0))
    return np.array(found)[:, None]


def find_voids(
    fits: Fits, given: Sequence[str], before: Floats, after: Floats
) -> Mapping[str, Bools]:
    """The levels and ranges of each covariate that each arm lacks, beyond chance.

    `before` and `after` have a row for each arm: who could have been in it, and who is.
    """
    voids = {}
    for key in given:
        if key in (GROUP, OUTCOME):
            continue
        basis, bins = fits.prepare.bases[key], fits.cases[BINNED + key].astype(np.int64)
        could, are = np.broadcast_arrays(*(
            [np.bincount(bins, row * fits.cases.people, basis.main.shape[1]) for row in rows]
            for rows in (before * fits.scale, after)
        ))  # fmt: skip
        void = np.array(
            [_void(*arm, ranged=basis.edges is not None) for arm in zip(could, are, strict=True)]
        )
        if void.any():
            voids[BINNED + key] = void
    return voids


def _void(could: Floats, are: Floats, ranged: bool) -> Bools:
    if not are.any():
        return np.zeros(len(are), bool)
    expected = could * are.sum() / could.sum()
    part = np.arange(len(are))
    if ranged:
        width = max(_EXPECTED_IN_A_RANGE, are.sum() / 200)
        part = ((np.cumsum(expected) - expected / 2) // width).astype(int)
        part[-1] = part[-2:].max() + 1
    expected, empty = np.bincount(part, expected), np.bincount(part, are) == 0
    void: Bools = (empty & too_many_empty(expected, empty))[part]
    return void


def too_many_empty(expected: Floats, empty: Bools) -> bool:
    """Whether more people are missing from the empty cells than chance allows."""
    by_chance = np.exp(-expected)
    excess = expected @ (empty - by_chance) - 3 * np.sqrt(expected**2 @ by_chance)
    return bool(excess > _BEYOND_CHANCE)
