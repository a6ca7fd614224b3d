"""The nuisance models of one table: propensities, outcome regressions and missingness.

Each is fitted once, however many estimands use it. The `Fitter` counts where cells are well
filled, and otherwise cross-fits a learner, so that every prediction here is out of fold.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand.arrays import Floats, Ints
from evenhand.estimate.batch import Batch, Cache
from evenhand.estimate.measurement import Measurement, Missingness
from evenhand.estimate.measurement.proxies import Membership, keys_of
from evenhand.learners.fitter import Fitter, Probabilities, Regression
from evenhand.table.cases import GROUP, OUTCOME
from evenhand.table.dataset import Dataset


@dataclass(frozen=True)
class Learners:
    """The user's scikit-learn estimators. None stands for the default learner."""

    propensity: object = None
    regression: object = None

    @property
    def are_default(self) -> bool:
        return self.propensity is None and self.regression is None


class Nuisances:
    def __init__(self, dataset: Dataset, learners: Learners, seed: int) -> None:
        self.dataset, self.learners, self.groups = dataset, learners, len(dataset.groups)
        # A cell's ratio of noisy stand-ins is biased unless its divisor is fitted out of fold.
        counting = learners.are_default and not keys_of(dataset.cases)
        self.fitter = Fitter(dataset.cases, seed, dataset.kept_by_group(), counting)
        self.training = Batch(self.fitter.cases)
        """The cases that the models are fitted on, in their folds."""
        self.cached = Cache()

    @cached_property
    def measurement(self) -> Measurement:
        columns, learners = self.dataset.cases.columns, self.learners
        proxies = keys_of(self.dataset.cases)
        if OUTCOME not in columns or not self.dataset.tally.blank_outcome:
            return Measurement(None, proxies)
        given = [key for key in columns if key != OUTCOME]
        return Measurement(
            Missingness.fit(self.fitter, given, learners.propensity, learners.regression), proxies
        )

    def propensity(self, key: str, given: Sequence[str]) -> Probabilities:
        """P(key | given), for the group or the outcome."""
        if key == GROUP and self.measurement.proxies:
            return self.cached((key, *given), self._memberships, given)
        return self.cached(
            (key, *given),
            lambda: self.fitter.probabilities(
                key,
                given,
                self._weight(OUTCOME in (key, *given)),
                learner=self.learners.propensity,
            ),
        )

    def _memberships(self, given: Sequence[str]) -> Probabilities:
        levels = tuple(
            Membership.fit(self.fitter, self.fitter.cases[key], given, 1, self.learners.propensity)
            for key in self.measurement.proxies
        )
        return Probabilities(levels, np.ones(len(levels)))

    def outcome_regression(
        self,
        target: Floats,
        given: Sequence[str],
        reads_outcome: bool,
        like: Sequence[Regression] = (),
        among: Floats | float = 1.0,
    ) -> Regression:
        """E[target | given], for a target of shape (cases,) within [0, 1].

        `like` are regressions whose terms will do for this one, which spares their search.
        `among` is the indicator of an event to condition on.
        """
        weight = among * self._weight(reads_outcome)
        return self.fitter.mean(target, given, weight, like, self.learners.regression)

    def parts(self, arms: Ints | None) -> Iterator[tuple[slice, Batch]]:
        """The training cases in runs, for work with a row for each of some groups, or of all."""
        return self.training.parts(self.groups if arms is None else len(arms))

    def mean(self, values: Floats) -> Floats:
        """Over the whole table, as the training cases show it. Shape (..., cases) to (...)."""
        weight = self.fitter.weight
        return np.asarray(np.einsum("...i,...i", values, weight) / weight.sum())

    def _weight(self, reads_outcome: bool) -> Floats | float:
        return self.measurement.fitting_weight(self.training) if reads_outcome else 1.0
