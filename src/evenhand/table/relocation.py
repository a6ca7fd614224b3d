"""Keep the decisions of a few people in one level from being solved for.

An audit by levels tells how many of each group are in each. A group's raw rate, its adjusted risks
and their intervals are then so many equations in the counts of its cells that are too thin to show.
No rounding of some figures closes that, so such people are counted in their group's fullest level
before anything is estimated (local recoding: Willenborg and de Waal 2001). Every figure is then a
function of the sum of the counts. Raw rates are unchanged, and the level that they leave is
treated like any other that lacks the group.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from evenhand.arrays import Bools, Floats, Ints, totals
from evenhand.table.cases import GROUP, OUTCOME, Cases
from evenhand.table.dataset import Dataset
from evenhand.table.levels import Levels
from evenhand.table.merging import merge

MOST_SOLVABLE_CELLS = 5
"""As many as the equations: the raw rate, and the estimate and the standard error of two risks,
that for everyone and that for comparable people."""
_ROUNDING = 1e-6


def relocated(dataset: Dataset, levels: Levels, by_outcome: bool, adjusted: bool) -> Dataset:
    """An arm is a compared group or, `by_outcome`, its innocent or its guilty.

    Risks that are `adjusted` for further covariates weight people in ways that are not published.
    The thin cells then tell only their pooled rate, which is safe unless they are few together.
    """
    cell = partial(_cell, levels, len(dataset.groups), by_outcome)
    shape = (1 + by_outcome) * len(dataset.groups) + 1, len(levels.labels) + 1

    def count(cases: Cases) -> Floats:
        return totals(cell(cases), cases.people, shape[0] * shape[1]).reshape(shape)[:-1]

    least, people = dataset.min_group_size - _ROUNDING, count(dataset.cases)
    occupied = len(levels.labels) + bool(dataset.tally.blank_shares[levels.name])
    if (sample := dataset.sample) and (people[:, :occupied] < least).any():
        people = people + sample.rest(count) if sample.rest else sample.scan(count)
    moved = _moves(people, least, 0 if adjusted else MOST_SOLVABLE_CELLS)
    if not moved.any():
        return dataset
    # For each cell, whether its people leave, and the level that they would go to.
    leaves = np.append(moved < 0, np.zeros(shape[1], bool))
    to = np.append(moved.argmax(axis=1), 0).repeat(shape[1])
    value, cluster, is_one_cluster = _destinations(dataset.cases, levels)

    def change(cases: Cases) -> Cases:
        own, column = cell(cases), cases.columns[levels.name]
        column = replace(column, values=np.where(leaves[own], value[to[own]], column.values))
        cases = replace(cases, columns={**cases.columns, levels.name: column})
        if cases.cluster is not None:
            joins = leaves[own] & is_one_cluster[to[own]]
            cases = replace(cases, cluster=np.where(joins, cluster[to[own]], cases.cluster))
        return cases

    def rows() -> tuple[Ints, Cases]:
        places, cases = dataset.rows()
        return places, change(cases)

    merged = dataset.changed(lambda cases: merge([change(cases)]))
    return replace(merged, rows=rows, relocated=moved.T)


def _moves(people: Floats, least: float, solvable: int) -> Floats:
    """The people whom each cell gains or loses, shape (arms, levels) like `people`."""
    fullest = np.arange(len(people)), people.argmax(axis=1)
    leaving = people * (people < least)
    leaving[fullest] = 0
    cells, total = np.count_nonzero(leaving, axis=1), leaving.sum(axis=1)
    moved = -leaving
    moved[fullest] = total
    return np.asarray(moved * ((cells <= solvable) | (total < least))[:, None])


def _cell(levels: Levels, groups: int, by_outcome: bool, cases: Cases) -> Ints:
    """Each case's arm and level as one index. Whoever is in no arm is in one more, the last."""
    arm = cases[GROUP] + groups * cases[OUTCOME] if by_outcome else cases[GROUP]
    arm = np.where((cases[GROUP] < groups) & ~np.isnan(arm), arm, (1 + by_outcome) * groups)
    return arm.astype(np.int64) * (len(levels.labels) + 1) + levels.index(cases)


def _destinations(cases: Cases, levels: Levels) -> tuple[Floats, Ints, Bools]:
    """For each level: the middle one of its values, a cluster, and whether that is its only one."""
    count, index = len(levels.labels) + 1, levels.index(cases)
    value, cluster, is_one = np.zeros(count), np.zeros(count, np.int64), np.zeros(count, bool)
    for level in np.unique(index):
        values = np.unique(cases[levels.name][index == level])
        value[level] = values[len(values) // 2]
        if cases.cluster is not None:
            clusters = np.unique(cases.cluster[index == level])
            cluster[level], is_one[level] = clusters[0], len(clusters) == 1
    return value, cluster, is_one
