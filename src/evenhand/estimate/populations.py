"""Populations other than everyone, each as a tilt h(z) of the covariates.

h is a function of the propensities p_g, which are estimated. The efficient score allows for that by
weighting its first term not by h but by  h + sum_g (dh / dp_g) (1[A=g] - p_g).  Each h here is
homogeneous of degree 1 in p, so this is  sum_g (dh / dp_g) 1[A=g]:  the `Tilt.member` of a case.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.arrays import Floats, Ints, divide
from evenhand.estimate.batch import Batch
from evenhand.estimate.estimand import Intervention, Tilt
from evenhand.estimate.nuisances import Nuisances
from evenhand.estimate.weights import Assignment, fit_assignment
from evenhand.table.cases import GROUP


@dataclass(frozen=True, eq=False)
class InGroups:
    """The members of some groups: h = P(A is one of them | z), as in Hahn (1998)."""

    assignment: Assignment
    groups: Sequence[int]
    share: float
    arms: None = None

    def __call__(self, batch: Batch) -> Tilt:
        member, expected = (
            it[list(self.groups)].sum(axis=0, keepdims=True)
            for it in (self.assignment.treated(batch), self.assignment.propensity(batch))
        )
        return Tilt(member, expected, divide(expected, self.share, otherwise=0.0))


@dataclass(frozen=True, eq=False)
class Comparable:
    """Those who could be in either of two groups: h = p_a p_b / (p_a + p_b).

    These are overlap weights (Li, Morgan and Zaslavsky 2018). Since h / p is at most 1 and h is 0
    wherever either group is absent, the groups need not overlap, and nobody is trimmed for it.
    dh / dp_a = (p_b / (p_a + p_b))^2.
    """

    assignment: Assignment
    arms: Ints
    shares: Floats
    """Of the two groups in the table, shape (2, 1)."""

    def __call__(self, batch: Batch) -> Tilt:
        assignment = self.assignment
        p = assignment.propensity(batch)[self.arms] * assignment.supported(batch)[self.arms]
        h = divide(p[0] * p[1], p[0] + p[1], otherwise=0.0)[None]
        slopes = divide(h, p, otherwise=0.0) ** 2
        member = (slopes * assignment.treated(batch, self.arms)).sum(axis=0, keepdims=True)
        return Tilt(member, h, np.minimum(divide(p, self.shares, otherwise=0.0), 1))


def in_groups(nuisances: Nuisances, covariates: tuple[str, ...], groups: Sequence[int]) -> InGroups:
    assignment, shares = _of_group(nuisances, covariates)
    key = (InGroups, covariates, *groups)
    return nuisances.cached(key, InGroups, assignment, groups, float(shares[list(groups)].sum()))


def comparable(nuisances: Nuisances, covariates: tuple[str, ...], pair: Ints) -> Comparable:
    assignment, shares = _of_group(nuisances, covariates)
    key = (Comparable, covariates, *pair.tolist())
    return nuisances.cached(key, Comparable, assignment, pair, shares[pair, None])


def _of_group(nuisances: Nuisances, covariates: tuple[str, ...]) -> tuple[Assignment, Floats]:
    assignment = fit_assignment(nuisances, (Intervention(GROUP, covariates),), 0)
    return assignment, nuisances.cached(
        (GROUP, "shares"), lambda: nuisances.mean(assignment.treated(nuisances.training))
    )
