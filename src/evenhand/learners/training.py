"""What every learner is fitted to, and the loss by which fits are compared."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand.arrays import Bools, Floats, Ints, divide, totals
from evenhand.learners.folds import CASE
from evenhand.table.cases import Cases


@dataclass(frozen=True, eq=False)
class Training:
    """Arrays have shape (cases,). A *unit* is what is held out at once: a cluster, or a person."""

    cases: Cases
    target: Floats
    """In [0, 1]."""
    weight: Floats
    """Positive, and adding up to the effective sample size, so that 1 is worth one observation."""
    relative_weight: Floats
    """Each case's sampling weight over the usual one: its score has that much more variance."""
    cluster: Ints | None
    """Numbered from 0. None where the units are people."""

    @staticmethod
    def of(
        cases: Cases, target: Floats, weight: Floats, squares: Floats, whole_clusters: bool
    ) -> "Training":
        """From the sums of each case's people's weights and squared weights."""
        if not (used := weight > 0).all():
            cases, target, weight, squares = (
                cases.take(used),
                target[used],
                weight[used],
                squares[used],
            )
        usual, cluster = squares.sum() / weight.sum(), None
        if whole_clusters and cases.cluster is not None:
            cluster = np.unique(cases.cluster, return_inverse=True)[1]
        return Training(cases, target, weight / usual, squares / weight / usual, cluster)

    def take(self, rows: Bools) -> "Training":
        target, weight = self.target[rows], self.weight[rows]
        cluster = None if self.cluster is None else self.cluster[rows]
        return Training(self.cases.take(rows), target, weight, self.relative_weight[rows], cluster)

    def without_folds(self) -> tuple["Training", Ints]:
        """With each case's shares in the folds put together again, and where each share went."""
        starts = np.diff(self.cases[CASE], prepend=0) != 0
        case = np.cumsum(starts) - 1
        if starts.all():
            return self, case
        weight = totals(case, self.weight)
        target, relative_weight = (
            totals(case, self.weight * it) / weight for it in (self.target, self.relative_weight)
        )
        people = totals(case, self.cases.people)
        cases = self.cases.take(starts).thinned(people / self.cases.people[starts])
        return Training(cases, target, weight, relative_weight, None), case

    @cached_property
    def people(self) -> Floats:
        """At least 1, since that is the least that can be held out."""
        return np.maximum(self.cases.people, 1)

    @cached_property
    def mean(self) -> float:
        return float(np.average(self.target, weights=self.weight))

    def loss(self, predicted: Floats) -> float:
        """The Brier score. Unlike the log loss, it is not decided by a few confident mistakes."""
        return float(np.average((self.target - predicted) ** 2, weights=self.weight))

    def held_out_mean(self) -> Floats:
        """For each case, the mean of the target without its unit: the constant to be beaten."""
        sums = (self.weight * self.target, self.weight)
        own_target, own_weight = (
            it / self.people if self.cluster is None else totals(self.cluster, it)[self.cluster]
            for it in sums
        )
        return divide(sums[0].sum() - own_target, sums[1].sum() - own_weight, otherwise=0.5)
