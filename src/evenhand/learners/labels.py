"""Columns of labels, such as places: finding them, and what is derived from them.

A label's effect is shrunken, and in a thin label what is shrunk away would be put down to the group
that is common there. So each label's share of each group is a covariate too (Mundlak 1978). Given
it, the group's coefficient rests on differences within labels (Arkhangelsky and Imbens 2024).
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand.arrays import Floats, Ints, divide, indicator, totals
from evenhand.learners.basis import WAVES, Basis, make_basis
from evenhand.table.cases import DECISION, GROUP, OUTCOME, Cases, Column

ROLES = (GROUP, OUTCOME, DECISION)

_FEWEST_A_VALUE = 1.2
"""People, on average, for whole numbers to repeat. 100,000 labels give 1.3 in 60,000 rows."""
_THIN_LABEL = 100
"""People. In simulated, segregated places, a fit on k people a label left a bias of about 15 / k
points in the gap of further people."""
_MOST_LEVELS = 4
"""The number of groups, largest first, whose shares are read. It bounds the cost."""
_SURE, _PROBABLE = 4.0, 2.0
"""Critical values of z. Chance should pass the first in none of several hundred columns."""
_LARGEST_JUMP = 9.0
"""Three standard errors, squared. The cap keeps a few cut-offs from passing for labels."""
_LEAST_TESTED = 0.4
"""A share of the people. A few heaped values, such as fees, do not make an amount labels."""
_OWN_CLUSTER = 0.1
"""A label whose people have this share of their fellows in their own cluster spans few clusters."""
_MIXED = 0.1
"""The share of the group's variance that lies within clusters, for them to hold any contrast."""


@dataclass(frozen=True, eq=False)
class Labelling:
    """A column read as labels 0, 1, ...; the last is for blanks and for values not seen before."""

    key: str
    count: int
    numbers: Floats | None
    """The distinct whole numbers in order, unless the column was declared as labels."""

    def __call__(self, cases: Cases) -> Ints:
        values = cases[self.key]
        if self.numbers is None:
            return np.nan_to_num(values, nan=self.count - 1).astype(np.int64)
        place = np.searchsorted(self.numbers, values)
        return np.where(self.numbers.take(place, mode="clip") == values, place, self.count - 1)


@dataclass(frozen=True, eq=False)
class Derived:
    """A further input of the learners, which is a function of one column's label."""

    labelling: Labelling
    cause: str | None
    """The group or outcome whose share it is. None for whole numbers taken as labels."""
    basis: Basis
    bins: Ints
    """Of each label."""


class LabelColumns:
    """What the columns of some cases show about labels."""

    def __init__(self, cases: Cases) -> None:
        self.cases = cases
        self._possible = {it: it(cases) for it in _labellings(cases)}

    @cached_property
    def whole_clusters(self) -> bool:
        """Whether to hold out whole clusters. Not where that would hide a label's own effect.

        Where clusters are people with many rows, they hold one group each and no contrast. Then
        only a declared label that is the cluster itself is learned within it, to show that.
        """
        cases = self.cases
        if cases.cluster is None:
            return False
        mixed = GROUP in cases.columns and (
            1 - _agreement(self._cluster, cases[GROUP].astype(np.int64), cases.people)
            > _MIXED
            * (1 - _agreement(0 * self._cluster, cases[GROUP].astype(np.int64), cases.people))
        )
        return not any(
            _agreement(label, self._cluster, cases.people)
            > (_OWN_CLUSTER if mixed else 1 - _OWN_CLUSTER)
            for labelling, label in self._possible.items()
            if mixed or labelling.numbers is None
        )

    @cached_property
    def found(self) -> tuple[Labelling, ...]:
        """The declared labels, and the whole numbers that act as labels."""
        return tuple(it for it in self._possible if it.numbers is None or self._acts_as_labels(it))

    @cached_property
    def are_thin(self) -> bool:
        """Whether the median person shares some label with too few others to show its effect."""
        people = self.cases.people
        for label in (self._possible[it] for it in self.found):
            thin = totals(label, people)[label] < _THIN_LABEL
            if np.average(thin, weights=people) > 0.5:
                return True
        return False

    def derived(self) -> Mapping[str, Derived]:
        """The further inputs, under keys of their own."""
        people, derived = self.cases.people, {}
        for labelling in self.found:
            label, every = self._possible[labelling], np.arange(labelling.count)
            if labelling.numbers is not None:
                column = Column(label.astype(np.float64), ("",) * (labelling.count - 1))
                derived[f"\0labels of {labelling.key}"] = Derived(
                    labelling, None, make_basis(column, people), every
                )
            if labelling.count <= WAVES + 1:
                continue
            for cause, level, member in self._members(GROUP, OUTCOME):
                share = _shrunken_shares(label, member, people, labelling.count)
                basis = make_basis(Column(share[label]), people)
                derived[f"\0share of {cause} {level} in {labelling.key}"] = Derived(
                    labelling, cause, basis, basis.bins(share)
                )
        return derived

    @cached_property
    def _cluster(self) -> Ints:
        assert self.cases.cluster is not None
        return np.unique(self.cases.cluster, return_inverse=True)[1]

    def _members(self, *roles: str) -> Iterator[tuple[str, int, Floats]]:
        """The indicator of each common level of these roles, but for one level that they imply."""
        for role in (it for it in roles if it in self.cases.columns):
            values, known = self.cases[role], ~np.isnan(self.cases[role])
            sizes = totals(values[known].astype(np.int64), self.cases.people[known])
            common = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
            for level in common[:-1][:_MOST_LEVELS].tolist():
                yield role, level, indicator(values == level)

    def _acts_as_labels(self, labelling: Labelling) -> bool:
        """Whether a cause jumps from value to value: surely, or probably and with the decision.

        Up to WAVES + 1 values need no test, since curves fit them exactly.
        """

        def z(*roles: str) -> float:
            members = self._members(*roles)
            return max((self._jump_z(labelling, member) for *_, member in members), default=0)

        if labelling.count - 1 <= WAVES + 1:
            return False
        cause = z(GROUP, OUTCOME)
        return cause > _SURE or (cause > _PROBABLE and z(DECISION) > _SURE)

    def _jump_z(self, labelling: Labelling, member: Floats) -> float:
        """The greatest `_roughness` of all the values, of the commonest half, quarter and so on.

        Real codes are a few large ones among many rare ones, and a rare neighbour shows no jump.
        Each value's mean of `member` has its sandwich variance about the overall mean.
        """
        label, people = self._possible[labelling], self.cases.people
        residual = people * (member - np.average(member, weights=people))
        if self.whole_clusters:
            unit = np.unique(self._cluster * labelling.count + label, return_inverse=True)[1]
            squares = residual * totals(unit, residual)[unit]
        else:
            squares = residual**2 / np.maximum(people, 1)
        size, sums, variances = (
            totals(label, it, labelling.count)[:-1] for it in (people, residual, squares)
        )
        mean, variance = divide(sums, size, 0.0), divide(variances, size**2, 0.0)
        rank, commonest = np.cumsum(size) - size / 2, np.argsort(-size, kind="stable")
        halvings = math.ceil(math.log2(len(size) / (WAVES + 1)))
        subsets = (np.sort(commonest[: math.ceil(len(size) / 2**it)]) for it in range(halvings))
        large = (it for it in subsets if size[it].sum() >= _LEAST_TESTED * size.sum())
        return max(_roughness(rank[it], mean[it], variance[it]) for it in large)


def _roughness(x: Floats, mean: Floats, variance: Floats) -> float:
    """A z statistic from J pseudo-residuals (Gasser, Sroka and Jennen-Steinmetz 1986).

        z = (sum_j min(e_j^2 / var(e_j), cap) - J) / sqrt(35 J / 9)

    e_j is how far a mean lies from the line through its two neighbours. Under a smooth trend in x
    the terms have mean 1, and variance 35 / 9 with their overlap.
    """
    left = divide(x[2:] - x[1:-1], x[2:] - x[:-2], otherwise=0.5)
    right = 1 - left
    residual = mean[1:-1] - left * mean[:-2] - right * mean[2:]
    spread = variance[1:-1] + left**2 * variance[:-2] + right**2 * variance[2:]
    terms = np.minimum(divide(residual**2, spread, otherwise=0.0), _LARGEST_JUMP)
    return float(terms.sum() - len(terms)) / math.sqrt(35 * len(terms) / 9)


def _labellings(cases: Cases) -> Iterator[Labelling]:
    """The covariates that are declared as labels, or are whole numbers that repeat."""
    for key, column in cases.columns.items():
        if key in ROLES:
            continue
        if column.levels is not None:
            yield Labelling(key, len(column.levels) + 1, None)
        elif not (np.floor(column.values) < column.values).any():
            numbers = np.unique(column.values[~np.isnan(column.values)])
            if 1 < len(numbers) <= cases.people.sum() / _FEWEST_A_VALUE:
                yield Labelling(key, len(numbers) + 1, numbers)


def _agreement(one: Ints, other: Ints, people: Floats) -> float:
    """The probability that someone who shares a person's `one` also shares their `other`."""
    both = np.unique(one * (other.max() + 1) + other, return_inverse=True)[1]
    fellows, agreeing = (np.maximum(totals(it, people)[it] - 1, 0) for it in (one, both))
    weight = people * (fellows > 0)
    return float(divide(weight @ divide(agreeing, fellows, 0.0), weight.sum(), otherwise=0.0))


def _shrunken_shares(label: Ints, member: Floats, people: Floats, count: int) -> Floats:
    """Each label's posterior mean share of members, shape (count,).

        share_j = p + rho (k_j - n_j p) / (1 + rho (n_j - 1))

    The intraclass correlation rho is a moment estimate. It is kept above 0, since only the shares'
    standardized values matter.
    """
    overall = float(np.average(member, weights=people))
    size, excess = (totals(label, it, count) for it in (people, people * (member - overall)))
    variance = overall * (1 - overall)
    between = excess @ excess - people.sum() * variance
    rho = np.clip(divide(between, variance * (size @ (size - 1)), otherwise=0.0), 0.01, 0.9)
    shares: Floats = overall + rho * excess / (1 + rho * (size - 1))
    return shares
