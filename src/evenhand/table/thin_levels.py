"""Keep the decisions of a few people in thin levels from being solved for.

An audit by levels shows a group's risk wherever it has enough people. Its rate in the whole table,
less those, is its rate in the rest. If the rest are too few even together, rounding a level's risk
does not hide them, since the raw and the adjusted rate are two equations. So they are left out
before anything is estimated. That selects on the group, the level and the outcome alone, so it
biases no risk: their group then lacks those levels, as it might have anyway.

Where outcomes are blank, the few have unverified peers, who would be left to count as the other
outcome. If those could move its risk, the group's whole level is left out.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from evenhand.arrays import Bools, Floats, Ints, divide, totals
from evenhand.table.cases import GROUP, OUTCOME, Cases
from evenhand.table.dataset import Dataset
from evenhand.table.levels import Levels

_ROUNDING = 1e-6
_MOST_BIAS = 0.25
"""In units of 1 / sqrt(people): half of a rate's greatest standard error."""


def without_remainders(dataset: Dataset, levels: Levels, by_outcome: bool) -> Dataset:
    """An arm is a compared group or, `by_outcome`, its innocent or its guilty."""
    groups, count = len(dataset.groups), len(levels.labels) + 1
    cell = partial(_cell, levels, groups)

    def count_people(cases: Cases) -> Floats:
        """Shape (groups + 1, 3, levels), with the axes of `Dataset.set_aside`."""
        return totals(cell(cases), cases.people, (groups + 1) * 3 * count).reshape(-1, 3, count)

    least, people = dataset.min_group_size - _ROUNDING, count_people(dataset.cases)
    if sample := dataset.sample:
        people = people + sample.rest(count_people) if sample.rest else sample.scan(count_people)
    leaves = np.zeros(people.shape, bool)
    # A level that leaves whole can make a remainder of the other outcome.
    while (more := _remainders(people * ~leaves, least, by_outcome)).any():
        leaves |= more | _misleading(people, more)
    leaves[groups] = False
    if not leaves.any():
        return dataset

    def stays(cases: Cases) -> Bools:
        return np.asarray(~leaves.ravel()[cell(cases)])

    def rows() -> tuple[Ints, Cases]:
        places, cases = dataset.rows()
        return places[stays(cases)], cases.take(stays(cases))

    aside = (people * leaves)[:groups]
    return replace(
        dataset.changed(lambda cases: cases.take(stays(cases))),
        rows=rows,
        group_people=dataset.group_people - aside.sum(axis=(1, 2)),
        set_aside=aside,
    )


def _remainders(people: Floats, least: float, by_outcome: bool) -> Bools:
    arms = people * np.c_[[1, 1, 0]] if by_outcome else people.sum(axis=1, keepdims=True)
    thin = (arms > 0) & (arms < least)
    is_remainder = ((arms * thin).sum(axis=-1) < least) & (arms >= least).any(axis=-1)
    return np.broadcast_to(thin & is_remainder[..., None], people.shape)


def _misleading(people: Floats, leaves: Bools) -> Bools:
    """If k of n verified people leave, and a share u is unverified, the bias is about u k / n."""
    verified, few = (it[:, :2].sum(axis=1) for it in (people, people * leaves))
    unverified = divide(people[:, 2], people.sum(axis=1), otherwise=0.0)
    return np.asarray(unverified * few > _MOST_BIAS * np.sqrt(verified))[:, None]


def _cell(levels: Levels, groups: int, cases: Cases) -> Ints:
    """Each case's group, outcome and level as one index. The last of each is any other."""
    outcome = np.nan_to_num(cases[OUTCOME], nan=2) if OUTCOME in cases.columns else 2
    arm = (np.minimum(cases[GROUP], groups) * 3 + outcome).astype(np.int64)
    return np.asarray(arm * (len(levels.labels) + 1) + levels.index(cases))
