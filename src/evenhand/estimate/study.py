"""One table under one question: its regressions, each fitted once, and its sums."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from evenhand.arrays import divide, one_thread
from evenhand.estimate.batch import Batch, Scorer, Totals, total
from evenhand.estimate.verification import AS_RECORDED, Verification
from evenhand.graph.adjustment import Adjustment
from evenhand.graph.graph import Question
from evenhand.graph.plan import Route
from evenhand.inference.influence import Sums
from evenhand.learners.cells import Cells
from evenhand.learners.fitter import Fitter, Probabilities
from evenhand.table.cases import DECISION, GROUP, OUTCOME, Cases
from evenhand.table.dataset import Dataset

MOST_UNVERIFIABLE = 0.05


class Study:
    def __init__(self, dataset: Dataset, question: Question, learner: object, seed: int) -> None:
        self.dataset, self.question, self.groups = dataset, question, len(dataset.groups)
        self.learner = learner
        self.fits = Fitter(dataset.cases, seed, dataset.kept_by_group(), counting=learner is None)
        self.batch = Batch(self.fits.cases)
        self._waiting: dict[Hashable, Sequence[Scorer]] = {}
        self._summed: dict[Hashable, Sums] = {}

    def key(self, node: str) -> str:
        """The key of a node's column among the cases."""
        question = self.question
        return {question.group: GROUP, question.outcome: OUTCOME, question.decision: DECISION}.get(
            node, node
        )

    def keys(self, nodes: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(self.key, nodes))

    def can_follow(self, route: Route) -> bool:
        """Pooled groups cannot be summed over one by one."""
        group = self.question.group
        if isinstance(route, Adjustment):
            sums_over_groups = any(group in stage.covariates for stage in route.stages)
        else:
            sums_over_groups = any(group == factor.head for factor in route.factors)
        return not (sums_over_groups and self.dataset.pools_groups)

    @cached_property
    def verification(self) -> Verification:
        if OUTCOME not in self.dataset.cases.columns or not self.dataset.tally.blank_outcome:
            return AS_RECORDED
        return Verification.fit(
            self.fits, [key for key in self.dataset.cases.columns if key != OUTCOME], self.learner
        )

    @cached_property
    def outcomes_are_hidden(self) -> bool:
        """Whether some kind of person is never verified, so that weighting cannot stand in."""
        if not self.dataset.tally.blank_outcome:
            return False
        never, decision = self.verification.unverifiable(self.batch), self.fits.cases[DECISION]
        whole_side = any(never[decision == side].all() for side in np.unique(decision))
        return bool(whole_side or np.average(never, weights=self.fits.weight) > MOST_UNVERIFIABLE)

    def chances(self, key: str, given: Sequence[str], verified: bool) -> Probabilities:
        """The chances of each group or outcome. `verified` weights for blank outcomes."""
        return self.batch.once(
            (key, tuple(given), verified),
            lambda: self.fits.probabilities(
                key,
                given,
                self.verification.factor(self.batch) if verified else 1.0,
                learner=self.learner,
            ),
        )

    def total(self, scorers: Mapping[Hashable, Sequence[Scorer]]) -> Mapping[Hashable, Sums]:
        """Sum the scores over the whole table."""
        prepare, groups, verification = self.fits.prepare, self.groups, self.verification
        waiting, self._waiting = self._waiting, {}
        scorers = {**waiting, **scorers}

        def measure(cases: Cases) -> Totals:
            return total(verification.cautious(Batch(prepare(cases))), scorers, groups)

        totals = total(verification.cautious(self.batch), scorers, groups)
        if self.dataset.sample:
            # The scan meets the sample's rows again, and scores them by models that saw them.
            with one_thread():
                totals += self.dataset.sample.scan(measure) + -measure(self.dataset.cases)
        self._summed |= {name: totals.families[name] for name in waiting}
        return totals.families

    def total_later(self, *family: Scorer) -> Callable[[], Sums]:
        """These scores join the next pass over the table, if one comes before they are needed."""
        name = ("later", len(self._waiting) + len(self._summed))
        self._waiting[name] = family

        def sums() -> Sums:
            if name in self._waiting:
                self.total({})
            return self._summed[name]

        return sums

    @cached_property
    def of_sample(self) -> "Study":
        """A large table's sample as a weighted table of its own, for work that needs no more."""
        return self._on(self.dataset.held()) if self.dataset.sample else self

    def of_complete_rows(self, columns: Sequence[str]) -> "Study | None":
        """The same study without the rows in which one of `columns` is blank."""
        dataset = self.dataset.changed(lambda cases: cases.take(cases.complete(columns)))
        return self._on(dataset) if len(dataset.cases) else None

    def balanced_for_blanks(self, columns: Sequence[str]) -> "Study":
        """Weighted so that the complete rows stand for all of their group, outcome and decision."""
        dataset = self.dataset.held()
        cases = dataset.cases
        roles = [key for key in (GROUP, OUTCOME, DECISION) if key in cases.columns]
        cell = Cells.of(cases, roles)[1]
        complete = cases.complete(columns)
        whole, kept = (
            np.bincount(cell, weight) for weight in (cases.weight, cases.weight * complete)
        )
        factor = divide(whole, kept, otherwise=1.0)[cell]
        cases = cases.reweighted(factor).take(complete)
        return self._on(replace(dataset, cases=cases))

    def _on(self, dataset: Dataset) -> "Study":
        return Study(dataset, self.question, self.learner, self.fits.seed)
