"""Which covariates matter most to a gap, from one least-squares fit and no refit.

Regress the decision on the groups, the outcome if the risk reads it, and a few terms for each
covariate. With coefficients b and V the inverse of the Gram matrix, leaving out the terms J moves
the groups' coefficients by  -V[groups, J] V[J, J]^-1 b[J]  (the omitted-variable formula).

This only chooses which covariates are worth a refit. No figure of it is reported.
"""

from collections.abc import Sequence

import numpy as np

from evenhand.arrays import Floats, divide, indicator
from evenhand.estimate.batch import Batch
from evenhand.estimate.study import Study
from evenhand.table.cases import DECISION, OUTCOME, Cases, Column

_BINS = 10
_PRIOR_PEOPLE = 5
"""Shrinks a bin's mean, so that a rare label does not stand in for its people's decisions."""
_RIDGE = 1e-8


def screened_shifts(study: Study, names: Sequence[str], reads_outcome: bool) -> dict[str, float]:
    """How far leaving each out moves any group's gap, in standard errors. The largest is first."""
    cases = study.dataset.held().cases
    weight = cases.weight / cases.weight.sum()
    decision = cases[DECISION] - weight @ cases[DECISION]
    member = study.nuisances.measurement.group(Batch(cases), study.groups)
    fixed = [*member[1:], (1 - member.sum(axis=0)).round(9)]
    fixed += [indicator(cases[OUTCOME] == y) for y in (0, 1) if reads_outcome]
    terms = [_terms(cases.columns[study.key(name)], cases, decision, member[0]) for name in names]
    design = np.array([*fixed, *(term for each in terms for term in each)])
    design -= (design @ weight)[:, None]
    gram = (design * weight) @ design.T
    inverse = np.linalg.inv(gram + np.diag(_RIDGE * np.diag(gram) + _RIDGE**2))
    coefficients = inverse @ (design @ (weight * decision))
    groups, people = slice(study.groups - 1), study.dataset.tally.people
    variance = weight @ (decision - coefficients @ design) ** 2 + 1 / people
    error = np.sqrt(variance * np.diag(inverse)[groups] / people)
    shifts = {}
    for place, name in enumerate(names):
        own = slice(len(fixed) + 3 * place, len(fixed) + 3 * place + 3)
        shift = inverse[groups, own] @ np.linalg.solve(inverse[own, own], coefficients[own])
        shifts[name] = float(np.abs(shift / error).max())
    return dict(sorted(shifts.items(), key=lambda item: -item[1]))


def _terms(column: Column, cases: Cases, decision: Floats, first: Floats) -> list[Floats]:
    """The column's rank, and the means of the decision and of the first group in its bins."""
    distinct, rank = np.unique(np.nan_to_num(column.values, nan=np.inf), return_inverse=True)
    bins = rank if column.levels or len(distinct) <= _BINS else rank * _BINS // len(distinct)
    first = first - np.average(first, weights=cases.people)
    people = np.bincount(bins, cases.people) + _PRIOR_PEOPLE
    means = (divide(np.bincount(bins, cases.people * it), people) for it in (decision, first))
    return [rank / len(distinct), *(it[bins] for it in means)]
